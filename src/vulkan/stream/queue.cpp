#include "vulkan/stream/queue.hpp"

#include <utility>

#include "support/interrupt.hpp"
#include "vulkan/device/thread_exit.hpp"
#include "vulkan/interop/released_api.hpp"

namespace pumice::vulkan {
namespace {

using Clock = std::chrono::steady_clock;

/// A wait polls for this long before it blocks. A blocked thread takes tens of microseconds to
/// wake, and in a virtual machine far longer.
constexpr auto spin_time = std::chrono::milliseconds(2);
constexpr auto interrupt_check_interval = std::chrono::milliseconds(50);
constexpr auto longest_deferral = std::chrono::seconds(10);

thread_local int deferrals = 0;

}  // namespace

InterruptDeferral::InterruptDeferral() { ++deferrals; }
InterruptDeferral::~InterruptDeferral() { --deferrals; }
bool InterruptDeferral::active() { return deferrals > 0; }

Queue::Queue(LogicalDevice& device, const PhysicalDevice& physical)
    : device_(&device),
      api_(&device.api()),
      family_(physical.queue_family),
      // On a CPU device a spinning thread takes a core from the work that it waits for.
      spins_before_blocking_(physical.info.kind != DeviceKind::cpu) {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE, 0};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    check(api_->CreateSemaphore(api_->device, &info, nullptr, &timeline_), "make a semaphore");
}

Queue::~Queue() { api_->DestroySemaphore(api_->device, timeline_, nullptr); }

void Queue::submit(std::span<const VkCommandBuffer> buffers, const SemaphoreValue& after) {
    watch_exit_from_this_thread();
    const Ticket ticket = submitted_ + 1;
    VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO};
    values.signalSemaphoreValueCount = 1;
    values.pSignalSemaphoreValues = &ticket;
    VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO, &values};
    info.commandBufferCount = static_cast<std::uint32_t>(buffers.size());
    info.pCommandBuffers = buffers.data();
    info.signalSemaphoreCount = 1;
    info.pSignalSemaphores = &timeline_;
    const VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    if (after.semaphore != VK_NULL_HANDLE) {
        info.waitSemaphoreCount = values.waitSemaphoreValueCount = 1;
        info.pWaitSemaphores = &after.semaphore;
        info.pWaitDstStageMask = &all_stages;
        values.pWaitSemaphoreValues = &after.value;
    }
    const VkResult result =
        use([&](VkQueue queue) { return api_->QueueSubmit(queue, 1, &info, VK_NULL_HANDLE); });
    if (result == VK_ERROR_DEVICE_LOST) mark_lost(result, "submit work");
    check(result, "submit work");
    submitted_ = ticket;
}

bool Queue::done(Ticket ticket) {
    check_usable();
    if (ticket <= completed_) return true;
    if (ticket > submitted_) return false;
    Ticket reached = 0;
    const VkResult result = api_->GetSemaphoreCounterValue(api_->device, timeline_, &reached);
    if (result != VK_SUCCESS) throw_wait_error(result);
    // Some drivers report a lost device by setting every semaphore to its highest value.
    if (reached == ~Ticket{0}) mark_lost(VK_ERROR_DEVICE_LOST, "finish work");
    note_completed(reached);
    return ticket <= reached;
}

void Queue::note_completed(Ticket ticket) {
    // Another thread may have seen a later ticket meanwhile, so `completed_` is only ever raised.
    for (Ticket known = completed_; known < ticket;) {
        if (completed_.compare_exchange_weak(known, ticket)) break;
    }
}

void Queue::wait(Ticket ticket, const ArrivalCheck& has_arrived) {
    if (done(ticket)) return;
    const auto start = Clock::now();
    while (spins_before_blocking_ && Clock::now() < start + spin_time) {
        if ((has_arrived && has_arrived()) || done(ticket)) return;
    }
    // `done` is asked after a successful wait too, since only the counter shows some losses.
    for (VkResult result = VK_TIMEOUT; !done(ticket);) {
        if (result == VK_SUCCESS) return note_completed(ticket);
        if (!InterruptDeferral::active() || Clock::now() > start + longest_deferral)
            check_interrupt();
        result = wait_for_semaphore(ticket, interrupt_check_interval);
        if (result < VK_SUCCESS) throw_wait_error(result);
    }
}

bool Queue::try_wait_idle(std::chrono::nanoseconds timeout) const noexcept {
    return lost_ || wait_for_semaphore(submitted_, timeout) != VK_TIMEOUT;
}

void Queue::close() noexcept {
    if (completed_ == closing_ticket) return;
    VkResult result = VK_NOT_READY;
    if (!device_->is_adopted()) {
        const auto wait = [&](VkQueue /*queue*/) { return api_->DeviceWaitIdle(api_->device); };
        result = device_->queue_lock().is_held_here() ? wait(device_->queue()) : use(wait);
    }
    // vkDeviceWaitIdle can run out of memory, and then it has not waited.
    if (result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST)
        wait_for_semaphore(submitted_, std::chrono::nanoseconds::max());
    completed_ = closing_ticket;
}

void Queue::release() noexcept {
    api_->DestroySemaphore(api_->device, std::exchange(timeline_, VK_NULL_HANDLE), nullptr);
    note_loss(released_message);
}

VkResult Queue::wait_for_semaphore(Ticket ticket, std::chrono::nanoseconds timeout) const {
    VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO};
    info.semaphoreCount = 1;
    info.pSemaphores = &timeline_;
    info.pValues = &ticket;
    return api_->WaitSemaphores(api_->device, &info, static_cast<std::uint64_t>(timeout.count()));
}

void Queue::throw_wait_error(VkResult result) {
    if (result == VK_ERROR_DEVICE_LOST) mark_lost(result, "finish work");
    fail(result, "wait for work");
}

void Queue::mark_lost(VkResult result, std::string_view action) {
    throw_loss(failure_message(result, action) +
               (result == VK_ERROR_DEVICE_LOST ? "" : work_dropped));
}

void Queue::note_loss(const std::string& message) {
    std::call_once(first_loss_, [&] {
        loss_message_ = message;
        lost_ = true;
    });
}

void Queue::throw_loss(const std::string& message) {
    note_loss(message);
    throw DeviceError(loss_message_);
}

}  // namespace pumice::vulkan
