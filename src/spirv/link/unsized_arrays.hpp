#pragma once

// An array of descriptors that is declared without a length gets `unsized_array_length` elements,
// or fewer where the device's limits leave no room for so many.

#include <cstdint>
#include <string_view>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// The most descriptors of each class that one stage may use.
struct DescriptorLimits {
    std::uint32_t uniform_buffers = UINT32_MAX;
    std::uint32_t storage_buffers = UINT32_MAX;
    std::uint32_t samplers = UINT32_MAX;
    std::uint32_t sampled_textures = UINT32_MAX;
    std::uint32_t storage_textures = UINT32_MAX;
};

/// Returns the length, from 1 to `unsized_array_length`, at which a program's unsized arrays fit
/// the limits.
std::uint32_t fitting_array_length(const Program& program, const DescriptorLimits& limits);

/// Cuts the unsized arrays that a program uses to `length` elements, in its code and parameters.
Program with_array_length(Program program, std::uint32_t length, std::string_view shader);

}  // namespace pumice::spirv
