#pragma once

// Ctrl-C ends the program at once, except while it has something to clean up.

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
};

/// Throws Interrupted if a request to stop came while a CleanStop lived.
void check_interrupt();

}  // namespace pumice::cli
