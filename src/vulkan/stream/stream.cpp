#include "vulkan/stream/stream.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "pumice/error.hpp"
#include "support/interrupt.hpp"
#include "vulkan/cuda.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {
namespace {

using Clock = std::chrono::steady_clock;

/// The first batch after a wait is small, so that the device starts early. Each full one doubles
/// the next, since a submission costs as much as recording several commands.
constexpr std::uint32_t first_batch = 16, largest_batch = 512;
/// Threads or words. This much keeps a fast device busy for longer than a submission takes.
constexpr std::uint64_t batch_work = std::uint64_t{1} << 23;
constexpr Ticket most_in_flight = 16;
/// A blocked thread takes tens of microseconds to wake, and in a virtual machine far longer.
constexpr auto spin_time = std::chrono::milliseconds(2);
constexpr std::chrono::nanoseconds wait_slice = std::chrono::milliseconds(50);

constexpr const char* work_lost = " Work was lost with it: open a new Device.";

VkResult wait_for(const DeviceApi& api, VkSemaphore timeline, Ticket ticket,
                  std::chrono::nanoseconds patience) {
    VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO};
    info.semaphoreCount = 1;
    info.pSemaphores = &timeline;
    info.pValues = &ticket;
    return api.WaitSemaphores(api.device, &info, static_cast<std::uint64_t>(patience.count()));
}

}  // namespace

Stream::Stream(Context& context, const DeviceApi& api, const Physical& physical)
    : context_(&context),
      api_(&api),
      queue_family_(physical.queue_family),
      // On a CPU device a spinning thread takes a core from the work that it waits for.
      spins_(physical.info.kind != DeviceKind::cpu),
      paces_(physical.paces_batches),
      batch_limit_(first_batch) {
    sequence_.places_barriers = physical.places_barriers;
    api.GetDeviceQueue(api.device, queue_family_, 0, &queue_);
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE, 0};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    check(api.CreateSemaphore(api.device, &info, nullptr, &timeline_), "make a semaphore");
}

Stream::~Stream() { api_->DestroySemaphore(api_->device, timeline_, nullptr); }

void Stream::check_usable() const {
    require_vulkan();
    if (lost_) throw DeviceError(loss_);
}

std::unique_lock<std::mutex> Stream::acquire() {
    require_vulkan();  // In a forked child the lock may be held for good.
    std::unique_lock lock(mutex_);
    cuda_finished_.wait(lock, [this] { return !behind_cuda_; });
    check_usable();
    return lock;
}

void Stream::fail_to_wait(VkResult result) {
    if (result == VK_ERROR_DEVICE_LOST) lose(result, "finish work");
    fail(result, "wait for work");
}

void Stream::lose(VkResult result, std::string_view action) {
    lose(failure(result, action) + (result == VK_ERROR_DEVICE_LOST ? "" : work_lost));
}

void Stream::lose(const std::string& message) {
    std::call_once(losing_, [&] {
        loss_ = message;
        lost_ = true;
    });
    throw DeviceError(loss_);
}

Encoder& Stream::open_batch() {
    if (stalled_) submit();
    const Ticket completed = completed_;
    for (const auto& each : in_flight_) {
        if (each->ticket_ > completed) break;
        each->time_.finished();
    }
    std::unique_ptr<Encoder> batch;
    if (!in_flight_.empty() && in_flight_.front()->ticket_ <= completed) {
        batch = std::move(in_flight_.front());
        in_flight_.pop_front();
    } else {
        batch = std::make_unique<Encoder>(*api_, queue_family_, sequence_);
    }
    batch->begin(submitted_ + 1);
    // What the host has seen finish is ordered ahead of any later submission, with no barrier.
    if (completed_ == submitted_) sequence_.hazards.order_before(~Engines{0});
    open_ = std::move(batch);
    open_commands_ = 0;
    return *open_;
}

Ticket Stream::finish_command(std::unique_lock<std::mutex>& lock) {
    const Ticket ticket = open_->ticket_;
    const bool full = ++open_commands_ >= batch_limit_;
    if (full) batch_limit_ = std::min(2 * batch_limit_, largest_batch);
    if (std::exchange(sequence_.touched_loan, false)) {
        take_turn(lock);
    } else if (full || open_->work_ >= batch_work || (paces_ && open_->time_.long_enough())) {
        try {
            submit();
        } catch (const DeviceError&) {
            // This command will run all the same, so the error is for the next one.
            if (lost_) throw;
            return ticket;
        }
        after_submit(lock);
    }
    return ticket;
}

