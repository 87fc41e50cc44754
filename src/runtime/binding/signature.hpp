#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/binding/names.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// How a program's parameters map to descriptors and push constants.
struct Signature {
    /// Of `program`, only `code`, `parameters`, `slots` and the use of pointers matter.
    Signature(std::string shader, const spirv::Program& program);

    /// The program's, but blocks that alias each other have the uses of them all.
    std::vector<Parameter> parameters;
    Names names;
    std::vector<vulkan::DescriptorSlot> slots;
    /// For each descriptor, the parameters that can give it: several if blocks alias, and none for
    /// a gap in an array.
    std::vector<std::vector<std::size_t>> descriptors;
    /// For each parameter, its descriptor.
    std::vector<std::optional<std::size_t>> descriptor_of;
    std::optional<std::size_t> push_constants;
    std::uint64_t push_constant_size = 0;
    vulkan::PointerUse pointers;
    /// Whether the code asks for the length of any run-time array.
    bool asks_lengths = false;
};

/// The bytes of a block without its run-time array, and with its presets.
std::uint64_t block_size(const Parameter& parameter);

}  // namespace pumice::runtime
