#include "io/tiff/decoder.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "io/images/reading.hpp"
#include "pumice/array.hpp"
#include "support/text.hpp"

namespace pumice::io::tiff {
namespace {

/// A block of more bytes than this is large: no buffer of its size is kept, and if it is a strip,
/// it is decoded `band_bytes` at a time. Codecs are faster when they get a block whole.
constexpr std::uint64_t most_small_bytes = 4 << 20;
constexpr std::uint64_t band_bytes = 1 << 20;

bool is_large(const Page& page) { return page.block_bytes() > most_small_bytes; }

bool is_decoded_by_rows(const Page& page) {
    return is_large(page) && !page.tiled && !page.old_jpeg && page.coding == Coding::compressed;
}

void decode_ycbcr(Handle& handle, const Page& page, const Block& block, std::span<std::byte> out) {
    const std::uint64_t width = std::min(page.block_width, page.width - block.x);
    const std::uint64_t height = std::min(page.block_height, page.height - block.y);
    std::vector<std::uint32_t> colours(width * height);
    TIFFRGBAImage image{};
    std::array<char, 1024> message{};
    if (TIFFRGBAImageBegin(&image, handle.get(), 1, message.data()) == 0)
        handle.source().throw_unsupported(text::cat("such YCbCr pixels (", message.data(), ")"));
    image.req_orientation = image.orientation;
    image.col_offset = static_cast<int>(block.x);
    image.row_offset = static_cast<int>(block.y);
    const int status = TIFFRGBAImageGet(&image, colours.data(), static_cast<std::uint32_t>(width),
                                        static_cast<std::uint32_t>(height));
    TIFFRGBAImageEnd(&image);
    handle.check_decoding(status == 1);
    for (std::uint64_t y = 0; y < height; ++y) {
        std::byte* sample = out.data() + (y * page.row_bytes());
        for (const std::uint32_t colour : std::span(colours).subspan(y * width, width)) {
            for (const std::uint32_t value : {TIFFGetR(colour), TIFFGetG(colour), TIFFGetB(colour)})
                *sample++ = static_cast<std::byte>(value);
        }
    }
}

}  // namespace

std::uint64_t decoding_memory(const Page& page) {
    if (page.coding == Coding::raw || is_decoded_by_rows(page))
        return std::max(band_bytes, page.row_bytes());
    // The compressed bytes may be as many as the decoded ones. YCbCr also passes through RGBA.
    return checked_multiply(page.block_bytes(), page.coding == Coding::ycbcr ? 4 : 2);
}

void Decoder::select(const Page& page) {
    if (page_ == &page) return;
    handle_.select(page.directory);
    prepare_codec(handle_);
    palette_ = page.colours == Colours::palette ? palette_of(handle_) : decltype(palette_){};
    if (page.colours == Colours::palette && palette_.size() != std::size_t{3} << page.bits)
        handle_.source().throw_damaged("its palette is missing");
    reversed_bits_ = handle_.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB;
    page_ = &page;
}

std::optional<ByteRange> Decoder::locate(const Block& block) {
    if (page_->old_jpeg) return ByteRange{};
    int no_offset = 0, no_size = 0;
    const ByteRange range{TIFFGetStrileOffsetWithErr(handle_.get(), block.index, &no_offset),
                          TIFFGetStrileByteCountWithErr(handle_.get(), block.index, &no_size)};
    handle_.check_decoding(no_offset == 0 && no_size == 0);
    if (range.offset == 0 && range.size == 0) return std::nullopt;
    if (range.offset == 0 || range.offset >= handle_.source().size)
        handle_.source().throw_damaged("a strip or tile lies outside the file");
    return range;
}

void Decoder::decode(const Block& block, std::uint64_t rows, const RowSink& sink) {
    const Page& page = *page_;
    const Source& source = handle_.source();
    if (!is_large(page)) {
        if (page.old_jpeg && block.index < next_block_) handle_.reset();
        next_block_ = block.index + 1;
        rows_.resize(block.rows * page.row_bytes());
        decode_whole(handle_, block, rows_);
        sink(0, rows_);
        return;
    }
    // A handle keeps a buffer for the largest block that it has read, so this one gets its own.
    const bool by_rows = is_decoded_by_rows(page);
    check_decoded_size(source.path, source.size,
                       {by_rows ? 1 : block.rows, page.block_width, page.plane_samples},
                       divide_up(page.bits, 8), source.options);
    Handle handle(source, by_rows ? Handle::Access::mapped : Handle::Access::copied);
    handle.select(page.directory);
    prepare_codec(handle);
    if (by_rows) return decode_by_rows(handle, block, rows, sink);
    const Array whole = Array::empty(scalar_type(Scalar::u8), {block.rows * page.row_bytes()});
    decode_whole(handle, block, {whole.data, whole.count()});
    sink(0, {whole.data, whole.count()});
}

void Decoder::decode_whole(Handle& handle, const Block& block, std::span<std::byte> out) const {
    if (page_->coding == Coding::ycbcr) return decode_ycbcr(handle, *page_, block, out);
    const auto read = page_->tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    const auto size = static_cast<tmsize_t>(out.size());
    handle.check_decoding(read(handle.get(), block.index, out.data(), size) == size);
}

void Decoder::decode_by_rows(Handle& handle, const Block& block, std::uint64_t rows,
                             const RowSink& sink) {
    const std::uint64_t row_bytes = page_->row_bytes();
    const std::uint64_t band_rows = divide_up(band_bytes, row_bytes);
    const auto plane = static_cast<std::uint16_t>(block.index / page_->blocks_down());
    for (std::uint64_t first = 0; first < rows; first += band_rows) {
        const std::uint64_t count = std::min(band_rows, rows - first);
        rows_.resize(count * row_bytes);
        for (std::uint64_t i = 0; i < count; ++i) {
            const auto y = static_cast<std::uint32_t>(block.y + first + i);
            handle.check_decoding(TIFFReadScanline(handle.get(), &rows_[i * row_bytes], y, plane) ==
                                  1);
        }
        handle.release_mapped_memory();
        sink(first, rows_);
    }
}

void Decoder::to_native_order(std::span<std::byte> bytes) const {
    auto* data = reinterpret_cast<std::uint8_t*>(bytes.data());
    const auto size = static_cast<tmsize_t>(bytes.size());
    if (reversed_bits_) TIFFReverseBits(data, size);
    if (TIFFIsByteSwapped(handle_.get()) == 0) return;
    if (page_->bits == 16) TIFFSwabArrayOfShort(reinterpret_cast<std::uint16_t*>(data), size / 2);
    if (page_->bits == 24) TIFFSwabArrayOfTriples(data, size / 3);
    if (page_->bits == 32) TIFFSwabArrayOfLong(reinterpret_cast<std::uint32_t*>(data), size / 4);
    if (page_->bits == 64) TIFFSwabArrayOfLong8(reinterpret_cast<std::uint64_t*>(data), size / 8);
}

}  // namespace pumice::io::tiff
