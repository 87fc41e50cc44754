#pragma once

// Controls where the output of a shader's printf goes. See docs/debugging.md.

#include <functional>
#include <string_view>

#include "pumice/export.hpp"

namespace pumice {

/// A PrintHandler receives one message, as UTF-8 and without a final newline.
using PrintHandler = std::function<void(std::string_view message)>;

/// Sends the messages of every device to `handler`, or to standard output if it is empty, and
/// returns the previous handler. The handler is called at the end of a wait, on a waiting thread,
/// by one thread at a time and under no lock, so it may use pumice. An exception that it throws
/// comes out of that wait, and the remaining messages follow at the next wait.
PUMICE_API PrintHandler set_print_handler(PrintHandler handler);

/// Waits for the kernels that print or are checked, and delivers their messages. A bounds fault
/// goes to standard error. If another thread is in the handler, that thread delivers the messages,
/// and this call waits for it unless `with_other_threads` is false.
///
/// Messages are also delivered at the end of the program, when the objects that a handler uses may
/// be gone, so call this before destroying them.
PUMICE_API void finish_printing(bool with_other_threads = true);

}  // namespace pumice
