#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "layout/pixels/formats.hpp"
#include "pumice/kernel.hpp"
#include "pumice/player.hpp"

namespace pumice::play {

/// A Painter runs a compute or a fragment shader once for each pixel of a texture. It hides the
/// difference between the two from the rest of the Player.
class Painter {
public:
    /// Chooses the entry point. Throws a BindingError if there is none to play, or several.
    Painter(const Shader& shader, const PlayerOptions& options);

    const Shader& shader() const { return shader_; }
    const std::vector<Parameter>& parameters() const { return parameters_; }
    bool is_shadertoy() const;

    /// Finds the texture that a compute shader paints: the one called `name`, if that is not empty,
    /// or else one of the parameters that are not `bound`. Call it before the functions below.
    void choose_target(const std::string& name, const std::vector<bool>& bound);
    /// Returns the index of that texture's parameter. A fragment shader has none.
    std::optional<std::size_t> target() const { return target_; }
    /// Returns the format that keeps all the precision of what the shader paints.
    const layout::Format& format() const { return *format_; }
    /// Returns whether the frames' alpha is not to be shown.
    bool is_opaque() const { return is_shadertoy() || gives_rgb_; }

    void paint(const Texture& target, Record bindings) const;

private:
    Shader shader_;
    EntryPoint entry_;
    Record constants_;
    /// A fragment shader has no Kernel.
    std::optional<Kernel> kernel_;
    std::vector<Parameter> parameters_;
    std::optional<std::size_t> target_;
    const layout::Format* format_ = nullptr;
    bool gives_rgb_ = false;
};

/// Returns whether a parameter is a 2D texture with no layers and one sample for each pixel.
bool is_picture(const Parameter& parameter);
/// Returns the format that a storage texture declares, or else RGBA of 32-bit numbers.
const layout::Format& storage_format_of(const Parameter& parameter);

}  // namespace pumice::play
