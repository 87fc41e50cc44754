#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "vulkan/memory/memory.hpp"
#include "vulkan/stream/stream.hpp"

namespace pumice::vulkan {

/// A storage buffer that shaders append to, and that the host empties. Emptying is a command of the
/// stream like any other, so nothing is lost to dispatches and replays that go on meanwhile.
class Mailbox {
public:
    /// The header is zero at first, and again after each emptying.
    Mailbox(const std::shared_ptr<Context>& context, std::uint64_t header_size, std::uint64_t size);

    /// Makes it the last descriptor. Dispatches that have it run one after another.
    void add_to(Arguments& arguments) const;

    // Only one thread at a time may call these.

    /// Whether any work that has it has not been read.
    bool due() const;
    /// Waits for that work, and shows `read` the contents. If the wait is interrupted, the next
    /// call shows them.
    void empty(const std::function<void(std::span<const std::uint32_t>)>& read);

private:
    Stream& stream() const;

    MemoryPtr memory_, copy_;
    /// Used by the work that has the mailbox, and by nothing else.
    std::shared_ptr<Tracked> witness_;
    std::uint64_t header_size_;
    /// The last batch whose work has been copied.
    Ticket covered_ = 0;
    bool unread_ = false;
};

}  // namespace pumice::vulkan
