#pragma once

// A Player runs a compute or fragment shader frame after frame:
//
//     Player player(Shader::load("waves.glsl"), {.size = {640, 360}, .fps = 25});
//     player.save("waves.gif", 100);
//
// It binds what the caller leaves unbound. Uniforms named `time`, `frame`, `resolution` and
// `mouse`, or as Shadertoy names them, are filled. A 2D texture that the shader only reads holds
// the last frame. Buffers and other textures that it writes start as zeros, and last from frame to
// frame.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "pumice/export.hpp"
#include "pumice/shader.hpp"
#include "pumice/texture.hpp"
#include "pumice/value.hpp"
#include "pumice/window.hpp"

namespace pumice {

struct PlayerOptions {
    /// The width and the height. If not given, they are 800 and 450, and `play` follows its window.
    Size size{};
    /// The frames in a second.
    double fps = 60;
    /// Values to bind, as for Player::set.
    Record bind{};
    /// The name of the compute or fragment entry point. It is needed only if there are several.
    std::string entry{};
    /// Specialization or `override` constants, by name.
    Record constants{};
    /// The texture that a compute shader paints. It is needed only if the shader writes several.
    std::string target{};
    /// Puts the origin of pixels, textures and the mouse at the bottom left, as OpenGL does. A
    /// Shadertoy shader always has it there.
    bool y_up = false;
    Device device{};
    /// Runs a compute shader in checked mode, as for a Kernel.
    bool checked = false;
};

/// A Player is a handle to a shader that is being played, with its clock and its state.
class PUMICE_API Player {
public:
    explicit Player(const Shader& shader, const PlayerOptions& options = {});

    /// Binds values for the frames to come, by the names that Kernel::set takes. Host data is
    /// copied, and is only an initial value where the shader writes; bind a Buffer to see what it
    /// becomes. A Sampler for a combined texture says how that is sampled.
    void set(const Record& bindings) const;
    /// Sets the mouse for the frames to come.
    void set_mouse(const Mouse& mouse) const;

    /// Renders the next frame, and returns it upright in a new Texture, without waiting for the
    /// device. The first frame has the time 0. Each later one comes `seconds` after the last, or by
    /// default 1 / fps.
    Texture step(std::optional<double> seconds = {}) const;
    /// Renders the next `frames` frames into a file: an animation, a stack of pages or one picture
    /// as `write_image` writes them, or a video, through the `ffmpeg` on the PATH.
    void save(const std::filesystem::path& path, std::uint64_t frames = 1) const;
    /// Plays in real time, until the window is closed or `seconds` have passed, and returns whether
    /// the window is still open. Space pauses, the right arrow steps, R restarts, and S saves a
    /// picture in the current folder.
    bool play(const Window& window, std::optional<double> seconds = {}) const;

    /// Goes back to before the first frame. The caller's own Buffers and Textures stay as they are.
    void restart() const;
    /// Changes the size. A shader that has state, such as the last frame, restarts.
    void resize(const Size& size) const;
    /// Goes on with another shader, and renders and returns a frame of it. The clock and the state
    /// are kept, unless the shader needs state of another form, and then it restarts. If this
    /// throws, the old shader stays.
    Texture reload(const Shader& shader) const;

    Size size() const;
    double fps() const;
    /// Returns the number of frames since the start, which is the next one's `frame`.
    std::uint64_t frame() const;
    /// Returns the `time` of the last frame.
    double time() const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace pumice
