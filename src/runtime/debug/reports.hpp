#pragma once

// The host's side of printf and checked mode, which are together called reports.
//
// spirv/passes/probes instruments a shader so that it appends each message or out-of-bounds access
// to a buffer. A Reporter adds those buffers to each dispatch of one instrumented pipeline. After
// every wait, the device's ReportCollector reads them, prints the messages and throws the fault.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/shader.hpp"
#include "runtime/binding/signature.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// The range of global invocation ids whose printf output and bounds faults are reported.
struct ReportScope {
    using Id = std::array<std::uint32_t, 3>;
    static constexpr Id highest{UINT32_MAX, UINT32_MAX, UINT32_MAX};

    /// The inclusive bounds of the range on each axis.
    Id first{}, last = highest;
    /// The last invocation that the caller asked for. Those beyond it only fill up a workgroup. A
    /// ThreadLimit stops them, and without one the message for a fault says that they are surplus.
    Id last_requested = highest;
    /// An id from `Reporter::next_dispatch_id` that makes the parts of a split grid count as one
    /// dispatch. With 0, each dispatch gets a new id.
    std::uint32_t dispatch_id = 0;
};

class ReportCollector;
struct ReportDecoder;

/// A Reporter adds the device's buffers for printf and bounds faults, which a ReportCollector owns,
/// to each dispatch of one instrumented pipeline.
class Reporter {
public:
    /// `signature` must be that of the program before it was instrumented.
    Reporter(const Device& device, const Shader& shader, spirv::ProbeTables probes,
             const Signature& signature);

    /// Returns a nonzero id that differs from those of the device's other recent dispatches.
    std::uint32_t next_dispatch_id() const;

    /// Appends the settings and the report buffers for one dispatch to `arguments`. Returns the
    /// uniform buffer with the settings, which must live until the dispatch is recorded.
    vulkan::MemoryPtr add_to(vulkan::Arguments& arguments, const ReportScope& scope) const;

private:
    ReportCollector* collector_;
    std::shared_ptr<ReportDecoder> decoder_;
    /// The indices of the descriptors whose ranges the bounds checks need to know.
    std::vector<std::size_t> sized_descriptors_;
};

}  // namespace pumice::runtime
