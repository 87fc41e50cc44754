#include "vulkan/interop/queue_lock.hpp"

#include <utility>

#include "pumice/error.hpp"

namespace pumice::vulkan {

QueueLock::QueueLock(std::function<void()> lock, std::function<void()> unlock)
    : lock_(std::move(lock)), unlock_(std::move(unlock)) {}

void QueueLock::lock() {
    if (is_held_here()) {
        throw DeviceError(
            "Cannot lock the queue: this thread holds its lock already. Unlock it before the next "
            "call of pumice.");
    }
    if (lock_) {
        lock_();
    } else {
        mutex_.lock();
    }
    holder_ = std::this_thread::get_id();
}

void QueueLock::unlock() {
    if (!is_held_here())
        throw DeviceError("Cannot unlock the queue: this thread has not locked it.");
    holder_ = std::thread::id();
    if (unlock_) {
        unlock_();
    } else {
        mutex_.unlock();
    }
}

}  // namespace pumice::vulkan
