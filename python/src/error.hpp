#pragma once

namespace pumice::python {

/// Sets the Python error for the exception in flight, as nanobind does for its own functions. Call
/// it in a `catch` block of a function that Python calls directly.
void raise_current_exception();

}  // namespace pumice::python
