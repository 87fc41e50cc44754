#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "vulkan/stream/encoder.hpp"

namespace pumice::vulkan {

/// A Recording is the command buffer behind a pumice::Graph: it is recorded once, and can be
/// submitted many times with Stream::replay. It keeps its resources alive. It starts and ends with
/// a full barrier, so a replay needs no hazard tracking against the work around it.
///
/// A resource that is made during the recording gets its first contents at once. If the graph turns
/// out to write it, each replay must start from those contents again. The commands for that go in a
/// second command buffer, the prologue, which is recorded last and submitted first. So a new
/// resource that the graph only reads costs a replay nothing.
class Recording : public TrackedResource {
public:
    explicit Recording(std::shared_ptr<Context> context);
    ~Recording() override;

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

    // Stream::replay calls these under its lock, and passes them its own TrackingState.

    std::span<const VkCommandBuffer> commands() const { return commands_; }
    /// Throws an Error if the graph needs a result of another graph that has not been replayed.
    void require_inputs() const;
    /// Returns whether a replay would touch memory that is shared with another library.
    bool touches_shared_memory(const TrackingState& stream) const;
    /// Marks the graph and its resources as used by the batch `ticket`, and counts its commands.
    void note_replay(TrackingState& stream, Ticket ticket);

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
    void record_prologue();

    /// This keeps the recording alive while it is active, in case another thread drops its Graph.
    std::shared_ptr<TrackedResource> self_;
    TrackingState tracking_;
    /// Commands go to `prologue_` once that exists.
    std::unique_ptr<Encoder> encoder_, prologue_;
    std::vector<VkCommandBuffer> commands_;
    bool replayed_ = false;
};

}  // namespace pumice::vulkan