void Stream::submit(VkCommandBuffer graph) {
    std::array<VkCommandBuffer, 2> buffers{};
    VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO};
    info.pCommandBuffers = buffers.data();
    if (open_) {
        const VkResult result = std::exchange(stalled_, true) ? VK_SUCCESS : open_->end();
        if (result != VK_SUCCESS) lose(result, "record work");
        buffers[info.commandBufferCount++] = open_->commands();
        open_->time_.submitted();
    }
    if (graph != VK_NULL_HANDLE) buffers[info.commandBufferCount++] = graph;

    const Ticket ticket = submitted_ + 1;
    VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO};
    values.signalSemaphoreValueCount = info.signalSemaphoreCount = 1;
    values.pSignalSemaphoreValues = &ticket;
    info.pNext = &values;
    info.pSignalSemaphores = &timeline_;
    // Short of memory, a submission changes nothing, and can be tried again.
    const VkResult result = api_->QueueSubmit(queue_, 1, &info, VK_NULL_HANDLE);
    if (result == VK_ERROR_DEVICE_LOST) lose(result, "submit work");
    check(result, "submit work");
    submitted_ = ticket;
    stalled_ = false;
    if (open_) in_flight_.push_back(std::move(open_));
}

template <class Step>
void Stream::or_lose(const Step& step) {
    try {
        step();
    } catch (const DeviceError& error) {
        lose(error.what() + std::string(work_lost));
    }
}

/// Lets go of the lock meanwhile. Other threads can then drop resources, but give no commands.
void Stream::wait_for_cuda(std::unique_lock<std::mutex>& lock) {
    const Cuda* cuda = context_->cuda_if_open();
    if (cuda == nullptr) return;
    const auto resume = [&] {
        lock.lock();
        behind_cuda_ = false;
        cuda_finished_.notify_all();
    };
    behind_cuda_ = true;
    lock.unlock();
    try {
        or_lose([&] { cuda->finish(); });
    } catch (...) {
        resume();
        throw;
    }
    resume();
    check_usable();
}

/// Runs the last command after the borrower's work so far, and waits for it.
void Stream::take_turn(std::unique_lock<std::mutex>& lock) {
    wait_for_cuda(lock);
    // It cannot be tried again, since the borrower goes on meanwhile.
    or_lose([&] { submit(); });
    const Ticket ticket = submitted_;
    lock.unlock();
    finish_turn(ticket);
}

/// The borrower would race with work that is left running, so it takes a second interrupt to leave.
void Stream::finish_turn(Ticket ticket) {
    try {
        wait(ticket);
    } catch (...) {
        block_until(ticket);
        throw;
    }
}

void Stream::after_submit(std::unique_lock<std::mutex>& lock) {
    const Ticket newest = submitted_;
    lock.unlock();
    if (!done(newest - 1) && newest > most_in_flight) block_until(newest - most_in_flight);
    collect();
}

void Stream::replay(Recording& graph) {
    Recording::forbid("replay a graph");
    std::unique_lock lock = acquire();
    Sequence& recorded = graph.sequence_;
    const auto on_loan = [](const auto& entry) { return entry.second.resource->usage_->on_loan(); };
    const bool takes_turn = std::ranges::any_of(recorded.kept, on_loan) ||
                            (recorded.follows_pointers && sequence_.addressable.on_loan());
    if (takes_turn) wait_for_cuda(lock);
    submit(graph.encoder_->commands());
    const Ticket ticket = submitted_;
    for (auto& [key, kept] : recorded.kept)
        kept.resource->usage_->note(ticket, kept.stamps.write != 0);
    if (recorded.follows_pointers) sequence_.addressable.note(ticket, true);
    graph.usage_->note(ticket, false);
    sequence_.dispatches += recorded.dispatches;
    sequence_.barriers += recorded.barriers;
    if (!takes_turn) return after_submit(lock);
    lock.unlock();
    finish_turn(ticket);
}

void Stream::flush() {
    std::unique_lock lock = acquire();
    if (!open_) return;
    submit();
    after_submit(lock);
}

void Stream::flush_or_lose() {
    const std::unique_lock lock = acquire();
    if (open_) or_lose([&] { submit(); });
}

