#pragma once

// The device memory of a block that is bound to host values and that the shader writes.
//
// Such a block may hold state: `count = 0` is an initial value, and each dispatch goes on from what
// the last one left. Binding one member must keep what the shader wrote to the others, and must not
// wait for the device. So a change goes to new memory, into which the device copies the bytes that
// are kept; a call that fails can then go back to the old memory.
//
// A graph refers to one piece of memory for good, so memory that a graph uses is changed in place.
// A value that is bound during the recording becomes a copy command, which each replay repeats.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Returns the graph that this thread is recording, if there is one.
std::weak_ptr<vulkan::TrackedResource> active_recording();
/// Returns whether this thread is recording `recording`.
bool is_active(const std::weak_ptr<vulkan::TrackedResource>& recording);

/// Returns new device memory that holds what `contents` gives. It is filled at once, even while a
/// graph is being recorded.
vulkan::MemoryPtr uploaded_block(const Device& device, std::uint64_t size,
                                 const vulkan::Producer& contents);

/// A BlockChange says what the next dispatch must find in a block. Its ranges are in order.
struct BlockChange {
    std::uint64_t size = 0;
    /// Gives the block's bytes as the host has them.
    vulkan::Producer contents;
    /// The bytes that come from the host, and those that stay as the shader left them.
    std::vector<ByteRange> sent{}, kept{};
    /// The part of `sent` that was bound during the recording in progress.
    std::vector<ByteRange> recorded{};
};

/// A BlockState refers to the memory that a block's last dispatch used.
struct BlockState {
    /// Makes `memory` hold what `change` describes. `writes` is what the shader may write.
    void apply(const BlockChange& change, std::span<const ByteRange> writes, const Device& device);
    /// Returns a state with the same contents in memory of its own.
    BlockState clone() const;

    /// Null if the block has no state.
    vulkan::MemoryPtr memory{};
    /// The memory holds the values whose HostValue::sequence is less than this.
    std::uint64_t sequence = 0;
    /// Whether any graph uses the memory, and the last one that did.
    bool in_graph = false;
    std::weak_ptr<vulkan::TrackedResource> recording{};
    /// How many replays of other graphs that one held at the time.
    std::uint64_t nested_replays = 0;
};

}  // namespace pumice::runtime
