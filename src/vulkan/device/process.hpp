#pragma once

// Guards against calling a driver that has stopped working.
//
// A Vulkan driver cannot be used in a forked child, which lacks the driver's threads, nor once its
// static destructors have run at exit. In both states, calls into pumice throw, and destructors
// leak their Vulkan objects for the operating system to reclaim.

#include <atomic>
#include <cstdint>

namespace pumice::vulkan {

enum class ProcessState : std::uint8_t { running, forked, exiting };
extern std::atomic<ProcessState> process_state;

/// Returns false in a forked child and during exit. Destructors test this before they call Vulkan.
inline bool may_call_vulkan() {
    return process_state.load(std::memory_order_relaxed) == ProcessState::running;
}

/// Throws the DeviceError that explains why Vulkan cannot be called.
[[noreturn]] void refuse_vulkan();

/// Throws a DeviceError unless `may_call_vulkan`.
inline void require_vulkan() {
    if (!may_call_vulkan()) refuse_vulkan();
}

/// Installs the handlers for fork and exit. Call it after the driver is loaded, so that the exit
/// handler runs before the driver's own. `validates` says whether the validation layer is loaded.
void watch_process(bool validates);

}  // namespace pumice::vulkan
