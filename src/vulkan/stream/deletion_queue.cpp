#include "vulkan/stream/deletion_queue.hpp"

#include <utility>

namespace pumice::vulkan {

void DeletionQueue::push(Ticket last_use, Deleter deleter) {
    deleters_.emplace(last_use, std::move(deleter));
    has_deleters_ = true;
}

void DeletionQueue::run_up_to(Ticket completed) {
    while (has_deleters_) {
        StreamLock lock = mutex_->lock_for_bookkeeping();
        if (deleters_.empty() || deleters_.begin()->first > completed) return;
        const auto entry = deleters_.extract(deleters_.begin());
        has_deleters_ = !deleters_.empty();
        lock.unlock();
        entry.mapped()(*context_);
    }
}

}  // namespace pumice::vulkan
