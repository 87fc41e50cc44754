#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {

/// An InterruptibleMutex is a mutex that may be held during a wait for the device. Ctrl-C
/// interrupts a thread that waits for the mutex, just as it interrupts a wait for the device. Those
/// waits run the user's signal handlers, which may call pumice again, so a thread that already
/// holds the mutex gets an Error instead of a deadlock.
class InterruptibleMutex {
public:
    /// `noun` names the guarded object in that Error, for example "kernel".
    explicit InterruptibleMutex(const char* noun) : noun_(noun) {}

    void lock();
    bool try_lock();
    void unlock();

    /// Calls `work` with the mutex held. The FaultChecks of any wait inside it run after the mutex
    /// is released, since the user's printf handler may need the mutex too.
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
