#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pumice/export.hpp"
#include "pumice/shader.hpp"
#include "pumice/texture.hpp"
#include "pumice/value.hpp"

namespace pumice {

struct DrawOptions {
    /// Three make a triangle. There is no vertex buffer: the shader works from the vertex's index.
    std::uint32_t vertices = 6;
    /// As for Kernel::set. A sampler that is left out is linear and clamps.
    Record bind{};
    /// Needed only if there are several entry points of that stage.
    std::string vertex_entry{}, fragment_entry{};
    /// For a vertex stage that has a file of its own, as in GLSL.
    std::optional<Shader> vertex_shader{};
    Record constants{};
    /// Whether the target first becomes transparent black.
    bool clear = true;
};

/// One vertex and fragment pass into a 2D texture, with no blending or depth test. Clip space is
/// that of the vertex stage's language: y points up in WGSL, Slang and HLSL, and down in GLSL and
/// SPIR-V. With no vertex stage the whole target is covered, and location 0 of the fragment stage
/// gets coordinates that run from (0, 0) at the top left to (1, 1).
PUMICE_API void draw(const Shader& shader, const Texture& target, const DrawOptions& options = {});

}  // namespace pumice
