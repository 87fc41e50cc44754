#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {

/// A lock whose holder may wait for the device. Waiting for the lock can be interrupted just as
/// that wait can. A wait also runs the user's signal handlers, so a thread that asks for the lock
/// while it holds it gets an Error, not a deadlock.
class WaitingMutex {
public:
    /// `noun` is for that Error: "kernel".
    explicit WaitingMutex(const char* noun) : noun_(noun) {}

    void lock();
    bool try_lock();
    void unlock();

    /// Calls `work` under the lock. The handler of printf may want the lock too, so it runs after.
    template <class Work>
    void during(const Stream& stream, const Work& work) {
        FaultCheck::after(stream, [&] {
            const std::scoped_lock held(*this);
            work();
        });
    }

private:
    const char* noun_;
    std::timed_mutex mutex_;
    std::atomic<std::thread::id> holder_;
};

}  // namespace pumice::vulkan
