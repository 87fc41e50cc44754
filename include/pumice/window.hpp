#pragma once

#include <memory>
#include <string>

#include "pumice/export.hpp"
#include "pumice/texture.hpp"

namespace pumice {

/// A window that shows a picture, scaled to fit, with a checkerboard behind what is transparent.
/// The user closes it, also with Escape or Q. Use all windows on one thread.
class PUMICE_API Window {
public:
    /// An Error if there is no display. The window opens at the first `show`, in the picture's
    /// size.
    explicit Window(std::string title = "pumice");

    /// Shows a 2D texture as it is now. All pictures of one window are on one device.
    void show(const Texture& picture) const;
    /// Shows an array of (height, width[, channels]) of any size, thinned if it is very large.
    void show(const Array& picture, const Device& device = {}) const;
    /// Whether it has shown a picture, and has not been closed since.
    bool is_open() const;
    /// Keeps the window alive, waiting this long at most for events. False once it is closed.
    bool poll(double seconds = 0) const;
    /// Returns when the user closes it.
    void wait() const;
    void close() const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace pumice
