#pragma once

// The uniforms that a Player fills, such as `time` and `iMouse`. They are found by name in any
// block, and take any type that has a fitting count of numbers.

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pumice/interface.hpp"
#include "pumice/texture.hpp"
#include "pumice/window.hpp"

namespace pumice::play {

/// A Moment is all that differs from one frame to the next.
struct Moment {
    std::uint64_t frame = 0;
    /// The seconds since the first frame, and since the last.
    double time = 0, time_delta = 0;
    /// The date and the time of day of the first frame.
    std::chrono::system_clock::time_point start;
    Mouse mouse;
    /// Where the left button last went down, and where the pointer last was while it was down.
    std::optional<std::array<double, 2>> last_click, last_drag;

    /// Takes the mouse's new state. A click is remembered until `mouse.click` is reset.
    void move_mouse(const Mouse& now);
};

/// A Canvas describes the picture that a shader paints.
struct Canvas {
    Size size;
    /// Whether y counts from the bottom.
    bool y_up = false;
    /// The sizes of the textures named iChannel0 to iChannel3, or nothing where there is none.
    std::array<Size, 4> channel_sizes{};
};

/// A Uniform is a place in one of a shader's blocks that a Player fills.
struct Uniform {
    std::size_t parameter = 0;
    /// The name that binds it.
    std::string path;
    TypePtr type;
    /// The name of what it receives, such as "time".
    std::string meaning;
};

std::vector<Uniform> find_uniforms(std::span<const Parameter> parameters);

/// Returns the values of the uniforms for one frame.
Record values_of(std::span<const Uniform> uniforms, const Canvas& canvas, const Moment& moment);

}  // namespace pumice::play
