#pragma once

// What std::thread cannot tell or do.

#include <cstddef>
#include <functional>

namespace pumice::platform {

/// The number of processors that this process is allowed to run on; at least 1.
unsigned usable_processors();

/// Whether the caller is the thread that the process started with.
bool is_main_thread();

/// Runs `work` on a new thread whose stack has this size, and waits for it. `work` must not throw.
/// A thread that cannot be started is a std::system_error.
void run_with_stack(std::size_t bytes, const std::function<void()>& work);

}  // namespace pumice::platform
