#include "io/arrays/codecs.hpp"

#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

using In = std::span<const std::byte>;
using Out = std::span<std::byte>;

/// Inflates with one of libdeflate's functions, which differ in the header that they expect.
std::size_t inflate(decltype(libdeflate_zlib_decompress)* decompress, std::string_view name, In in,
                    Out out) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!state) throw std::bad_alloc();
    std::size_t size = 0;
    if (decompress(state.get(), in.data(), in.size(), out.data(), out.size(), &size) !=
        LIBDEFLATE_SUCCESS) {
        throw_damaged(name);
    }
    return size;
}

std::size_t gzip_decompress(In in, Out out) {
    return inflate(libdeflate_gzip_decompress, "gzip", in, out);
}

/// Decompresses Zarr's form of LZ4, in which a block follows its size.
std::size_t sized_lz4_decompress(In in, Out out) {
    const std::uint32_t size = uint32_at(in, 0);
    if (lz4_decompress(in.subspan(sizeof size), out) != size) throw_damaged("LZ4");
    return size;
}

/// Computes the CRC with Castagnoli's polynomial.
std::uint32_t crc32c(In bytes) {
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> remainders{};
        for (std::uint32_t byte = 0; byte < remainders.size(); ++byte) {
            std::uint32_t rest = byte;
            for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) * 0x82F63B78U);
            remainders[byte] = rest;
        }
        return remainders;
    }();
    std::uint32_t crc = ~0U;
    for (const std::byte byte : bytes)
        crc = (crc >> 8) ^ table[(crc ^ std::to_integer<std::uint32_t>(byte)) & 0xFF];
    return ~crc;
}

std::size_t check_crc32c(In in, Out out) {
    const In data = in.first(in.size() - std::min(in.size(), sizeof(std::uint32_t)));
    if (uint32_at(in, data.size()) != crc32c(data)) throw Error("its checksum is wrong");
    if (data.size() > out.size()) throw Error("it is too long");
    std::ranges::copy(data, out.begin());
    return data.size();
}

struct CodecRow {
    std::string_view name;
    std::size_t (*decode)(In, Out);
};

/// The rows are in the order of Codec.
constexpr auto codec_table = std::to_array<CodecRow>({{"blosc", blosc_decompress},
                                                      {"crc32c", check_crc32c},
                                                      {"gzip", gzip_decompress},
                                                      {"lz4", sized_lz4_decompress},
                                                      {"zlib", zlib_decompress},
                                                      {"zstd", zstd_decompress}});

}  // namespace

std::optional<Codec> codec_named(std::string_view name) {
    const auto row = std::ranges::find(codec_table, name, &CodecRow::name);
    if (row == codec_table.end()) return std::nullopt;
    return static_cast<Codec>(row - codec_table.begin());
}

std::uint64_t encoded_size_bound(std::uint64_t size) { return size + (size / 2) + (64 << 10); }

Array chunk_memory(std::uint64_t size) {
    const std::shared_ptr<std::byte[]> memory(new std::byte[size]);
    Array bytes = Array::view(memory.get(), scalar_type(Scalar::u8), {size});
    bytes.owner = memory;
    return bytes;
}

Array decode_chunk(Array bytes, std::span<const Codec> codecs, std::uint64_t size) {
    for (std::size_t i = codecs.size(); i-- > 0;) {
        Array decoded = chunk_memory(i == 0 ? size : encoded_size_bound(size));
        decoded.shape[0] = codec_table[static_cast<std::size_t>(codecs[i])].decode(
            {bytes.data, bytes.count()}, {decoded.data, decoded.count()});
        bytes = std::move(decoded);
    }
    if (bytes.count() != size)
        throw Error(text::cat("it holds ", bytes.count(), " bytes instead of ", size));
    return bytes;
}

std::vector<std::byte> zstd_compress(In bytes) {
    const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> state(ZSTD_createCCtx(),
                                                                        ZSTD_freeCCtx);
    if (!state) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(state.get(), ZSTD_c_compressionLevel, zstd_level);
    ZSTD_CCtx_setParameter(state.get(), ZSTD_c_checksumFlag, 1);
    std::vector<std::byte> out(ZSTD_compressBound(bytes.size()));
    const std::size_t size =
        ZSTD_compress2(state.get(), out.data(), out.size(), bytes.data(), bytes.size());
    if (ZSTD_isError(size) != 0) throw Error(ZSTD_getErrorName(size));
    out.resize(size);
    return out;
}

std::size_t lz4_decompress(In in, Out out) {
    if (in.size() > INT_MAX) throw_damaged("LZ4");
    const int size = LZ4_decompress_safe(
        reinterpret_cast<const char*>(in.data()), reinterpret_cast<char*>(out.data()),
        static_cast<int>(in.size()), static_cast<int>(std::min<std::size_t>(out.size(), INT_MAX)));
    if (size < 0) throw_damaged("LZ4");
    return static_cast<std::size_t>(size);
}

std::size_t zlib_decompress(In in, Out out) {
    return inflate(libdeflate_zlib_decompress, "zlib", in, out);
}

std::size_t zstd_decompress(In in, Out out) {
    const std::size_t size = ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
    if (ZSTD_isError(size) != 0) throw_damaged("Zstandard");
    return size;
}

std::uint32_t uint32_at(In bytes, std::size_t offset) {
    std::uint32_t number = 0;
    if (offset + sizeof number > bytes.size()) throw Error("it is cut short");
    std::memcpy(&number, &bytes[offset], sizeof number);
    return number;
}

void throw_damaged(std::string_view codec) {
    throw Error(text::cat("its ", codec, " data is damaged or cut short"));
}

}  // namespace pumice::io
