#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "pumice/error.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/device/logical_device.hpp"
#include "vulkan/device/physical_device.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {

/// A ticket is the number of a submission, counted from 1. The queue's timeline semaphore reaches
/// this value when the submission has finished, so ticket 0 is always finished.
using Ticket = std::uint64_t;
/// This ticket counts as finished only once the device has closed.
constexpr Ticket closing_ticket = ~Ticket{0};

/// A SemaphoreValue is a point that a semaphore reaches. A binary semaphore has no use for `value`.
struct SemaphoreValue {
    VkSemaphore semaphore = VK_NULL_HANDLE;
    std::uint64_t value = 0;
};

/// An ArrivalCheck returns whether the results that a wait is for are in host memory already. They
/// get there some microseconds before the semaphore says so.
using ArrivalCheck = std::function<bool()>;

/// While an InterruptDeferral exists, this thread's waits leave Ctrl-C pending instead of throwing.
/// A wait that lasts for 10 seconds can be interrupted all the same, since it may be stuck behind
/// another thread's endless shader.
class InterruptDeferral {
public:
    InterruptDeferral();
    InterruptDeferral(const InterruptDeferral&) = delete;
    InterruptDeferral& operator=(const InterruptDeferral&) = delete;
    ~InterruptDeferral();

    static bool active();
};

/// A Queue is a device's one VkQueue, with the timeline semaphore that tells how far it has got.
///
/// It also remembers whether the device is lost. Work that was dropped would leave wrong results
/// behind, so the first such failure is final, and every later call throws the same error.
///
/// `submit` and `use` need the stream's lock. The other members are thread-safe.
class Queue {
public:
    Queue(LogicalDevice& device, const PhysicalDevice& physical);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    /// Calls `work(VkQueue)` under the lock that pumice shares with an application.
    template <class Work>
    auto use(const Work& work) {
        const std::scoped_lock lock(device_->queue_lock());
        return work(device_->queue());
    }
    VkSemaphore timeline() const { return timeline_; }
    std::uint32_t family() const { return family_; }

    /// Submits the command buffers under the next ticket. If this throws for lack of memory,
    /// nothing has changed, and the same submission can be tried again. If `after` has a semaphore,
    /// this submission and all later ones wait for it.
    void submit(std::span<const VkCommandBuffer> buffers, const SemaphoreValue& after = {});
    Ticket last_submitted() const { return submitted_; }
    /// Returns the newest ticket that is known to have finished, without asking the driver.
    Ticket last_completed() const { return completed_; }

    /// Returns whether this submission has finished, and asks the driver if that is not known.
    bool done(Ticket ticket);
    /// Waits for a ticket that has been submitted. The interrupt check may end the wait by
    /// throwing. While the wait spins, it also ends if `has_arrived` returns true.
    void wait(Ticket ticket, const ArrivalCheck& has_arrived = {});
    /// Waits for every submission, but no longer than `timeout`. Returns false if work may still
    /// be running.
    bool try_wait_idle(std::chrono::nanoseconds timeout) const noexcept;
    /// Waits for the device to be idle, or on an adopted one only for pumice's submissions. From
    /// then on every ticket counts as finished.
    void close() noexcept;
    /// Destroys the semaphore of a closed queue, and marks the device as lost.
    void release() noexcept;

    bool lost() const { return lost_; }
    /// Throws a DeviceError if the device is lost, or the process has forked or is exiting.
    void check_usable() const {
        require_vulkan();
        if (lost_) throw DeviceError(loss_message_);
    }
    /// Marks the device as lost because `action` failed with `result`, and throws.
    [[noreturn]] void mark_lost(VkResult result, std::string_view action);
    /// Calls `step`, which cannot be retried. If it throws a DeviceError, the device is lost.
    template <class Step>
    void mark_lost_on_failure(const Step& step) {
        try {
            step();
        } catch (const DeviceError& error) {
            throw_loss(error.what() + std::string(work_dropped));
        }
    }

private:
    static constexpr const char* work_dropped = " Work was lost with it: open a new Device.";

    void note_completed(Ticket ticket);
    VkResult wait_for_semaphore(Ticket ticket, std::chrono::nanoseconds timeout) const;
    /// Throws for a failed wait or poll. Neither drops work, so only VK_ERROR_DEVICE_LOST is final.
    [[noreturn]] void throw_wait_error(VkResult result);
    void note_loss(const std::string& message);
    /// Marks the device as lost, and throws the message of its first loss.
    [[noreturn]] void throw_loss(const std::string& message);

    LogicalDevice* device_;
    const DeviceApi* api_;
    std::uint32_t family_;
    bool spins_before_blocking_;
    VkSemaphore timeline_ = VK_NULL_HANDLE;
    std::atomic<Ticket> submitted_ = 0, completed_ = 0;

    std::once_flag first_loss_;
    std::string loss_message_;
    std::atomic<bool> lost_ = false;
};

}  // namespace pumice::vulkan
