#include "vulkan/stream/stream.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "pumice/error.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/memory/pointee_collector.hpp"
#include "vulkan/stream/fault_check.hpp"
#include "vulkan/stream/replay.hpp"

namespace pumice::vulkan {
namespace {

/// The first batch after a wait is small, so that the device starts early. Each full batch doubles
/// the limit for the next, since a submission costs as much as recording several commands.
constexpr std::uint32_t first_command_limit = 16, largest_command_limit = 512;
/// A batch is submitted at this many shader invocations or copied words, which keep a fast device
/// busy for longer than a submission takes.
constexpr std::uint64_t work_limit = std::uint64_t{1} << 23;
constexpr Ticket max_batches_in_flight = 16;

std::atomic<std::uint64_t> stream_count = 0;

}  // namespace

Stream::Stream(Context& context, LogicalDevice& device, const PhysicalDevice& physical)
    : id_(++stream_count),
      context_(&context),
      api_(&device.api()),
      queue_(device, physical),
      deletions_(context, mutex_),
      collector_(std::make_unique<PointeeCollector>(context)),
      command_limit_(first_command_limit),
      limits_batch_duration_(physical.limits_batch_duration) {
    tracking_.places_barriers = physical.places_barriers;
    tracking_.context = &context;
}

Stream::~Stream() = default;

StreamLock Stream::lock_for_commands() {
    require_vulkan();  // In a forked child, the mutex may be held by a thread that does not exist.
    StreamLock lock = mutex_.lock_for_commands();
    queue_.check_usable();
    return lock;
}

bool Stream::begin_mapped_write(const TrackedResource& target) {
    const StreamLock lock = lock_for_commands();
    if (target.is_handed_out()) target.throw_unreadable();
    if (!done(target.usage_->last_use)) return false;
    ++mapped_writes_;
    return true;
}

Encoder& Stream::begin_batch() {
    if (open_has_ended_) submit();
    recycle_finished_batch();
    if (!next_) {
        auto batch = std::make_unique<Encoder>(*api_, queue_.family(), tracking_);
        batch->begin();
        next_ = std::move(batch);
    }
    // Work that the host has seen finish is ordered before any later submission, with no barrier.
    const Ticket last = queue_.last_submitted();
    if (last == left_early_ ? queue_.done(last) : last == queue_.last_completed())
        tracking_.hazards.order_before(all_stage_groups);
    open_ = std::move(next_);
    open_->ticket_ = last + 1;
    open_command_count_ = 0;
    return *open_;
}

void Stream::recycle_finished_batch() {
    const Ticket completed = queue_.last_completed();
    measure_finished_batches();
    if (next_ || in_flight_.empty() || in_flight_.front()->ticket_ > completed) return;
    std::unique_ptr<Encoder> batch = std::move(in_flight_.front());
    in_flight_.pop_front();
    batch->begin();
    next_ = std::move(batch);
}

bool Stream::open_batch_is_long() const {
    return limits_batch_duration_ && open_->duration_.reaches_limit();
}

void Stream::measure_finished_batches() {
    const Ticket completed = queue_.last_completed();
    for (const auto& each : in_flight_) {
        if (each->ticket_ > completed) break;
        each->duration_.finished();
        if (each->timings_) each->timings_->deliver();
    }
}

Ticket Stream::finish_command(StreamLock& lock) {
    const Ticket ticket = open_->ticket_;
    const bool full = ++open_command_count_ >= command_limit_;
    if (full) command_limit_ = std::min(2 * command_limit_, largest_command_limit);
    if (std::exchange(tracking_.touched_shared_memory, false)) {
        wait_for_external_api(lock);
        // A later attempt would race with whatever the other library has started by then.
        queue_.mark_lost_on_failure([&] { submit(); });
        unlock_and_wait_for_shared_work(lock);
    } else if (full || open_->work_ >= work_limit || open_batch_is_long()) {
        try {
            submit();
        } catch (const DeviceError&) {
            // This command stays in the batch and will run, so it must not be reported as failed.
            // The next command submits again, and throws if memory is still short.
            if (lost()) throw;
            return ticket;
        }
        throttle(lock);
    }
    return ticket;
}

void Stream::submit(std::vector<VkCommandBuffer> graph) {
    if (open_) {
        const VkResult result = std::exchange(open_has_ended_, true) ? VK_SUCCESS : open_->end();
        if (result != VK_SUCCESS) queue_.mark_lost(result, "record work");
        graph.insert(graph.begin(), open_->commands());
        open_->duration_.submitted();
    }
    queue_.submit(graph);
    open_has_ended_ = false;
    if (open_) in_flight_.push_back(std::move(open_));
}

void Stream::throttle(StreamLock& lock) {
    lock.unlock();
    wait_for_room();
    deletions_.run_up_to(queue_.last_completed());
}

void Stream::wait_for_room() {
    const Ticket newest = queue_.last_submitted();
    if (newest == 0 || done(newest - 1) || InterruptDeferral::active()) return;
    if (newest > max_batches_in_flight) queue_.wait(newest - max_batches_in_flight);
}

void Stream::wait_for_external_api(StreamLock& lock) {
    const ExternalApi* external = context_->external_api().get();
    if (external == nullptr) return;
    mutex_.block_commands_during(
        lock, [&] { queue_.mark_lost_on_failure([&] { external->wait_idle(); }); });
    queue_.check_usable();
}

void Stream::unlock_and_wait_for_shared_work(StreamLock& lock) {
    const Ticket ticket = queue_.last_submitted();
    lock.unlock();
    try {
        wait(ticket);
    } catch (...) {
        // The other library would race with work that is left running, so it takes a second
        // interrupt to abandon this wait.
        queue_.wait(ticket);
        throw;
    }
}

void Stream::replay(Recording& graph, std::uint64_t times) {
    if (times == 0) return;
    context_->require_unreleased();
    context_->finish_deferred_work();
    if (Recording* outer = Recording::active()) return outer->add_replay(graph, times);
    Replay(*this, graph).run(times);
}

Ticket Stream::flush() {
    StreamLock lock = lock_for_commands();
    if (!open_) return queue_.last_submitted();
    submit();
    const Ticket ticket = queue_.last_submitted();
    throttle(lock);
    return ticket;
}

Ticket Stream::flush_without_retry() {
    const StreamLock lock = lock_for_commands();
    if (open_) queue_.mark_lost_on_failure([&] { submit(); });
    return queue_.last_submitted();
}

void Stream::wait_on_device(const SemaphoreValue& point) {
    const StreamLock lock = lock_for_commands();
    if (open_) submit();
    queue_.submit({}, point);
}

void Stream::wait(Ticket ticket, const ArrivalCheck& has_arrived) {
    queue_.check_usable();
    bool may_leave_early = false;
    if (ticket > queue_.last_submitted()) {
        const StreamLock lock = lock_for_commands();
        if (ticket > queue_.last_submitted()) submit();
        command_limit_ = first_command_limit;
        // The host would only wait, so it spares the next batch the time of a reset.
        if (queue_.done(ticket - 1)) recycle_finished_batch();
        may_leave_early = has_arrived && queue_.done(tracking_.last_write_for_host);
        if (may_leave_early) left_early_ = ticket;
    }
    if (may_leave_early) {
        queue_.wait(ticket, has_arrived);
    } else {
        queue_.wait(ticket);
    }
    deletions_.run_up_to(queue_.last_completed());
    FaultCheck::run_all(*this);
}

void Stream::sync() {
    StreamLock lock = lock_for_commands();
    const Ticket last = queue_.last_submitted() + (open_ ? 1 : 0);
    lock.unlock();
    wait(last);
}

void Stream::deliver_timings() {
    require_vulkan();
    StreamLock lock = mutex_.lock_for_bookkeeping();
    Ticket last = 0;
    const auto note = [&](const std::unique_ptr<Encoder>& batch) {
        if (batch && batch->timings_ && !batch->timings_->empty()) last = batch->ticket_;
    };
    std::ranges::for_each(in_flight_, note);
    note(open_);
    if (last == 0) return;
    lock.unlock();
    wait(last);
    lock.lock();
    measure_finished_batches();
}

void Stream::destroy_after(Ticket last_use, Deleter deleter, std::uint64_t bytes) {
    if (last_use <= queue_.last_completed()) {
        deleter(*context_);
        return;
    }
    const StreamLock lock = mutex_.lock_for_bookkeeping();
    deletions_.push(last_use, std::move(deleter));
    // Counting the memory as work gets the batch submitted, and so the memory freed, sooner.
    if (open_ && last_use == open_->ticket_) open_->add_work(bytes / 4);
}

bool Stream::drain(std::chrono::nanoseconds timeout) noexcept {
    mutex_.lock_for_bookkeeping().unlock();  // Lets a submission on another thread finish.
    // Exit drains twice. If an application has made an instance since pumice did, the validation
    // layer shuts down in between, so the second time must know without asking that all is done.
    const Ticket last = queue_.last_submitted();
    if (last <= queue_.last_completed()) return true;
    if (!queue_.try_wait_idle(timeout)) return false;
    try {
        queue_.done(last);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is lost, or exit is over.
    }
    return true;
}

void Stream::close() noexcept {
    queue_.close();
    try {
        if (!lost()) measure_finished_batches();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a profile loses some times.
    }
    open_.reset();
    next_.reset();
    in_flight_.clear();
    collector_->free_all();
    deletions_.run_up_to(queue_.last_completed());
}

void Stream::release() noexcept {
    close();
    queue_.release();
}

void Stream::add_stats(DeviceStats& stats) {
    require_vulkan();
    const StreamLock lock = mutex_.lock_for_bookkeeping();
    stats.dispatches = tracking_.dispatch_count;
    stats.barriers = tracking_.barrier_count;
    stats.submissions = queue_.last_submitted();
}

}  // namespace pumice::vulkan
