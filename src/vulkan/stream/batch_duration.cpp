#include "vulkan/stream/batch_duration.hpp"

#include <algorithm>

namespace pumice::vulkan {

void BatchDuration::add(const std::shared_ptr<DispatchCost>& cost, double threads) {
    if (cost->entry_index_ >= entries_.size() || entries_[cost->entry_index_].cost != cost) {
        cost->entry_index_ = entries_.size();
        entries_.push_back({cost});
    }
    Entry& entry = entries_[cost->entry_index_];
    ++entry.dispatches;
    entry.threads += threads > 0 ? threads : cost->threads_;
    // The cost is scaled up for more threads, but not down for fewer, since threads run in
    // parallel.
    estimated_seconds_ += cost->seconds_ * std::max(1.0, threads / cost->threads_);
}

void BatchDuration::finished() {
    if (entries_.empty()) return;
    const double seconds = std::chrono::duration<double>(Clock::now() - submit_time_).count();
    for (const Entry& entry : entries_) {
        entry.cost->seconds_ = seconds / entry.dispatches;
        entry.cost->threads_ = entry.threads / entry.dispatches;
    }
    entries_.clear();
    estimated_seconds_ = 0;
}

}  // namespace pumice::vulkan
