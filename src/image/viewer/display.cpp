#include "image/viewer/display.hpp"

#include "runtime/resources/texture_state.hpp"
#include "vulkan/present/screen.hpp"

namespace pumice::runtime {

struct Display::State : vulkan::Screen {
    using Screen::Screen;
};

void Display::require_desktop() { vulkan::Screen::connect(); }

Display::Display(const Device& device, Pair size, const std::string& title)
    : state_(std::make_shared<State>(device.context(),
                                     vulkan::Screen::Size{static_cast<std::uint32_t>(size.x),
                                                          static_cast<std::uint32_t>(size.y)},
                                     title)) {}

Pair Display::size() const {
    const auto [width, height] = state_->size();
    return {width, height};
}

void Display::present(const Texture& frame) const { state_->present(*state_of(frame).image); }

Display::Events Display::poll(double seconds) const {
    const bool damaged = state_->poll(seconds);
    return {damaged, state_->closing()};
}

}  // namespace pumice::runtime
