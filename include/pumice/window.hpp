#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pumice/export.hpp"
#include "pumice/texture.hpp"

namespace pumice {

/// A Mouse is the state of the pointer, its buttons and its wheel at one poll of a Window.
struct Mouse {
    /// The position in the picture's pixels, from its top left corner. It may lie outside the
    /// picture, and is (0, 0) until the pointer has been over the window.
    double x = 0, y = 0;
    /// Whether each button is down.
    bool left = false, right = false, middle = false;
    /// The steps that the wheel has turned away from the user since the poll before.
    double wheel = 0;
    /// Where the left button went down, and where it came up, if it did since the poll before.
    std::optional<std::array<double, 2>> click{}, release{};
};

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

    /// Returns the width and the height in pixels, which are 0 unless it is open and on view.
    Size size() const;
    /// Returns the mouse as of the last `poll`.
    Mouse mouse() const;
    /// Returns the names of the keys that were down at the last `poll`, sorted. A key is named for
    /// what its place holds on a US keyboard: "a", "1", "/", "space", "left", "shift", "f1".
    std::vector<std::string> held_keys() const;
    /// Returns the keys that went down between the last `poll` and the one before, in that order.
    std::vector<std::string> pressed_keys() const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace pumice
