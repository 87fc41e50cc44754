#pragma once

// Ctrl-C ends the program at once, except while it has something to clean up.

namespace pumice::cli {

/// Interrupted is thrown after Ctrl-C or SIGTERM. It is not a std::exception, so that only `main`
/// catches it.
struct Interrupted {};

/// An InterruptGuard turns Ctrl-C and SIGTERM into an exception for as long as it lives: device
/// waits and `check_interrupt` throw Interrupted, so that unwinding removes temporary files. A
/// second Ctrl-C ends the program at once.
class InterruptGuard {
public:
    InterruptGuard();
    ~InterruptGuard();
    InterruptGuard(const InterruptGuard&) = delete;
    InterruptGuard& operator=(const InterruptGuard&) = delete;
};

/// Throws Interrupted if Ctrl-C or SIGTERM arrived during the life of an InterruptGuard.
void check_interrupt();

}  // namespace pumice::cli
