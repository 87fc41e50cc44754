#include "pumice/window.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "image/textures.hpp"
#include "image/viewer/display.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/kernel.hpp"
#include "runtime/recording.hpp"
#include "support/embedded.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

/// Every device has textures this large, and few displays are larger.
constexpr std::uint64_t max_shown_side = 4096;
/// A smaller picture is enlarged by a whole factor.
constexpr std::int64_t least_window_side = 256;
constexpr double interrupt_interval = 0.05;

}  // namespace

struct Window::State {
    std::string title;
    bool closed = false;
    std::optional<runtime::Display> screen;
    /// Holds the picture.
    std::optional<Kernel> fit;

    void redraw() {
        const runtime::Pair size = screen->size();
        if (size.x == 0 || size.y == 0) return;
        const Texture frame = runtime::PixelForm::named("rgba8unorm").texture(size, fit->device());
        fit->run({frame.size()[0], frame.size()[1]}, {{"frame", frame}});
        screen->present(frame);
    }

    void show(const Texture& picture) {
        if (closed) return;
        runtime::forbid_recording("show a picture");
        if (!screen) {
            fit.emplace(Shader(embedded("image/view.wgsl")),
                        KernelOptions{.device = picture.device()});
            const auto [width, height] = image::extent_of(picture);
            const std::int64_t zoom =
                std::max<std::int64_t>(least_window_side / std::max(width, height), 1);
            screen.emplace(picture.device(), runtime::Pair{width * zoom, height * zoom}, title);
        }
        fit->set("picture", picture);
        redraw();
    }
};

Window::Window(std::string title) : state_(std::make_shared<State>(std::move(title))) {
    runtime::Display::require_desktop();
}

void Window::show(const Texture& picture) const {
    if (!runtime::is_plain_2d(picture)) {
        throw BindingError(text::cat("Only a plain 2D texture can be shown, not ",
                                     runtime::describe(picture), "."));
    }
    // The window is to show what a saved file would hold.
    if (!runtime::samples_as_stored(picture)) {
        show(picture.read_picture(), picture.device());
        return;
    }
    const Texture copy =
        runtime::PixelForm::of(picture).texture(image::extent_of(picture), picture.device());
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
        const runtime::Display::Events events = state_->screen->poll(seconds);
        if (events.damaged) state_->redraw();
        if (events.closing) close();
    }
    return !state_->closed;
}

void Window::wait() const {
    while (state_->screen && poll(interrupt_interval)) check_interrupt();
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
