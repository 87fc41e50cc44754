#pragma once

#include <cstdint>
#include <string>

#include "pumice/device.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// The host's side of `spirv::with_loop_check` for one pipeline. If the driver cuts one of its
/// loops short, or one outruns its [MaxIters], the next wait on the device throws a LimitError.
class LoopCheck {
public:
    /// Returns whether the program has overrun flags, or loops that the driver may cut short.
    static bool is_needed(const spirv::Program& program, const DeviceInfo& device);

    /// `shader` is the name for the error message.
    LoopCheck(Device device, const std::string& shader);

    /// Returns the program with the check, and with one more parameter, which `add_to` supplies.
    spirv::Program instrument(spirv::Program program) const;
    /// Appends the device's report buffer to the arguments of a dispatch or a draw.
    void add_to(vulkan::Arguments& arguments, vulkan::StageGroup stages) const;

private:
    Device device_;
    /// The tag that reports a loop which the driver has cut short, or 0 if it cuts none.
    std::uint32_t tag_;
};

}  // namespace pumice::runtime
