#pragma once

// The host's side of printf and checked mode. See spirv/passes/probes/probes.hpp for the shader's.

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/shader.hpp"
#include "runtime/binding/signature.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// By global id.
struct ReportScope {
    using Id = std::array<std::uint32_t, 3>;
    static constexpr Id highest{UINT32_MAX, UINT32_MAX, UINT32_MAX};

    /// Only these invocations report.
    Id first{}, last = highest;
    /// Those beyond it run only because workgroups are whole.
    Id last_wanted = highest;
    /// From `Reporter::new_dispatch`, for parts that count as one dispatch. Otherwise 0.
    std::uint32_t dispatch = 0;
};

class ReportDesk;
struct ReportKey;

/// Has the reports of one pipeline read at the waits on its device.
class Reporter {
public:
    /// `signature` is that of the program without its probes.
    Reporter(const Device& device, const Shader& shader, spirv::Probes probes,
             const Signature& signature);

    std::uint32_t new_dispatch() const;

    struct Completed {
        vulkan::Arguments arguments;
        vulkan::MemoryPtr settings;
    };
    /// Adds what the probes need for one dispatch.
    Completed complete(vulkan::Arguments arguments, const ReportScope& scope) const;

private:
    ReportDesk* desk_;
    std::shared_ptr<ReportKey> key_;
    /// The descriptors whose sizes the probes are told.
    std::vector<std::size_t> measured_;
};

}  // namespace pumice::runtime
