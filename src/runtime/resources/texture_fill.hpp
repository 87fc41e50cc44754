#pragma once

#include <array>
#include <cstdint>

#include "runtime/resources/texture_state.hpp"

namespace pumice::runtime {

/// Records the commands that fill every level and layer of a texture that has an image. `color`
/// holds the bits of floats or of integers, as shaders see the format.
void record_fill(const TextureState& texture, const std::array<std::uint32_t, 4>& color);

}  // namespace pumice::runtime
