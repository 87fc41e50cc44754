#include "vulkan/stream/pace.hpp"

#include <algorithm>

namespace pumice::vulkan {

void BatchTime::add(const std::shared_ptr<Pace>& pace, double threads) {
    if (pace->share_ >= shares_.size() || shares_[pace->share_].pace != pace) {
        pace->share_ = shares_.size();
        shares_.push_back({pace});
    }
    Share& share = shares_[pace->share_];
    ++share.dispatches;
    share.threads += threads > 0 ? threads : pace->threads_;
    // Fewer threads need not be quicker, since they run side by side.
    expected_ += pace->seconds_ * std::max(1.0, threads / pace->threads_);
}

void BatchTime::finished() {
    if (shares_.empty()) return;
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    for (const Share& share : shares_) {
        share.pace->seconds_ = seconds / share.dispatches;
        share.pace->threads_ = share.threads / share.dispatches;
    }
    shares_.clear();
    expected_ = 0;
}

}  // namespace pumice::vulkan
