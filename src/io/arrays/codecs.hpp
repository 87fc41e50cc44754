#pragma once

// The compressors and checksums that Zarr applies to the bytes of a chunk. An Error from these
// functions gives only a phrase, such as "its checksum is wrong".

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pumice/array.hpp"

namespace pumice::io {

enum class Codec : std::uint8_t { blosc, crc32c, gzip, lz4, zlib, zstd };

/// Returns the codec that has this name in Zarr's metadata, if it is supported.
std::optional<Codec> codec_named(std::string_view name);

/// Returns the most that any codecs make of `size` bytes that do not compress.
std::uint64_t encoded_size_bound(std::uint64_t size);

/// Allocates an array of bytes with no special alignment. The C library is poor at reusing the
/// aligned blocks of `Array::empty`, so a cache of those takes several times their size.
Array chunk_memory(std::uint64_t size);

/// Undoes `codecs`, the last one first, on an array of bytes. Throws unless that gives `size`
/// bytes.
Array decode_chunk(Array bytes, std::span<const Codec> codecs, std::uint64_t size);

/// Compresses bytes as one Zstandard frame with a checksum.
std::vector<std::byte> zstd_compress(std::span<const std::byte> bytes);
/// The level of `zstd_compress`. Higher ones make pictures little smaller, and take far longer.
inline constexpr int zstd_level = 1;

// These decompress `in` to the start of `out`, and return the number of bytes that they give.

std::size_t lz4_decompress(std::span<const std::byte> in, std::span<std::byte> out);
std::size_t zlib_decompress(std::span<const std::byte> in, std::span<std::byte> out);
std::size_t zstd_decompress(std::span<const std::byte> in, std::span<std::byte> out);
std::size_t blosc_decompress(std::span<const std::byte> in, std::span<std::byte> out);

/// Returns the little-endian number at `offset`. Throws if that is beyond the end.
std::uint32_t uint32_at(std::span<const std::byte> bytes, std::size_t offset);

[[noreturn]] void throw_damaged(std::string_view codec);

}  // namespace pumice::io
