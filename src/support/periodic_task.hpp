#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace pumice {

/// A PeriodicTask calls a function at intervals on a thread of its own, which exists only while
/// there is work to do. Any thread but that one may use the task.
class PeriodicTask {
public:
    /// `step` returns whether it should be called again. It must not throw.
    PeriodicTask(std::chrono::milliseconds interval, std::function<bool()> step)
        : interval_(interval), step_(std::move(step)) {}
    PeriodicTask(const PeriodicTask&) = delete;
    PeriodicTask& operator=(const PeriodicTask&) = delete;
    ~PeriodicTask() { cancel(); }

    /// Makes sure of at least one more step. Returns false if the task has been cancelled, or the
    /// system refuses a thread.
    bool schedule();
    /// Waits for a step that is running, and prevents all later ones.
    void cancel();

private:
    void run();

    std::chrono::milliseconds interval_;
    std::function<bool()> step_;
    std::mutex mutex_;
    std::condition_variable wake_;
    std::thread thread_;
    bool scheduled_ = false, running_ = false, cancelled_ = false;
};

inline bool PeriodicTask::schedule() {
    const std::scoped_lock lock(mutex_);
    if (cancelled_) return false;
    scheduled_ = true;
    if (running_) return true;
    if (thread_.joinable()) thread_.join();
    try {
        thread_ = std::thread([this] { run(); });
    } catch (const std::system_error&) {
        return false;
    }
    return running_ = true;
}

inline void PeriodicTask::cancel() {
    std::unique_lock lock(mutex_);
    cancelled_ = true;
    std::thread thread = std::move(thread_);
    lock.unlock();
    wake_.notify_all();
    if (thread.joinable()) thread.join();
}

inline void PeriodicTask::run() {
    std::unique_lock lock(mutex_);
    while (scheduled_ && !wake_.wait_for(lock, interval_, [this] { return cancelled_; })) {
        scheduled_ = false;
        lock.unlock();
        const bool again = step_();
        lock.lock();
        scheduled_ = scheduled_ || again;
    }
    running_ = false;
}

}  // namespace pumice
