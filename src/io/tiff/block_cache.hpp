#pragma once

// A compressed block has to be decoded from its start, though a part of the image may need little
// of it. The parts that are read next will often need the rest, so such blocks are kept.
//
// Memory holds the blocks at the edges of a part, if they are tiles. It cannot hold the strips
// under a row of windows in a wide image, or an image that is one strip. Those go to temporary
// files, from which they are read as an uncompressed image is.

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "platform/files.hpp"

namespace pumice::io::tiff {

/// A BlockKey is the offset of a directory, and the number of a block in it.
using BlockKey = std::pair<std::uint64_t, std::uint32_t>;

/// A KeptBlock holds the decoded rows of a block, either in `bytes` or from `offset` in `file`.
struct KeptBlock {
    std::uint64_t size = 0;
    std::vector<std::byte> bytes{};
    std::shared_ptr<platform::File> file{};
    std::uint64_t offset = 0;

    /// Stores rows that start `at` bytes into the block.
    void write(std::uint64_t at, std::span<const std::byte> rows);
    void read_from_file(std::uint64_t at, std::span<std::byte> out) const;
};

/// A BlockCache keeps the decoded blocks that were used last. Between two calls of `plan`, several
/// threads may use it.
class BlockCache {
public:
    /// Chooses where the blocks of the next part will be kept. `sizes` has the bytes of each block
    /// of which the part needs only some. The part itself has `part_bytes`.
    void plan(std::map<BlockKey, std::uint64_t> sizes, std::uint64_t part_bytes);

    std::shared_ptr<const KeptBlock> find(const BlockKey& key);
    /// Returns room for a block, to be filled and inserted, or null if it is not worth keeping.
    std::shared_ptr<KeptBlock> make_room(const BlockKey& key);
    void insert(const BlockKey& key, std::shared_ptr<const KeptBlock> block);

private:
    /// A Tier is the blocks that are kept in one kind of storage.
    struct Tier {
        std::uint64_t capacity = 0, used = 0;
        /// The keys, from that which was used longest ago.
        std::list<BlockKey> order{};
    };
    struct Entry {
        std::shared_ptr<const KeptBlock> block;
        std::list<BlockKey>::iterator position;
    };

    Tier& tier_of(const KeptBlock& block) { return block.file ? disk_ : memory_; }

    std::mutex mutex_;
    std::map<BlockKey, Entry> entries_;
    Tier memory_{.capacity = 32 << 20}, disk_;
    /// The tier for the blocks of the current part, if any, and their sizes.
    Tier* target_ = nullptr;
    std::map<BlockKey, std::uint64_t> planned_;
    /// The temporary file that is being filled. Each file goes when the last of its blocks does.
    std::shared_ptr<platform::File> file_;
    std::uint64_t file_size_ = 0;
};

}  // namespace pumice::io::tiff
