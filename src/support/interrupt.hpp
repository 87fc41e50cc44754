#pragma once

// Lets a front end abandon a long wait, as Python and the command-line tool do on Ctrl-C.

namespace pumice {

/// Runs the function that was given to `set_interrupt_check`, which may throw to abandon the
/// caller's work. Long loops and waits call this, with no device lock held. It does nothing if this
/// thread ran the function less than 50 ms ago, so a fast loop may call it on every iteration.
void check_interrupt();

}  // namespace pumice
