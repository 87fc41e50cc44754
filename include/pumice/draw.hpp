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
    /// The number of vertices; every three make a triangle. There is no vertex buffer: the shader
    /// works from the vertex index.
    std::uint32_t vertices = 6;
    /// Values to bind, as for Kernel::set. A sampler that is left out filters linearly and clamps.
    Record bind{};
    /// The names of the entry points. One is needed only if its stage has several entry points.
    std::string vertex_entry{}, fragment_entry{};
    /// The shader that holds the vertex stage, if that has a file of its own, as in GLSL.
    std::optional<Shader> vertex_shader{};
    /// Specialization or `override` constants, by name.
    Record constants{};
    /// Whether the target is first cleared to transparent black.
    bool clear = true;
};

/// Draws one vertex and fragment pass into a 2D texture, with no blending or depth test. Clip space
/// follows the vertex stage's language: y points up in WGSL, Slang and HLSL, and down in GLSL and
/// SPIR-V. With no vertex stage the whole target is covered, and location 0 of the fragment stage
/// gets coordinates that run from (0, 0) at the top left to (1, 1).
PUMICE_API void draw(const Shader& shader, const Texture& target, const DrawOptions& options = {});

}  // namespace pumice
