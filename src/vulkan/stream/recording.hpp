#pragma once

#include <memory>
#include <string_view>

#include "vulkan/stream/encoder.hpp"

namespace pumice::vulkan {

/// A graph's command buffer, and the resources that it names. It starts and ends with a full
/// barrier, so a replay needs to know nothing of the work around it.
class Recording : public Tracked {
public:
    explicit Recording(std::shared_ptr<Context> context);
    ~Recording() override;

    /// Sends this thread's commands here.
    void begin();
    /// Called on the same thread, sends them to the stream again. A recording that is not
    /// `complete` is never replayed.
    void end(bool complete);

    /// The recording that this thread's commands go to, if any.
    static Recording* active();
    /// An Error if there is one: "Cannot <action> while a graph is being recorded".
    static void forbid(std::string_view action);

    /// An Error if `context` is not the graph's.
    Encoder& encoder_for(const Context& context);

    /// While one exists, this thread's commands run instead of being recorded. Making a resource
    /// is no part of a graph.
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
    friend class Stream;

    /// Set while a thread records here, so that it can outlive its Graph.
    std::shared_ptr<Tracked> self_;
    Sequence sequence_;
    std::unique_ptr<Encoder> encoder_;
};

}  // namespace pumice::vulkan
