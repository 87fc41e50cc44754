#pragma once

#include <cstdint>
#include <span>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// Whether a valid module asks for the length of a run-time array.
bool asks_array_length(std::span<const std::uint32_t> code);

/// The program, made to ask for a length in each buffer of an array of them, and to choose among
/// the answers. lavapipe gives all of a subgroup the length in its first thread's buffer.
Program with_lengths_by_element(Program program);

}  // namespace pumice::spirv
