#pragma once

// A driver's watchdog ends a submission that runs for 2 seconds, and the stream cannot divide a
// dispatch. So an operation on much data runs in pieces, each of which is submitted by itself.

#include <cstdint>
#include <functional>

#include "pumice/device.hpp"

namespace pumice::vulkan {
class Memory;
}

namespace pumice::ops {

/// Returns how many items a memory-bound kernel may handle in one piece, if it reads and writes
/// `item_bytes` for each. The result is a positive multiple of `multiple`.
std::uint64_t items_per_piece(std::uint64_t item_bytes, std::uint64_t multiple,
                              const DeviceInfo& device);

/// Calls `dispatch(first, count)` for consecutive ranges of at most `piece` of the `total` items.
void run_in_pieces(std::uint64_t total, std::uint64_t piece, const Device& device,
                   const std::function<void(std::uint64_t, std::uint64_t)>& dispatch);

/// Submits the work given so far, so that later work does not add to its duration. It does nothing
/// while a graph is being recorded.
void end_piece(const Device& device);

/// Is like `end_piece`, if the device is on its last submission or idle. Call it after a dispatch
/// that wrote `result`, and that takes longer than a submission though it has few threads. Calls in
/// a row then keep the device busy from the first, in submissions that grow.
void feed_device(const vulkan::Memory& result);

}  // namespace pumice::ops
