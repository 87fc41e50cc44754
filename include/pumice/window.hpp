#pragma once

#include <memory>
#include <string>

#include "pumice/export.hpp"
#include "pumice/texture.hpp"

namespace pumice {

/// A Window shows a picture, scaled to fit, with a checkerboard behind its transparent parts. The
/// user can also close it with Escape or Q. Use all windows on one thread.
class PUMICE_API Window {
public:
    /// Throws an Error if there is no display. The window opens at the first `show`, with the size
    /// of the picture.
    explicit Window(std::string title = "pumice");

    /// Shows the current contents of a 2D texture. All the pictures of one window must be on one
    /// device.
    void show(const Texture& picture) const;
    /// Shows an array of (height, width[, channels]) of any size. A very large one is thinned.
    void show(const Array& picture, const Device& device = {}) const;
    /// Shows a Buffer as an array is shown, with no trip through the host.
    void show(const Buffer& picture) const;
    /// Returns whether the window has shown a picture, and has not been closed since.
    bool is_open() const;
    /// Handles the window's events, waiting at most `seconds` for them. Returns false once the
    /// window is closed.
    bool poll(double seconds = 0) const;
    /// Handles events until the user closes the window.
    void wait() const;
    void close() const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace pumice
