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
#include <vector>

#include "vulkan/device/context.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::vulkan {

/// A Producer fills `bytes` with the data to upload, and a Consumer receives downloaded data.
/// `offset` is where `bytes` starts within the transfer. Several threads may call one at once.
using Producer = std::function<void(std::uint64_t offset, std::span<std::byte> bytes)>;
using Consumer = std::function<void(std::uint64_t offset, std::span<const std::byte> bytes)>;

/// A ChunkCopy records the copy of one chunk, between the start of `staging` and the resource's
/// bytes from `offset` on. The chunk's size is `staging.size()`.
using ChunkCopy = std::function<void(Encoder& encoder, Memory& staging, std::uint64_t offset)>;

/// A Transfer describes how to copy `size` bytes to or from a buffer or an image. Chunks, and the
/// pieces that a Producer or Consumer is given, start at multiples of `granule`: for an image, a
/// row.
struct Transfer {
    std::uint64_t size = 0;
    std::uint64_t granule = 16;
    ChunkCopy copy{};
};

/// Uploads through staging buffers. It returns once `produce` has supplied all the data, without
/// waiting for the copies. Ctrl-C either leaves `target` as it was, or takes effect after the whole
/// upload. If the driver fails part of the way, the target becomes Contents::partly_written.
void upload(TrackedResource& target, const Transfer& transfer, const Producer& produce);
/// Downloads through staging buffers, and returns once `consume` has received all the data.
void download(const std::shared_ptr<Context>& context, const Transfer& transfer,
              const Consumer& consume);

/// A ShaderCopy records one dispatch, which stores each 32-bit word of `staging` exactly once.
using ShaderCopy = std::function<void(Memory& staging)>;
/// Downloads `size` bytes, which are few, through one staging buffer. It may call `copy` twice.
void download_by_shader(const std::shared_ptr<Context>& context, std::uint64_t size,
                        const ShaderCopy& copy, const Consumer& consume);

/// A PieceEncoder records the part of a fill or a copy that covers `size` bytes from `offset` on.
using PieceEncoder =
    std::function<void(Encoder& encoder, std::uint64_t offset, std::uint64_t size)>;

/// Records a command that writes `size` bytes of `target`. A large one is divided, at multiples of
/// `granule`, so that no piece outlasts a driver's watchdog or overflows its 32-bit arithmetic.
/// Ctrl-C does not leave it half done, and a failure leaves the target Contents::partly_written.
void record_in_pieces(TrackedResource& target, std::uint64_t size, std::uint64_t granule,
                      const PieceEncoder& encode);

/// A Snapshot is an asynchronous download. The constructor submits a copy into host memory of its
/// own, so later writes to the resource do not change what `read` gives.
class Snapshot {
public:
    Snapshot(const std::shared_ptr<Context>& context, const Transfer& transfer);

    const std::shared_ptr<Context>& context() const { return pieces_.front()->context(); }
    bool done() const;
    /// Waits for the copy, and passes its bytes to `consume`.
    void read(const Consumer& consume) const;

private:
    /// The bytes, in order. There is at least one piece.
    std::vector<MemoryPtr> pieces_;
    std::uint64_t granule_;
    Ticket ticket_ = 0;
};

/// A Region is a range of bytes in a buffer. It does not keep the buffer alive.
struct Region {
    Memory* memory = nullptr;
    std::uint64_t offset = 0, size = 0;

    bool is_whole() const { return offset == 0 && size >= memory->size(); }
};

/// Runs `write`, which gives the commands that replace a region, and updates its buffer's Contents.
template <class Write>
void overwrite(const Region& target, const Write& write) {
    target.memory->before_write();
    if (target.is_whole()) Recording::note_overwrite(*target.memory);
    write();
    if (target.is_whole() && Recording::active() == nullptr)
        target.memory->set_contents(Contents::defined);
}

/// Returns a Consumer that passes the bytes of `source` on to `consume`, and tells the
/// PointeeCollector of any addresses among them. Use it for data that goes to the user. The device
/// must stay open while it is in use, but the Memory need not last.
Consumer noting_addresses(const Region& source, const Consumer& consume);

// These transfer a range of a buffer. The first two skip staging if the buffer is mapped.
void upload(const Region& target, const Producer& produce);
void download(const Region& source, const Consumer& consume);
Snapshot snapshot(const Region& source);

/// Copies on the device. The regions must have equal sizes, and may overlap.
void copy(const Region& source, const Region& target);
/// A CopyRange is one range of a copy between buffers, in bytes, like a VkBufferCopy.
struct CopyRange {
    std::uint64_t from = 0, to = 0, size = 0;
};
/// Copies many small ranges from one buffer to another. Ctrl-C does not leave it half done.
void copy(Memory& source, Memory& target, std::span<const CopyRange> moves);
/// Fills a region with zeros. It need not be aligned.
void clear(const Region& target);
/// Gives each byte of a region the value that it would have if every word of the buffer were
/// `word`.
void fill(const Region& target, std::uint32_t word);
/// Zeroes the last word if the memory ends inside it, since a shader sees whole words.
void clear_partial_word(Memory& memory);

}  // namespace pumice::vulkan
