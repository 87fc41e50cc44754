#pragma once

#include <cstdint>
#include <string>

#include "pumice/device.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// The host's side of `spirv::with_loop_check` for one pipeline. If the driver cuts one of that
/// pipeline's loops short, the next wait on the device throws a LimitError.
class LoopCheck {
public:
    /// Returns whether the program has loops, and the device's driver may cut them short.
    static bool is_needed(const spirv::Program& program, const DeviceInfo& device);

    /// `shader` is the name for the error message.
    LoopCheck(Device device, std::string shader);

    /// Returns the program with the check, and with one more parameter, which `add_to` supplies.
    spirv::Program instrument(spirv::Program program) const;
    /// Appends the device's report buffer to the arguments of a dispatch or a draw.
    void add_to(vulkan::Arguments& arguments, vulkan::StageGroup stages) const;

private:
    Device device_;
    std::string shader_;
    /// A hash of the name. A counter would make the code differ between runs, and so miss caches.
    std::uint32_t tag_;
};

}  // namespace pumice::runtime
