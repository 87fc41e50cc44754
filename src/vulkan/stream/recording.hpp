#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "vulkan/stream/encoder.hpp"

namespace pumice::vulkan {

/// A Recording is the work behind a pumice::Graph: it is recorded once, and can be submitted many
/// times with Stream::replay. It keeps its resources alive. It is a list of steps, each a command
/// buffer or the replays of another Recording. Each step starts and ends with a full barrier, so it
/// needs no hazard tracking against the work around it.
///
/// A resource that is made during the recording gets its first contents at once. If the graph turns
/// out to write it, each replay must start from those contents again. The commands for that go in a
/// command buffer of their own, the prologue, which is recorded last and submitted first. So a new
/// resource that the graph only reads costs a replay nothing.
class Recording final : public TrackedResource {
public:
    /// A Step is either the command buffer `commands`, or `times` runs of `graph`.
    struct Step {
        std::shared_ptr<Encoder> commands{};
        std::uint64_t dispatch_count = 0, barrier_count = 0;
        std::shared_ptr<DispatchCost> cost{};
        /// A prologue goes in one submission with the next step, so that Ctrl-C cannot part them.
        bool is_prologue = false;

        const Recording* graph = nullptr;
        std::uint64_t times = 0;
    };

    explicit Recording(std::shared_ptr<Context> context);
    ~Recording() override { destroy_objects(); }

    /// Makes Stream::record, when this thread calls it, put its commands into this recording.
    void begin();
    /// Undoes `begin`, on the same thread. A recording that is not `complete` must not be replayed.
    void end(bool complete);

    /// Returns the recording that this thread's commands go to, or null.
    static Recording* active();
    /// Throws an Error, "Cannot <action> while a graph is being recorded", if there is one.
    static void forbid(std::string_view action);

    /// Tells this thread's recording, if there is one, that `resource` has just been made. If the
    /// graph writes the resource, `end` calls `record_reset`, whose commands go into the prologue.
    /// At that time the resource still has its first contents. A later call for the same resource
    /// replaces the function.
    static void note_new_resource(TrackedResource& resource,
                                  std::function<void()> record_reset = {});
    /// Notes that the next command replaces all of `resource`. If that is the graph's first use of
    /// a new resource, the resource needs no reset.
    static void note_overwrite(const TrackedResource& resource);

    /// Returns the graph's encoder. Throws an Error if the graph belongs to another device.
    Encoder& encoder_for(const Context& context);
    /// Appends `times` runs of a complete recording, and takes on its uses of resources.
    void add_replay(Recording& inner, std::uint64_t times);
    /// Returns how many times `add_replay` has been called.
    std::uint64_t nested_replay_count() const { return nested_replay_count_; }
    std::span<const Step> steps() const { return steps_; }

    // A Replay calls these under the stream's lock, and passes them the stream's TrackingState.

    /// Throws an Error if the graph needs a result of another graph that has not been replayed, or
    /// a resource that is handed out.
    void require_inputs() const;
    /// Returns whether a replay would touch memory that is shared with another library.
    bool touches_shared_memory(const TrackingState& stream) const;
    /// Marks the graph and its resources as used by the batch `ticket`. If that `ends_run`, all the
    /// graph's results exist.
    void note_submission(TrackingState& stream, Ticket ticket, bool ends_run);

    /// While a Pause exists, this thread's commands go to the stream even if it is recording a
    /// graph. Use it for whatever must happen only once, such as filling a cache: the graph takes
    /// a resource that is made under a Pause for one that was there before.
    class Pause {
    public:
        Pause();
        Pause(const Pause&) = delete;
        Pause& operator=(const Pause&) = delete;
        ~Pause();

    private:
        Recording* paused_;
    };

private:
    void destroy_objects() noexcept override;
    /// Returns a command buffer that has been begun with a full barrier.
    std::shared_ptr<Encoder> begin_commands();
    /// Ends `encoder_`, and returns it as a Step.
    Step end_commands();
    bool has_new_commands() const;
    void require_intact() const;
    void record_prologue();

    /// This keeps the recording alive while it is active, in case another thread drops its Graph.
    std::shared_ptr<TrackedResource> self_;
    TrackingState tracking_;
    /// The command buffer that is being recorded.
    std::shared_ptr<Encoder> encoder_;
    std::vector<Step> steps_;
    std::uint64_t nested_replay_count_ = 0;
    bool is_broken_ = false;
    std::atomic<bool> replayed_ = false;
};

}  // namespace pumice::vulkan
