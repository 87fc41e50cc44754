#pragma once

#include <functional>
#include <memory>

#include "pumice/device.hpp"
#include "pumice/export.hpp"

namespace pumice {

namespace runtime {
class GraphState;
}

/// Work that is recorded once and run many times, at the cost of one submission.
///
/// Between `begin` and `end`, the calling thread's dispatches, copies and clears on the device are
/// kept instead of run, each with the bindings it has then. A replay sees what its Buffers and
/// Textures hold at the time, so write to them to change its inputs. Making a resource happens at
/// once; anything else that moves data to or from the host cannot be recorded, and is an Error.
class PUMICE_API Graph {
public:
    explicit Graph(const Device& device = {});

    void begin() const;
    void end() const;
    /// Ends a recording and drops it.
    void cancel() const;
    void replay() const;

    /// Whether the calling thread is recording a Graph.
    static bool recording();

private:
    std::shared_ptr<runtime::GraphState> state_;
};

/// The Graph of what `body` does.
PUMICE_API Graph record(const std::function<void()>& body, const Device& device = {});

}  // namespace pumice
