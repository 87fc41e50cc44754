#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "io/tiff/handle.hpp"
#include "io/tiff/pages.hpp"

namespace pumice::io::tiff {

/// A Block is one strip or tile of a page.
struct Block {
    /// The number by which the page's directory knows it.
    std::uint32_t index = 0;
    /// The position in the page of its first pixel.
    std::uint64_t x = 0, y = 0;
    /// The number of its rows. A tile has them all even at the edge, with one slice after another.
    std::uint64_t rows = 0;
};

/// A ByteRange is the place of a block's bytes in the file.
struct ByteRange {
    std::uint64_t offset = 0, size = 0;
};

/// Returns the most memory that decoding one block of a page takes.
std::uint64_t decoding_memory(const Page& page);

/// A Decoder gets the rows of blocks for one thread at a time.
class Decoder {
public:
    /// A RowSink is given whole rows of a block, and the number in the block of the first of them.
    using RowSink = std::function<void(std::uint64_t first, std::span<const std::byte> rows)>;

    explicit Decoder(const Source& source) : handle_(source) {}

    /// Chooses the page whose blocks the other functions are given. It must outlive the Decoder.
    void select(const Page& page);
    std::span<const std::uint16_t> palette() const { return palette_; }

    /// Returns where a block lies, or nothing if its writer left it out, as an empty one.
    std::optional<ByteRange> locate(const Block& block);
    /// Gives `sink` at least the first `rows` rows of a block that is not raw, in order.
    void decode(const Block& block, std::uint64_t rows, const RowSink& sink);
    /// Puts whole samples of a raw block in the order of bits and bytes that `decode` gives.
    void to_native_order(std::span<std::byte> bytes) const;

private:
    void decode_whole(Handle& handle, const Block& block, std::span<std::byte> out) const;
    void decode_by_rows(Handle& handle, const Block& block, std::uint64_t rows,
                        const RowSink& sink);

    Handle handle_;
    const Page* page_ = nullptr;
    std::vector<std::uint16_t> palette_;
    bool reversed_bits_ = false;
    /// The number after that of the block that `handle_` decoded last.
    std::uint32_t next_block_ = 0;
    std::vector<std::byte> rows_;
};

}  // namespace pumice::io::tiff