void Stream::wait(Ticket ticket) {
    check_usable();
    if (ticket > submitted_) {
        const std::unique_lock lock = acquire();
        if (ticket > submitted_) submit();
        batch_limit_ = first_batch;
    }
    block_until(ticket);
    collect();
    FaultCheck::run_all(*this);
}

void Stream::sync() {
    std::unique_lock lock = acquire();
    const Ticket last = submitted_ + (open_ ? 1 : 0);
    lock.unlock();
    wait(last);
}

bool Stream::done(Ticket ticket) {
    check_usable();
    if (ticket <= completed_) return true;
    if (ticket > submitted_) return false;
    Ticket reached = 0;
    const VkResult result = api_->GetSemaphoreCounterValue(api_->device, timeline_, &reached);
    if (result != VK_SUCCESS) fail_to_wait(result);
    // Some drivers tell of a lost device by setting every semaphore to its highest value.
    if (reached == ~Ticket{0}) lose(VK_ERROR_DEVICE_LOST, "finish work");
    note_completed(reached);
    return ticket <= reached;
}

void Stream::note_completed(Ticket ticket) {
    for (Ticket known = completed_; known < ticket;) {
        if (completed_.compare_exchange_weak(known, ticket)) break;
    }
}

void Stream::block_until(Ticket ticket) {
    if (done(ticket)) return;
    for (const auto deadline = Clock::now() + spin_time; spins_ && Clock::now() < deadline;) {
        if (done(ticket)) return;
    }
    while (!done(ticket)) {
        check_interrupt();
        const VkResult result = wait_for(*api_, timeline_, ticket, wait_slice);
        if (result < VK_SUCCESS) fail_to_wait(result);
    }
}

Usage Stream::usage_of(const Tracked& resource) {
    require_vulkan();
    const std::scoped_lock lock(mutex_);
    return *resource.usage_;
}

void Stream::expose(Tracked& resource) {
    const std::unique_lock lock = acquire();
    Usage& shared = sequence_.addressable;
    const Usage& own = *resource.usage_;
    if (&own == &shared) return;
    shared.loans += own.loans;
    shared.returned = shared.returned || own.returned;
    shared.stamps = {std::max(shared.stamps.read, own.stamps.read),
                     std::max(shared.stamps.write, own.stamps.write)};
    shared.last_use = std::max(shared.last_use, own.last_use);
    shared.last_write = std::max(shared.last_write, own.last_write);
    resource.usage_ = &shared;
}

void Stream::lend(Tracked& resource) {
    const std::unique_lock lock = acquire();
    ++resource.usage_->loans;
}

void Stream::take_back(Tracked& resource) noexcept {
    const std::scoped_lock lock(mutex_);
    --resource.usage_->loans;
    resource.usage_->returned = context_->cuda_if_open() != nullptr;
}

void Stream::retire(Ticket ticket, std::function<void(Context&)> destroy, std::uint64_t bytes) {
    if (ticket <= completed_) {
        destroy(*context_);
        return;
    }
    const std::scoped_lock lock(mutex_);
    retired_.emplace(ticket, std::move(destroy));
    has_retired_ = true;
    // Memory that waits to be freed hurries its batch along.
    if (open_ && ticket == open_->ticket_) open_->add_work(bytes / 4);
}

void Stream::collect() {
    while (has_retired_) {
        std::unique_lock lock(mutex_);
        if (retired_.empty() || retired_.begin()->first > completed_) return;
        const auto entry = retired_.extract(retired_.begin());
        has_retired_ = !retired_.empty();
        lock.unlock();
        entry.mapped()(*context_);
    }
}

void Stream::drain(std::chrono::nanoseconds patience) noexcept {
    {
        const std::scoped_lock wait_for_submitters(mutex_);
    }
    if (!lost_) wait_for(*api_, timeline_, submitted_, patience);
}

void Stream::close() noexcept {
    if (const VkResult result = api_->DeviceWaitIdle(api_->device);
        result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST) {
        wait_for(*api_, timeline_, submitted_, std::chrono::nanoseconds::max());
    }
    open_.reset();
    in_flight_.clear();
    completed_ = ~Ticket{0};
    collect();
}

void Stream::add_stats(DeviceStats& stats) {
    require_vulkan();
    const std::scoped_lock lock(mutex_);
    stats.dispatches = sequence_.dispatches;
    stats.barriers = sequence_.barriers;
    stats.submissions = submitted_;
}

}  // namespace pumice::vulkan
