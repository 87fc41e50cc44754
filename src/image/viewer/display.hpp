#pragma once

#include <memory>
#include <string>

#include "pumice/texture.hpp"
#include "runtime/resources/pictures.hpp"

namespace pumice::runtime {

/// An open window of the desktop, in which a device presents frames.
class Display {
public:
    /// An Error, which says why, if no window can be opened.
    static void require_desktop();

    /// Smaller than `size`, in proportion, if the desktop is.
    Display(const Device& device, Pair size, const std::string& title);

    /// In pixels, as of the last `poll`. It is zero while the window is minimized.
    Pair size() const;
    /// Shows a whole 2D texture of that size.
    void present(const Texture& frame) const;

    struct Events {
        /// The frame must be presented again.
        bool damaged = false;
        /// The user has asked to close the window.
        bool closing = false;
    };
    /// Handles events, waiting this long at most for one.
    Events poll(double seconds) const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace pumice::runtime
