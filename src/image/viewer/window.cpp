#include "pumice/window.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <thread>
#include <utility>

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
constexpr std::uint64_t min_window_side = 256;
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
    /// The width and the height of the picture, before any thinning.
    std::array<double, 2> picture_size{};

    void redraw() {
        const auto [width, height] = screen->size();
        if (width == 0 || height == 0) return;
        const Texture frame =
            Texture::empty({width, height}, {.format = "rgba8unorm", .device = fit->device()});
        fit->run({width, height}, {{"frame", frame}});
        screen->present(*runtime::state_of(frame).image);
    }

    const vulkan::WindowInput& input() const {
        require_window_thread();
        static const vulkan::WindowInput none;
        return screen ? screen->input() : none;
    }

    /// Converts a place in the window to the picture's pixels, as fit.wgsl does.
    std::array<double, 2> in_picture(std::array<double, 2> point) const {
        const vulkan::Screen::Size size = screen->size();
        if (size[0] == 0 || size[1] == 0) return {};
        const double scale = std::max(picture_size[0] / size[0], picture_size[1] / size[1]);
        for (std::size_t axis = 0; axis < 2; ++axis) {
            const double inset = std::floor((size[axis] - picture_size[axis] / scale) / 2 + 0.001);
            point[axis] = (point[axis] - inset) * scale;
        }
        return point;
    }

    /// `shape` is that of the user's picture, of which `picture` may be a thinned copy.
    void show(const Texture& picture, const Shape& shape) {
        require_window_thread();
        if (closed) return;
        vulkan::Recording::forbid("show a picture");
        if (!screen) {
            fit.emplace(Shader(embedded("image/viewer/fit.wgsl")),
                        KernelOptions{.device = picture.device()});
            const std::uint64_t width = picture.size()[0], height = picture.size()[1];
            const std::uint64_t zoom =
                std::max<std::uint64_t>(min_window_side / std::max(width, height), 1);
            const vulkan::Screen::Size size{static_cast<std::uint32_t>(width * zoom),
                                            static_cast<std::uint32_t>(height * zoom)};
            screen.emplace(picture.device().context(), size, title);
        }
        fit->set("picture", picture);
        picture_size = {static_cast<double>(shape[1]), static_cast<double>(shape[0])};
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
    const Texture copy = Texture::empty_like(picture);
    copy.copy_from(picture);
    state_->show(copy, picture.shape());
}

void Window::show(const Array& picture, const Device& device) const {
    state_->show(
        Texture(thinned(picture, max_shown_side), {.format = "rgba8unorm", .device = device}),
        picture.shape);
}

void Window::show(const Buffer& picture) const {
    vulkan::Recording::forbid("show a picture");
    const Array form = thinned(runtime::form_of(picture), max_shown_side);
    const Buffer shown = runtime::strided_view_of(
        picture, {form.shape, form.strides, runtime::description_of(picture).view.offset});
    state_->show(Texture(shown, {.format = "rgba8unorm", .device = picture.device()}),
                 picture.shape());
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

Size Window::size() const {
    require_window_thread();
    const auto [width, height] = state_->screen ? state_->screen->size() : vulkan::Screen::Size{};
    return {width, height};
}

Mouse Window::mouse() const {
    const vulkan::WindowInput& input = state_->input();
    const auto [x, y] = input.pointer ? state_->in_picture(*input.pointer) : std::array{0.0, 0.0};
    const auto [left, right, middle] = input.buttons;
    Mouse mouse{x, y, left, right, middle, input.wheel};
    if (input.click) mouse.click = state_->in_picture(*input.click);
    if (input.release) mouse.release = state_->in_picture(*input.release);
    return mouse;
}

std::vector<std::string> Window::held_keys() const { return state_->input().held_keys; }
std::vector<std::string> Window::pressed_keys() const { return state_->input().pressed_keys; }

void Texture::show() const {
    const Window window;
    window.show(*this);
    window.wait();
}

}  // namespace pumice
