#pragma once

// Lets a front end abandon a long wait, as Python and the command do on Ctrl-C.

namespace pumice {

/// Runs the function that `set_interrupt_check` was given, which throws to abandon the caller's
/// work. Long loops and waits call this, with no device lock held. It does nothing if this thread
/// ran the function less than 50 ms ago, so a fast loop may call it at every turn.
void check_interrupt();

}  // namespace pumice
