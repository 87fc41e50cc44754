#pragma once

namespace pumice::vulkan {

/// Makes `exit`, if this thread calls it, wait for CPU drivers before their statics are destroyed.
/// Call it when submitting work. process.cpp defines it, beside the other handlers for exit.
void watch_exit_from_this_thread();

}  // namespace pumice::vulkan
