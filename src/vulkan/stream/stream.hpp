#pragma once

// The stream records a device's commands into batches, submits them, and waits for them.
//
// A batch is one command buffer. Callers never see batches: they record one command at a time, and
// get back the Ticket of the batch that it went into, which they can wait for. The open batch is
// submitted once it has enough commands, work or expected running time, or as soon as someone waits
// for it. Commands take effect in the order in which they were recorded, because the Encoder puts a
// barrier wherever two of them conflict.
//
// Any thread may use the stream. Its lock is held to record and to submit, but not to wait.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/physical_device.hpp"
#include "vulkan/stream/deletion_queue.hpp"
#include "vulkan/stream/encoder.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"
#include "vulkan/stream/queue.hpp"
#include "vulkan/stream/recording.hpp"
#include "vulkan/stream/stream_mutex.hpp"

namespace pumice::vulkan {

class PointeeCollector;

class Stream {
public:
    Stream(Context& context, LogicalDevice& device, const PhysicalDevice& physical);
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();

    /// Records one command by calling `encode(Encoder&)`, and returns the ticket of its batch.
    /// `encode` runs under the stream's lock, so it must neither use the stream nor drop a
    /// resource. The call waits if too many batches are in flight, or if the command touches
    /// memory that is shared with another library.
    ///
    /// If this thread is recording a graph, the command goes into the graph, and the ticket is 0.
    template <class Encode>
    Ticket record(const Encode& encode) {
        if (Recording* graph = Recording::active()) {
            encode(graph->encoder_for(*context_));
            return 0;
        }
        StreamLock lock = lock_for_commands();
        encode(open_batch());
        return finish_command(lock);
    }

    /// Calls `write`, which stores into the mapped memory of `target`, unless a command that uses
    /// `target` has yet to finish. Returns whether it did.
    template <class Write>
    bool write_if_idle(const TrackedResource& target, const Write& write) {
        if (!begin_mapped_write(target)) return false;
        const auto end = [](Stream* stream) { --stream->mapped_writes_; };
        const std::unique_ptr<Stream, decltype(end)> writing(this, end);
        write();
        return true;
    }

    /// Submits the open batch, followed by `times` runs of the graph. If this thread is recording a
    /// graph, the runs become a part of that.
    void replay(Recording& graph, std::uint64_t times = 1);
    /// Submits the open batch, if there is one. If memory is short, this throws, and the batch is
    /// submitted by a later call. Returns the ticket of the last batch.
    Ticket flush();
    /// Is like `flush`, for commands that must not run later: on failure the device is lost.
    /// Returns the ticket of the last batch.
    Ticket flush_without_retry();
    /// Submits the open batch, and makes all later ones wait for an application's semaphore.
    void wait_on_device(const SemaphoreValue& point);
    /// Returns the timeline semaphore whose values are the tickets.
    VkSemaphore timeline() const { return queue_.timeline(); }

    /// Waits for a batch, first submitting it if it is still open. Then runs the FaultChecks.
    /// `has_arrived` may end the wait early, unless unfinished work writes to other mapped memory,
    /// which is where shaders report faults.
    void wait(Ticket ticket, const ArrivalCheck& has_arrived = {});
    /// Waits for everything that has been recorded.
    void sync();
    /// Waits while too many batches are in flight.
    void wait_for_room();
    /// Waits for the commands that profiles have timed, and passes the times to their logs.
    void deliver_timings();
    /// Returns whether a batch has finished. It never submits.
    bool done(Ticket ticket) { return queue_.done(ticket); }
    bool lost() const { return queue_.lost(); }
    /// Returns a number that no other stream of this process has or had.
    std::uint64_t id() const { return id_; }
    /// Returns whether this thread is in the scope of an ExclusiveAccess.
    bool has_exclusive_access() const { return mutex_.reserved_here(); }

    /// Returns the object that frees the buffers which commands may reach by address.
    PointeeCollector& collector() { return *collector_; }

    /// Runs `deleter` once the batch `last_use` has finished, which may be at once. `bytes` is how
    /// much memory it frees.
    void destroy_after(Ticket last_use, Deleter deleter, std::uint64_t bytes = 0);

    /// Calls `work(VkQueue)` under the stream's lock and the queue's, for queue operations other
    /// than submitting.
    template <class Work>
    void with_queue(const Work& work) {
        const StreamLock lock = mutex_.lock_for_bookkeeping();
        queue_.use(work);
    }

    /// Waits at most `timeout` for the batches that have been submitted. It is meant for the end
    /// of the process. Returns false if they are still running.
    bool drain(std::chrono::nanoseconds timeout) noexcept;
    /// Discards the open batch, waits for the others, and runs all deleters.
    void close() noexcept;
    /// Closes the stream of an adopted device for good: see Context::release.
    void release() noexcept;

    void add_stats(DeviceStats& stats);

private:
    friend class TrackedResource;  // The stream's lock guards its Usage and its name.
    friend class ExclusiveAccess;
    friend class Replay;

    /// Takes the lock in order to record or submit. Throws if the device cannot be used.
    StreamLock lock_for_commands();
    bool begin_mapped_write(const TrackedResource& target);
    Encoder& open_batch() { return open_ && !open_has_ended_ ? *open_ : begin_batch(); }
    Encoder& begin_batch();
    /// Begins the command buffer of the oldest batch again as `next_`, if that batch has finished.
    void recycle_finished_batch();
    /// Returns whether the open batch may already run for as long as a submission should.
    bool open_batch_is_long() const;
    /// Takes the measurements of the batches that are known to have finished.
    void measure_finished_batches();
    /// Submits the open batch if the command that was just recorded calls for it. This may release
    /// the lock.
    Ticket finish_command(StreamLock& lock);
    /// Submits the open batch if there is one, and then the command buffers of a graph.
    void submit(std::vector<VkCommandBuffer> graph = {});
    /// Releases the lock, waits if too many batches are in flight, and runs the deleters that are
    /// due.
    void throttle(StreamLock& lock);

    // These two bracket a submission that touches shared memory: see memory/external.hpp.
    void wait_for_external_api(StreamLock& lock);
    void unlock_and_wait_for_shared_work(StreamLock& lock);

    std::uint64_t id_;
    Context* context_;
    const DeviceApi* api_;
    Queue queue_;
    StreamMutex mutex_;
    /// See Replay. It is taken before the stream's lock.
    InterruptibleMutex replay_mutex_{"device"};
    DeletionQueue deletions_;
    TrackingState tracking_;
    std::unique_ptr<PointeeCollector> collector_;
    /// The number of threads that are in `write_if_idle`.
    std::atomic<int> mapped_writes_ = 0;

    std::unique_ptr<Encoder> open_;
    /// An empty command buffer that has been begun for the next batch, or null.
    std::unique_ptr<Encoder> next_;
    /// This is set if the open batch's command buffer was ended, but could not be submitted.
    bool open_has_ended_ = false;
    std::uint32_t open_command_count_ = 0;
    std::uint32_t command_limit_;
    /// The last batch whose wait may have ended before it did.
    Ticket left_early_ = 0;
    bool limits_batch_duration_;
    /// The submitted batches, oldest first. A finished one is reused as the next open batch.
    std::deque<std::unique_ptr<Encoder>> in_flight_;
};

}  // namespace pumice::vulkan
