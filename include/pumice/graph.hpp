#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "pumice/device.hpp"
#include "pumice/export.hpp"

namespace pumice {

namespace runtime {
class GraphState;
}

/// A Graph is work that is recorded once and run many times, for very little of the host's time.
///
/// Between `begin` and `end`, the calling thread's dispatches, copies and clears on the device are
/// recorded instead of run, each with the bindings that it has then. A replay sees what its Buffers
/// and Textures hold at the time, so write to them to change its inputs.
///
/// A Buffer or Texture that is made during the recording, and that the graph writes, starts each
/// replay as it was made: zeros are zero again, and a copy is copied again. Using it before the
/// first replay is an Error. One that the graph only reads is filled once, and is an input like any
/// other. Any other transfer to or from the host cannot be recorded, and is an Error.
class PUMICE_API Graph {
public:
    explicit Graph(const Device& device = {});

    void begin() const;
    void end() const;
    /// Ends the recording and discards it.
    void cancel() const;
    /// Runs the work this many times, in submissions that are short enough for the driver's
    /// watchdog. If the calling thread is recording, the runs become a part of that Graph, which
    /// keeps this recording even if this Graph is recorded anew or destroyed.
    void replay(std::uint64_t times = 1) const;

    /// Returns whether the calling thread is recording a Graph.
    static bool recording();

private:
    std::shared_ptr<runtime::GraphState> state_;
};

/// Calls `body`, and returns a Graph of the work that it gave to the device.
PUMICE_API Graph record(const std::function<void()>& body, const Device& device = {});

}  // namespace pumice
