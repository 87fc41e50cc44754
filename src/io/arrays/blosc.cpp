// Decodes the container of Blosc 1, in which older Zarr arrays have their chunks by default.
//
// A header of 16 bytes is followed by the offset of each block. The bytes of a block were shuffled,
// so that the same byte, or bit, of all its elements lies together. The block was then compressed
// whole, or split into a stream for each byte of an element.

#include <algorithm>
#include <vector>

#include "io/arrays/codecs.hpp"
#include "pumice/error.hpp"

namespace pumice::io {
namespace {

using In = std::span<const std::byte>;
using Out = std::span<std::byte>;

constexpr std::size_t header_size = 16;
/// The bits of the header's flags. The three highest give the compressor.
constexpr unsigned bytes_shuffled = 1, uncompressed = 2, bits_shuffled = 4, never_split = 16;
/// A block is split only if its elements are at most this wide, and at least this many.
constexpr std::size_t widest_split = 16, fewest_split = 128;

/// Decompresses BloscLZ. Each token is a byte whose three high bits are 0 for a run of literal
/// bytes, and otherwise give the length of a copy of earlier output.
std::size_t blosclz_decompress(In in, Out out) {
    constexpr std::size_t far_distance = 8191;
    std::size_t read = 0, written = 0;
    const auto next = [&] {
        if (read == in.size()) throw_damaged("BloscLZ");
        return std::to_integer<std::size_t>(in[read++]);
    };
    while (read < in.size()) {
        const std::size_t token = read == 0 ? next() & 31 : next();
        if (token < 32) {
            if (token >= out.size() - written) throw_damaged("BloscLZ");
            for (std::size_t i = 0; i <= token; ++i)
                out[written++] = static_cast<std::byte>(next());
            continue;
        }
        std::size_t length = (token >> 5) + 2;
        for (std::size_t more = token >> 5 == 7 ? 255 : 0; more == 255; length += more)
            more = next();
        std::size_t distance = ((token & 31) << 8) + next();
        if (distance == far_distance) {
            distance += next() << 8;
            distance += next();
        }
        if (distance >= written || length > out.size() - written) throw_damaged("BloscLZ");
        for (; length > 0; --length, ++written) out[written] = out[written - distance - 1];
    }
    return written;
}

std::size_t decompress_stream(unsigned compressor, In in, Out out) {
    switch (compressor) {
        case 0:
            return blosclz_decompress(in, out);
        case 1:
            return lz4_decompress(in, out);
        case 3:
            return zlib_decompress(in, out);
        case 4:
            return zstd_decompress(in, out);
        default:
            throw Error("its Blosc data is not compressed by BloscLZ, LZ4, zlib or Zstandard");
    }
}

/// Transposes a matrix of 8 by 8 bits, by swapping ever larger squares across its diagonal.
std::uint64_t transposed_bits(std::uint64_t matrix) {
    const auto swap = [&](unsigned shift, std::uint64_t mask) {
        const std::uint64_t changes = (matrix ^ (matrix >> shift)) & mask;
        matrix ^= changes | (changes << shift);
    };
    swap(7, 0x00AA00AA00AA00AA);
    swap(14, 0x0000CCCC0000CCCC);
    swap(28, 0x00000000F0F0F0F0);
    return matrix;
}

/// Restores elements of `width` bytes. Bytes that are left over after the last were not moved.
void unshuffle(In in, Out out, std::size_t width, bool bits) {
    std::size_t count = in.size() / width;
    if (bits && count % 8 != 0) count = 0;
    for (std::size_t byte = 0; byte < width; ++byte) {
        const In plane = in.subspan(byte * count, count);
        if (!bits) {
            for (std::size_t i = 0; i < count; ++i) out[(i * width) + byte] = plane[i];
            continue;
        }
        const std::size_t groups = count / 8;
        for (std::size_t group = 0; group < groups; ++group) {
            std::uint64_t matrix = 0;
            for (std::size_t bit = 0; bit < 8; ++bit)
                matrix |= std::to_integer<std::uint64_t>(plane[(bit * groups) + group])
                          << (8 * bit);
            matrix = transposed_bits(matrix);
            for (std::size_t i = 0; i < 8; ++i)
                out[(((8 * group) + i) * width) + byte] = static_cast<std::byte>(matrix >> (8 * i));
        }
    }
    std::ranges::copy(in.subspan(count * width), out.subspan(count * width).begin());
}

/// Fills `out` from the `count` streams that start at `offset`, each after its size.
void decompress_block(unsigned compressor, In in, std::size_t offset, std::size_t count, Out out) {
    if (out.size() % count != 0) throw_damaged("Blosc");
    for (std::size_t i = 0; i < count; ++i) {
        const Out stream = out.subspan(i * (out.size() / count), out.size() / count);
        const std::uint32_t size = uint32_at(in, offset);
        offset += sizeof size;
        if (size > in.size() - offset) throw_damaged("Blosc");
        const In stored = in.subspan(offset, size);
        if (size == stream.size()) {
            std::ranges::copy(stored, stream.begin());
        } else if (decompress_stream(compressor, stored, stream) != stream.size()) {
            throw_damaged("Blosc");
        }
        offset += size;
    }
}

}  // namespace

std::size_t blosc_decompress(In in, Out out) {
    constexpr std::byte format_version{2};
    if (uint32_at(in, 12) != in.size() || in[0] != format_version) throw_damaged("Blosc");
    const auto flags = std::to_integer<unsigned>(in[2]);
    const auto width = std::to_integer<std::size_t>(in[3]);
    const std::size_t size = uint32_at(in, 4);
    const std::size_t block_size = uint32_at(in, 8);
    if (size > out.size() || width == 0 || block_size == 0) throw_damaged("Blosc");
    if ((flags & uncompressed) != 0) {
        if (in.size() != header_size + size) throw_damaged("Blosc");
        std::ranges::copy(in.subspan(header_size), out.begin());
        return size;
    }

    const bool bytewise = (flags & bytes_shuffled) != 0 && width > 1;
    const bool shuffled = bytewise || (flags & bits_shuffled) != 0;
    const bool split =
        (flags & never_split) == 0 && width <= widest_split && block_size / width >= fewest_split;
    std::vector<std::byte> scratch(shuffled ? std::min(size, block_size) : 0);
    for (std::size_t start = 0; start < size; start += block_size) {
        const Out block = out.subspan(start, std::min(block_size, size - start));
        const Out decoded = shuffled ? Out(scratch).first(block.size()) : block;
        decompress_block(flags >> 5, in, uint32_at(in, header_size + (start / block_size * 4)),
                         split && block.size() == block_size ? width : 1, decoded);
        if (shuffled) unshuffle(decoded, block, width, !bytewise);
    }
    return size;
}

}  // namespace pumice::io
