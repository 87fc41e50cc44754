#pragma once

#include <memory>
#include <string_view>

#include "vulkan/stream/encoder.hpp"

namespace pumice::vulkan {

/// A Recording is the command buffer behind a pumice::Graph: it is recorded once, and can be
/// submitted many times with Stream::replay. It keeps its resources alive. It starts and ends with
/// a full barrier, so a replay needs no hazard tracking against the work around it.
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

    /// Returns the graph's encoder. Throws an Error if the graph belongs to another device.
    Encoder& encoder_for(const Context& context);

    // Stream::replay calls these under its lock, and passes them its own TrackingState.

    VkCommandBuffer commands() const { return encoder_->commands(); }
    /// Returns whether a replay would touch memory that is shared with another library.
    bool touches_shared_memory(const TrackingState& stream) const;
    /// Marks the graph and its resources as used by the batch `ticket`, and counts its commands.
    void note_replay(TrackingState& stream, Ticket ticket);

    /// While a Pause exists, this thread's commands go to the stream even if it is recording a
    /// graph. Commands that initialize a new resource use this, since they must run only once.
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
    /// This keeps the recording alive while it is active, in case another thread drops its Graph.
    std::shared_ptr<TrackedResource> self_;
    TrackingState tracking_;
    std::unique_ptr<Encoder> encoder_;
};

}  // namespace pumice::vulkan
