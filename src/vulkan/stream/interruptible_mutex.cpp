#include "vulkan/stream/interruptible_mutex.hpp"

#include <chrono>

#include "pumice/error.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {

void InterruptibleMutex::lock() {
    if (try_lock()) return;
    require_vulkan();  // In a forked child, the thread that holds the mutex may not exist.
    if (holder_ == std::this_thread::get_id()) {
        throw Error(text::cat("A signal handler cannot use the ", noun_,
                              " that the interrupted call is using. Use it once that call ends."));
    }
    while (!mutex_.try_lock_for(std::chrono::milliseconds(50))) check_interrupt();
    holder_ = std::this_thread::get_id();
}

bool InterruptibleMutex::try_lock() {
    const std::thread::id self = std::this_thread::get_id();
    if (holder_.load(std::memory_order_relaxed) == self || !mutex_.try_lock()) return false;
    holder_.store(self, std::memory_order_relaxed);
    return true;
}

void InterruptibleMutex::unlock() {
    holder_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
}

}  // namespace pumice::vulkan
