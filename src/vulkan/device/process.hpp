#pragma once

// Drivers survive neither a fork nor their own static destructors, so pumice watches for both.

#include <atomic>
#include <cstdint>

namespace pumice::vulkan {

enum class ProcessState : std::uint8_t { running, forked, exiting };
extern std::atomic<ProcessState> process_state;

/// If not, destructors leave their objects to the operating system.
inline bool may_call_vulkan() {
    return process_state.load(std::memory_order_relaxed) == ProcessState::running;
}

[[noreturn]] void refuse_vulkan();

/// A DeviceError unless `may_call_vulkan`.
inline void require_vulkan() {
    if (!may_call_vulkan()) refuse_vulkan();
}

/// To be called once the driver is loaded.
void watch_process(bool validates);

}  // namespace pumice::vulkan
