#pragma once

// Ctrl-C ends the program at once, except while it has something to clean up.

#include <csignal>

namespace pumice::cli {

/// Not a std::exception, so that nothing but `main` catches it.
struct Interrupted {};

/// While one lives, Ctrl-C or SIGTERM makes device waits and `check_interrupt` throw Interrupted,
/// so that temporary files are removed on the way out. A second Ctrl-C ends the program at once.
class CleanStop {
public:
    CleanStop();
    ~CleanStop();
    CleanStop(const CleanStop&) = delete;
    CleanStop& operator=(const CleanStop&) = delete;

private:
    struct sigaction on_interrupt_{};
    struct sigaction on_terminate_{};
};

void check_interrupt();
/// Dies of the signal that was caught, which is how a shell knows to stop its script too.
[[noreturn]] void stop_as_interrupted();

}  // namespace pumice::cli
