#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

namespace pumice::vulkan {

/// A QueueLock is what pumice and an application both hold while they use a VkQueue, which Vulkan
/// lets only one thread do at a time. It calls the application's functions if it was given any, and
/// is otherwise a mutex. pumice takes it after the stream's lock.
class QueueLock {
public:
    QueueLock(std::function<void()> lock, std::function<void()> unlock);

    /// Throws a DeviceError if this thread holds the lock, since it would wait for ever.
    void lock();
    /// Throws a DeviceError unless this thread holds the lock.
    void unlock();
    bool is_held_here() const { return holder_.load() == std::this_thread::get_id(); }
    /// Stops calling the application's functions, whose data may be about to go.
    void forget_application() { lock_ = unlock_ = nullptr; }

private:
    std::function<void()> lock_, unlock_;
    std::mutex mutex_;
    std::atomic<std::thread::id> holder_;
};

}  // namespace pumice::vulkan
