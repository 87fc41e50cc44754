#include "pumice/window.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "layout/pixels.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/kernel.hpp"
#include "runtime/texture_state.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "vulkan/screen.hpp"

namespace pumice {
namespace {

/// Every device has textures this large, and few displays are larger.
constexpr std::uint64_t max_shown_side = 4096;
/// A smaller picture is enlarged by a whole factor.
constexpr std::uint64_t least_window_side = 256;
constexpr double interrupt_interval = 0.05;

}  // namespace

struct Window::State {
    std::string title;
    bool closed = false;
    std::optional<vulkan::Screen> screen;
    /// Holds the picture.
    std::optional<Kernel> fit;

    void redraw() {
        const auto [width, height] = screen->size();
        if (width == 0 || height == 0) return;
        const Texture frame = Texture::empty({width, height}, {.device = fit->device()});
        fit->run({width, height}, {{"frame", frame}});
        screen->present(*runtime::state_of(frame).image);
    }

    void show(const Texture& picture) {
        if (closed) return;
        vulkan::Recording::forbid("show a picture");
        if (!screen) {
            fit.emplace(Shader(embedded("image/view.wgsl")),
                        KernelOptions{.device = picture.device()});
            const Size size = picture.size();
            const std::uint64_t zoom =
                std::max<std::uint64_t>(least_window_side / std::max(size[0], size[1]), 1);
            screen.emplace(picture.device().context(),
                           vulkan::Screen::Size{static_cast<std::uint32_t>(size[0] * zoom),
                                                static_cast<std::uint32_t>(size[1] * zoom)},
                           title);
        }
        fit->set("picture", picture);
        redraw();
    }
};

Window::Window(std::string title) : state_(std::make_shared<State>(std::move(title))) {
    vulkan::Screen::connect();
}

void Window::show(const Texture& picture) const {
    const runtime::TextureState& state = runtime::state_of(picture);
    if (state.dimension != Dimension::d2 || state.arrayed || picture.samples() > 1) {
        throw BindingError(
            text::cat("Only a plain 2D texture can be shown, not ", state.describe(), "."));
    }
    // A shader would see other values in these than a saved file holds.
    const layout::Format& format = *state.format;
    if (format.integer() || format.srgb() || format.depth() ||
        (format.channels < 3 && !state.grey)) {
        show(picture.read(), picture.device());
        return;
    }
    const Texture copy = runtime::texture_like({.shape = {picture.size()[1], picture.size()[0], 1}},
                                               {.format = std::string(format.name),
                                                .dimension = Dimension::d2,
                                                .device = picture.device()},
                                               state.grey);
    copy.copy_from(picture);
    state_->show(copy);
}

void Window::show(const Array& picture, const Device& device) const {
    state_->show(
        Texture(thinned(picture, max_shown_side), {.format = "rgba8unorm", .device = device}));
}

bool Window::is_open() const { return state_->screen.has_value(); }

bool Window::poll(double seconds) const {
    if (state_->screen) {
        if (state_->screen->poll(seconds)) state_->redraw();
        if (state_->screen->closing()) close();
    }
    return !state_->closed;
}

void Window::wait() const {
    while (state_->screen && poll(interrupt_interval)) vulkan::check_interrupt();
}

void Window::close() const {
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
