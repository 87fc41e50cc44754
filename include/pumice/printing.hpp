#pragma once

// Where a shader's printf goes. See docs/debugging.md.

#include <functional>
#include <string_view>

#include "pumice/export.hpp"

namespace pumice {

/// Takes one message, as UTF-8 and without a final line end.
using PrintHandler = std::function<void(std::string_view message)>;

/// Sends the messages of every device to `handler`, or to standard output if it is empty, and
/// gives the one before. It is called at the end of a wait, on a thread that waits, by one thread
/// at a time and under no lock, so it may use pumice. What it throws comes out of that wait, and
/// the remaining messages follow at the next.
PUMICE_API PrintHandler set_print_handler(PrintHandler handler);

/// Waits for the kernels that print or are checked, and passes on their messages. A fault goes to
/// standard error. If another thread is in the handler, that one passes them on, and is waited for
/// unless `with_other_threads` is false. Messages also come at the end of the program, when a
/// handler's own objects may be gone: so call this before destroying them.
PUMICE_API void finish_printing(bool with_other_threads = true);

}  // namespace pumice
