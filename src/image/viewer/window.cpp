#include "pumice/window.hpp"

#include <algorithm>
#include <optional>
#include <thread>
#include <utility>

#include "image/textures.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/kernel.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/resources/texture_buffers.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/embedded.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"
#include "vulkan/present/screen.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice {
namespace {

/// Larger arrays are thinned to this size. Every device has such textures, and few displays are
/// larger.
constexpr std::uint64_t max_shown_side = 4096;
/// A picture smaller than this is enlarged by a whole factor.
constexpr std::int64_t min_window_side = 256;
constexpr double seconds_between_interrupt_checks = 0.05;

/// Whether sampling the texture gives the same colours as reading it to the host.
bool samples_as_stored(const runtime::TextureState& texture) {
    const layout::Format& format = *texture.format;
    return !format.integer() && !format.srgb() && !format.depth() &&
           (format.channels >= 3 || texture.grey);
}

/// Throws unless the caller is the thread that first used a window. GLFW is not thread-safe.
void require_window_thread() {
    static const std::thread::id owner = std::this_thread::get_id();
    if (std::this_thread::get_id() != owner) {
        throw Error(
            "Cannot use a window on this thread. Use all windows on the thread that made the first "
            "one.");
    }
}

}  // namespace

struct Window::State {
    std::string title;
    bool closed = false;
    /// The desktop window, which opens when the first picture is shown.
    std::optional<vulkan::Screen> screen;
    /// The kernel that scales the picture to the window. Its bindings keep the picture alive.
    std::optional<Kernel> fit;

    void redraw() {
        const auto [width, height] = screen->size();
        if (width == 0 || height == 0) return;
        const Texture frame =
            Texture::empty({width, height}, {.format = "rgba8unorm", .device = fit->device()});
        fit->run({width, height}, {{"frame", frame}});
        screen->present(*runtime::state_of(frame).image);
    }

    void show(const Texture& picture) {
        require_window_thread();
        if (closed) return;
        vulkan::Recording::forbid("show a picture");
        if (!screen) {
            fit.emplace(Shader(embedded("image/viewer/fit.wgsl")),
                        KernelOptions{.device = picture.device()});
            const auto [width, height] = image::extent_of(picture);
            const std::int64_t zoom =
                std::max<std::int64_t>(min_window_side / std::max(width, height), 1);
            const vulkan::Screen::Size size{static_cast<std::uint32_t>(width * zoom),
                                            static_cast<std::uint32_t>(height * zoom)};
            screen.emplace(picture.device().context(), size, title);
        }
        fit->set("picture", picture);
        redraw();
    }
};

Window::Window(std::string title) : state_(std::make_shared<State>(std::move(title))) {
    require_window_thread();
    vulkan::Screen::connect();
}

void Window::show(const Texture& picture) const {
    const runtime::TextureState& source = runtime::state_of(picture);
    if (!source.is_plain_2d()) {
        throw BindingError(
            text::cat("Only a plain 2D texture can be shown, not ", source.describe(), "."));
    }
    // The window shows what a saved file would hold, so other textures go through the host.
    if (!samples_as_stored(source)) {
        show(picture.read_picture(), picture.device());
        return;
    }
    const Texture copy = image::empty_texture(image::extent_of(picture), *source.format,
                                              source.grey, picture.device());
    copy.copy_from(picture);
    state_->show(copy);
}

void Window::show(const Array& picture, const Device& device) const {
    state_->show(
        Texture(thinned(picture, max_shown_side), {.format = "rgba8unorm", .device = device}));
}

void Window::show(const Buffer& picture) const {
    vulkan::Recording::forbid("show a picture");
    const Array form = thinned(runtime::form_of(picture), max_shown_side);
    const Buffer shown = runtime::strided_view_of(
        picture, {form.shape, form.strides, runtime::description_of(picture).view.offset});
    state_->show(Texture(shown, {.format = "rgba8unorm", .device = picture.device()}));
}

bool Window::is_open() const { return state_->screen.has_value(); }

bool Window::poll(double seconds) const {
    require_window_thread();
    if (state_->screen) {
        const bool damaged = state_->screen->poll(seconds);
        if (damaged) state_->redraw();
        if (state_->screen->closing()) close();
    }
    return !state_->closed;
}

void Window::wait() const {
    while (state_->screen && poll(seconds_between_interrupt_checks)) check_interrupt();
}

void Window::close() const {
    require_window_thread();
    state_->closed = true;
    state_->screen.reset();
    state_->fit.reset();
}

void Texture::show() const {
    const Window window;
    window.show(*this);
    window.wait();
}

}  // namespace pumice
