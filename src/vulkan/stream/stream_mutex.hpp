#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace pumice::vulkan {

using StreamLock = std::unique_lock<std::mutex>;

/// This is the mutex behind "the stream's lock". It guards the queue, the open batch, and each
/// resource's Usage and name.
///
/// It can be taken in two ways, which differ only while a thread keeps the others from recording
/// and submitting: because it waits for an ExternalApi, and has recorded a command that must not be
/// submitted yet, or because it has reserved the stream. The others must still be able to drop
/// resources, or they would be held up for no reason.
class StreamMutex {
public:
    /// Takes the lock in order to record or submit commands.
    StreamLock lock_for_commands() {
        StreamLock lock(mutex_);
        unblocked_.wait(lock, [this] {
            return !commands_blocked_ && (owner_.load() == std::thread::id() || reserved_here());
        });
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

    /// Keeps the `lock_for_commands` of all other threads waiting until `end_reservation`.
    void reserve() {
        const StreamLock lock = lock_for_commands();
        owner_ = std::this_thread::get_id();
    }
    void end_reservation() {
        const StreamLock lock(mutex_);
        owner_ = std::thread::id();
        unblocked_.notify_all();
    }
    bool reserved_here() const { return owner_.load() == std::this_thread::get_id(); }

private:
    std::mutex mutex_;
    bool commands_blocked_ = false;
    std::atomic<std::thread::id> owner_;
    std::condition_variable unblocked_;
};

}  // namespace pumice::vulkan
