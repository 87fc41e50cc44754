#pragma once

// Moves bytes between the host and the device.
//
// A large transfer goes in chunks: while the device copies one, several host threads fill or empty
// the next. Callers see only ranges of bytes, so they can pack straight into staging memory.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "vulkan/device/context.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::vulkan {

/// Produce and consume the bytes from `offset` on. Several threads call them at once.
using Producer = std::function<void(std::uint64_t offset, std::span<std::byte> bytes)>;
using Consumer = std::function<void(std::uint64_t offset, std::span<const std::byte> bytes)>;

/// Records the copy of one chunk, between the start of `staging` and the resource's bytes from
/// `offset` on. The chunk's size is `staging.size()`.
using ChunkCopy = std::function<void(Encoder& encoder, Memory& staging, std::uint64_t offset)>;

/// `size` bytes of some resource. Chunks, and the pieces that a Producer or Consumer is given,
/// start at multiples of `granule`: for an image, a row.
struct Transfer {
    std::uint64_t size = 0;
    std::uint64_t granule = 16;
    ChunkCopy copy{};
};

/// Returns once the host's data has been read, without waiting for the device.
void upload(const std::shared_ptr<Context>& context, const Transfer& transfer,
            const Producer& produce);
void download(const std::shared_ptr<Context>& context, const Transfer& transfer,
              const Consumer& consume);

/// A download that has been submitted, into memory of its own.
class Snapshot {
public:
    Snapshot(const std::shared_ptr<Context>& context, const Transfer& transfer);

    const std::shared_ptr<Context>& context() const { return memory_->context(); }
    bool done() const;
    /// Waits for it.
    void read(const Consumer& consume) const;

private:
    MemoryPtr memory_;
    std::uint64_t granule_;
    Ticket ticket_ = 0;
};

/// Bytes of a buffer.
struct Region {
    Memory* memory = nullptr;
    std::uint64_t offset = 0, size = 0;
};

// These skip staging where the host can reach the memory.
void upload(const Region& target, const Producer& produce);
void download(const Region& source, const Consumer& consume);
Snapshot snapshot(const Region& source);

/// The regions have one size, and may overlap.
void copy(const Region& source, const Region& target);
struct Move {
    std::uint64_t from = 0, to = 0, size = 0;
};
/// Many small copies between two buffers.
void copy(Memory& source, Memory& target, std::span<const Move> moves);
void clear(const Region& target);
/// Zeroes the last word if the memory ends inside it, since a shader sees whole words.
void clear_partial_word(Memory& memory);

}  // namespace pumice::vulkan
