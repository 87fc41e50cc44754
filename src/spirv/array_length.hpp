#pragma once

#include <cstdint>
#include <span>

namespace pumice::spirv {

/// Whether a valid module asks for the length of a run-time array.
bool asks_array_length(std::span<const std::uint32_t> code);

}  // namespace pumice::spirv
