#pragma once

#include <condition_variable>
#include <mutex>

namespace pumice::vulkan {

using StreamLock = std::unique_lock<std::mutex>;

/// This is the mutex behind "the stream's lock". It guards the queue, the open batch, and each
/// resource's Usage and name.
///
/// It can be taken in two ways, which differ only while a thread waits for an ExternalApi. That
/// thread has recorded a command that must not be submitted yet, so others may not record or
/// submit. They must still be able to drop resources, or they would be held up for no reason.
class StreamMutex {
public:
    /// Takes the lock in order to record or submit commands.
    StreamLock lock_for_commands() {
        StreamLock lock(mutex_);
        unblocked_.wait(lock, [this] { return !commands_blocked_; });
        return lock;
    }

    /// Takes the lock for any other purpose.
    StreamLock lock_for_bookkeeping() { return StreamLock(mutex_); }

    /// Releases `lock` while `wait` runs, but keeps every `lock_for_commands` waiting. The lock is
    /// held again afterwards, even if `wait` throws.
    template <class Wait>
    void block_commands_during(StreamLock& lock, const Wait& wait) {
        const auto unblock = [&] {
            lock.lock();
            commands_blocked_ = false;
            unblocked_.notify_all();
        };
        commands_blocked_ = true;
        lock.unlock();
        try {
            wait();
        } catch (...) {
            unblock();
            throw;
        }
        unblock();
    }

private:
    std::mutex mutex_;
    bool commands_blocked_ = false;
    std::condition_variable unblocked_;
};

}  // namespace pumice::vulkan
