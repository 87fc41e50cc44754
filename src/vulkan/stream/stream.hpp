#pragma once

// A device's one queue, as a sequence of numbered batches.
//
// Commands go into the open batch, which is submitted when it has enough commands, work or running
// time, or when someone waits for it. One timeline semaphore tells which batches are done. The lock
// is held to record and to submit, and is free during waits, save that of a window for its frames.

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "pumice/device.hpp"
#include "vulkan/device/physical.hpp"
#include "vulkan/stream/encoder.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::vulkan {

class Stream {
public:
    Stream(Context& context, const DeviceApi& api, const Physical& physical);
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();

    /// Calls `encode(Encoder&)` under the lock, and returns the ticket of its batch. It must not
    /// call back into the stream, nor drop a resource. Waits if too many batches are in flight.
    /// If this thread is recording a graph, the commands go there.
    template <class Encode>
    Ticket record(const Encode& encode) {
        if (Recording* graph = Recording::active()) {
            encode(graph->encoder_for(*context_));
            return 0;
        }
        std::unique_lock lock = acquire();
        encode(open_ && !stalled_ ? *open_ : open_batch());
        return finish_command(lock);
    }

    /// Submits the open batch, then this graph.
    void replay(Recording& graph);

    /// Calls `use(VkQueue)` under the lock, for what is no command: presenting, or naming.
    template <class Use>
    void with_queue(const Use& use) {
        const std::scoped_lock lock(mutex_);
        use(queue_);
    }

    void flush();
    /// For work that must not run later instead: if it cannot be submitted, the device is lost.
    void flush_or_lose();
    /// Submits the batch if it is still open, and waits for it.
    void wait(Ticket ticket);
    void sync();
    /// Whether the batch has finished. Never submits.
    bool done(Ticket ticket);
    bool lost() const { return lost_; }

    /// Waits for the work that has used it so far.
    void wait_for_uses(const Tracked& resource) { wait(usage_of(resource).last_use); }
    Usage usage_of(const Tracked& resource);
    /// Notes that shaders may reach this resource by its address. From now on it shares one Usage
    /// with all such resources, and with every command that follows pointers.
    void expose(Tracked& resource);

    // The start and the end of a Loan.
    void lend(Tracked& resource);
    void take_back(Tracked& resource) noexcept;

    /// Calls `destroy` once this batch is done. `bytes` is the memory that it then frees.
    void retire(Ticket ticket, std::function<void(Context&)> destroy, std::uint64_t bytes = 0);
    /// Waits this long at most for what is submitted, and never throws.
    void drain(std::chrono::nanoseconds patience) noexcept;
    /// Drops the open batch, waits for the others, and destroys all that was retired.
    void close() noexcept;

    void add_stats(DeviceStats& stats);

private:
    /// Throws the device's first error, if it has had one.
    void check_usable() const;
    std::unique_lock<std::mutex> acquire();
    Encoder& open_batch();
    Ticket finish_command(std::unique_lock<std::mutex>& lock);
    void submit(VkCommandBuffer graph = VK_NULL_HANDLE);
    void take_turn(std::unique_lock<std::mutex>& lock);
    void wait_for_cuda(std::unique_lock<std::mutex>& lock);
    void finish_turn(Ticket ticket);
    template <class Step>
    void or_lose(const Step& step);
    void after_submit(std::unique_lock<std::mutex>& lock);
    void block_until(Ticket ticket);
    void note_completed(Ticket ticket);
    void collect();
    /// Throws, for a call that asked about the work and lost none.
    [[noreturn]] void fail_to_wait(VkResult result);
    [[noreturn]] void lose(VkResult result, std::string_view action);
    [[noreturn]] void lose(const std::string& message);

    Context* context_;
    const DeviceApi* api_;
    std::uint32_t queue_family_;
    bool spins_, paces_;
    VkQueue queue_ = VK_NULL_HANDLE;
    VkSemaphore timeline_ = VK_NULL_HANDLE;

    std::mutex mutex_;
    Sequence sequence_;
    std::unique_ptr<Encoder> open_;
    /// Whether the open batch has been ended, and there was no memory to submit it.
    bool stalled_ = false;
    std::uint32_t open_commands_ = 0;
    std::uint32_t batch_limit_;
    /// Whether a thread waits for CUDA to finish, before which nothing may be submitted.
    bool behind_cuda_ = false;
    std::condition_variable cuda_finished_;
    /// Oldest first. One that is done serves as the next open batch.
    std::deque<std::unique_ptr<Encoder>> in_flight_;
    std::multimap<Ticket, std::function<void(Context&)>> retired_;
    std::atomic<bool> has_retired_ = false;
    std::atomic<Ticket> submitted_ = 0, completed_ = 0;

    /// Work that was lost would leave wrong results behind, so the first such failure is final.
    std::once_flag losing_;
    std::string loss_;
    std::atomic<bool> lost_ = false;
};

}  // namespace pumice::vulkan
