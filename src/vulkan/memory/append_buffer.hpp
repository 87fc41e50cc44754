#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "vulkan/memory/memory.hpp"
#include "vulkan/stream/stream.hpp"

namespace pumice::vulkan {

/// An AppendBuffer is a storage buffer that shaders append records to, such as printf output, and
/// that the host reads and resets. It starts with a header that holds the shaders' counters.
/// Reading and resetting are ordinary commands on the stream, so no record is lost while other
/// threads go on dispatching.
class AppendBuffer {
public:
    /// The first `header_size` bytes are zero at first, and again after each call of `empty`.
    AppendBuffer(const std::shared_ptr<Context>& context, std::uint64_t header_size,
                 std::uint64_t size);

    /// Appends the buffer to a dispatch's descriptors. All dispatches that use it write it, so they
    /// do not overlap.
    void add_to(Arguments& arguments) const;

    // Only one thread at a time may call these.

    /// Returns whether any dispatch has used the buffer since it was last read.
    bool has_unread() const;
    /// Waits for those dispatches, passes the contents to `read`, and resets the header. If the
    /// wait is interrupted, the next call passes on those contents first.
    void read_and_reset(const std::function<void(std::span<const std::uint32_t>)>& read);

private:
    Stream& stream() const;

    MemoryPtr memory_, host_copy_;
    /// An empty resource that only the dispatches use. Its Usage gives the last of them, whereas
    /// that of `memory_` also counts the commands that read and reset the buffer.
    std::shared_ptr<TrackedResource> dispatch_marker_;
    std::uint64_t header_size_;
    /// The last batch whose records have been copied to `host_copy_`.
    Ticket last_copied_ = 0;
    /// This is set while `host_copy_` holds records that have not been passed to `read`.
    bool unread_ = false;
};

}  // namespace pumice::vulkan
