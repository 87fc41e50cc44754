// Writes TIFF files. The pixels are not compressed, so the place of every block is known from the
// start, and each part goes straight to the file. The pages follow the header with no gaps between
// them, as ImageJ expects of a stack, and the directories come last.

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "io/file_errors.hpp"
#include "io/images/directories.hpp"
#include "io/images/reading.hpp"
#include "io/tiff/metadata.hpp"
#include "io/tiff/tiff.hpp"
#include "layout/packing/packing.hpp"
#include "layout/types/shapes.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/interrupt.hpp"
#include "support/parallel.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::io::tiff {
namespace {

using platform::File;

/// A page with more pixels than this is tiled. More programs read strips than tiles.
constexpr std::uint64_t most_pixels_in_strips = 2048 * 2048;
constexpr std::uint64_t tile_side = 256;
constexpr std::uint64_t bytes_per_strip = 256 << 10;
/// Tiles start on a page of the system's file cache, which makes writing them cheaper.
constexpr std::uint64_t first_tile_offset = 4096, first_strip_offset = 16;
/// Rewriting this many bytes between two rows costs about as much as one more call.
constexpr std::uint64_t most_rewritten_bytes = 4096;

/// Returns the type in which a file holds channels of this type.
Scalar stored_type(Scalar scalar) {
    if (scalar == Scalar::boolean) return Scalar::u8;
    if (scalar == Scalar::bf16 || scalar == Scalar::f8e4m3 || scalar == Scalar::f8e5m2)
        return Scalar::f32;
    return scalar;
}

/// A Grid says where each pixel of a file lies.
struct Grid : Extent {
    explicit Grid(const ImageForm& form)
        : Extent(form.shape), scalar(stored_type(form.element->scalar)) {
        if (product(form.shape) == 0 || std::max(width, height) > UINT32_MAX ||
            channels > UINT16_MAX) {
            throw LimitError(text::cat("The image has the shape ", shape_text(form.shape),
                                       ", but a TIFF file has at least one page, sides of 1 to ",
                                       UINT32_MAX, " pixels and 1 to ", UINT16_MAX,
                                       " channels. Use another type of file, such as npy."));
        }
        pixel_bytes = channels * size_of(scalar);
        tiled = width * height > most_pixels_in_strips && std::min(width, height) >= tile_side;
        block_width = tiled ? tile_side : width;
        block_height =
            tiled ? tile_side : std::min(divide_up(bytes_per_strip, row_bytes()), height);
        page_bytes = product(Shape{row_bytes(), divide_up(width, block_width),
                                   tiled ? round_up(height, block_height) : height});
        start = tiled ? first_tile_offset : first_strip_offset;
        end = checked_add(start, checked_multiply(pages, page_bytes));
    }

    /// Returns the bytes in one row of a block.
    std::uint64_t row_bytes() const { return block_width * pixel_bytes; }
    std::uint64_t block_bytes() const { return row_bytes() * block_height; }
    std::uint64_t blocks_per_page() const { return divide_up(page_bytes, block_bytes()); }

    std::uint64_t offset_of(std::uint64_t page, std::uint64_t x, std::uint64_t y) const {
        const std::uint64_t block =
            (y / block_height * divide_up(width, block_width)) + (x / block_width);
        return start + (page * page_bytes) + (block * block_bytes()) +
               (y % block_height * row_bytes()) + (x % block_width * pixel_bytes);
    }

    Scalar scalar;
    std::uint64_t pixel_bytes = 0;
    bool tiled = false;
    std::uint64_t block_width = 0, block_height = 0, page_bytes = 0;
    /// The offsets in the file between which the pixels lie.
    std::uint64_t start = 0, end = 0;
};

/// Returns the fields that describe the pixels of every page, other than where they lie.
std::vector<ExifField> pixel_fields(const Grid& grid, bool last_is_alpha) {
    std::vector<ExifField> fields;
    const auto add = [&](std::uint16_t code, std::uint16_t type, std::uint64_t value,
                         std::uint64_t count = 1) {
        const std::vector<double> values(count, static_cast<double>(value));
        if (count > 0) fields.push_back(ExifField::of_numbers(code, type, values));
    };
    const bool is_rgb = grid.channels == 3 || grid.channels == 4;
    const bool has_alpha = last_is_alpha && (grid.channels == 2 || grid.channels == 4);
    std::uint64_t format = is_signed_integer(grid.scalar) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
    if (is_float(grid.scalar)) format = SAMPLEFORMAT_IEEEFP;
    add(TIFFTAG_IMAGEWIDTH, TIFF_LONG, grid.width);
    add(TIFFTAG_IMAGELENGTH, TIFF_LONG, grid.height);
    add(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 8 * size_of(grid.scalar), grid.channels);
    add(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE);
    add(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    add(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, grid.channels);
    add(TIFFTAG_PLANARCONFIG, TIFF_SHORT, PLANARCONFIG_CONTIG);
    add(grid.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, TIFF_LONG, grid.block_height);
    if (grid.tiled) add(TIFFTAG_TILEWIDTH, TIFF_LONG, grid.block_width);
    add(TIFFTAG_EXTRASAMPLES, TIFF_SHORT,
        has_alpha ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED,
        grid.channels - (is_rgb ? 3 : 1));
    add(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, format, grid.channels);
    return fields;
}

/// Adds the offsets and the sizes of a page's blocks to its fields.
void add_block_fields(const Grid& grid, std::uint64_t page, bool big,
                      std::vector<ExifField>& fields) {
    std::vector<double> offsets, sizes;
    for (std::uint64_t at = 0; at < grid.page_bytes; at += grid.block_bytes()) {
        offsets.push_back(static_cast<double>(grid.offset_of(page, 0, 0) + at));
        sizes.push_back(static_cast<double>(std::min(grid.block_bytes(), grid.page_bytes - at)));
    }
    const std::uint16_t type = big ? TIFF_LONG8 : TIFF_LONG;
    fields.push_back(ExifField::of_numbers(grid.tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS,
                                           type, offsets));
    fields.push_back(ExifField::of_numbers(
        grid.tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS, type, sizes));
}

/// Writes the header and the directories. The first page gets the fields of `metadata`.
void write_directories(const File& file, const Grid& grid, bool last_is_alpha,
                       const Exif& metadata) {
    const std::vector<ExifField> shared = pixel_fields(grid, last_is_alpha);
    Exif later;
    std::ranges::copy_if(metadata.image, std::back_inserter(later.image), belongs_on_every_page);
    const auto directory = [&](std::uint64_t page, std::uint64_t offset, bool big) {
        Exif fields = page == 0 ? metadata : later;
        fields.image.insert(fields.image.end(), shared.begin(), shared.end());
        add_block_fields(grid, page, big, fields.image);
        return directory_bytes(fields,
                               {.offset = offset, .big = big, .last = page + 1 == grid.pages});
    };
    std::uint64_t offset = round_up(grid.end, 8);
    const bool big = offset > UINT32_MAX ||
                     offset + directory(0, offset, false).size() +
                             ((grid.pages - 1) * directory(grid.pages - 1, offset, false).size()) >
                         UINT32_MAX;
    const std::string header = header_bytes(offset, big);
    file.write_at(0, std::as_bytes(std::span(header)));
    for (std::uint64_t page = 0; page < grid.pages; ++page) {
        const std::string bytes = directory(page, offset, big);
        file.write_at(offset, std::as_bytes(std::span(bytes)));
        offset += bytes.size();
    }
}

/// A TiffStore writes parts to their places in a file.
class TiffStore final : public PixelStore {
public:
    TiffStore(const fs::path& path, const File& file, const ImageForm& form, const Grid& grid)
        : path_(path), file_(file), form_(form), grid_(grid) {}

    Shape shape() const override { return form_.shape; }
    TypePtr dtype() const override { return form_.element; }

    Shape chunks() const override {
        Shape size = grid_.tiled ? Shape{tile_side, tile_side} : Shape{1, 1};
        if (form_.shape.size() == 4) size.insert(size.begin(), 1);
        return size;
    }

    Array read(const Rect&) override {
        throw BindingError("A TIFF file cannot be read while it is being written.");
    }

    void write(const Rect& part, const Array& pixels) override {
        check_part(form_.shape, part, pixels);
        check_interrupt();
        const std::vector<Rect> pieces = cut(part);
        const std::uint64_t grain = divide_up(2 * bytes_per_strip, grid_.block_bytes());
        // No two threads have the same block, so each may rewrite what lies between its rows.
        parallel_for(pieces.size(), grain, [&](std::uint64_t begin, std::uint64_t end) {
            std::vector<std::byte> packed, rows;
            for (const Rect& piece : std::span(pieces).subspan(begin, end - begin)) {
                pack(ArrayStore(pixels).read({piece.x - part.x, piece.y - part.y, piece.width,
                                              piece.height, piece.z - part.z}),
                     packed);
                naming("write", path_, [&] { write_piece(piece, packed, rows); });
            }
        });
        written_ += pixels.count();
    }

    void require_complete() const {
        if (written_ == product(form_.shape)) return;
        throw BindingError(text::cat("Cannot write '", path_.string(), "': it was given ", written_,
                                     " samples, but has ", product(form_.shape),
                                     ". Write each pixel once."));
    }

private:
    /// Cuts a part at the edges of pages and blocks.
    std::vector<Rect> cut(const Rect& part) const {
        const auto length = [](std::int64_t first, std::int64_t end, std::uint64_t block) {
            return std::min(end - first, static_cast<std::int64_t>(block - (first % block)));
        };
        std::vector<Rect> pieces;
        for (Rect piece{.z = part.z}; piece.z < part.z + part.depth; ++piece.z) {
            for (piece.y = part.y; piece.y < part.y + part.height; piece.y += piece.height) {
                piece.height = length(piece.y, part.y + part.height, grid_.block_height);
                for (piece.x = part.x; piece.x < part.x + part.width; piece.x += piece.width) {
                    piece.width = length(piece.x, part.x + part.width, grid_.block_width);
                    pieces.push_back(piece);
                }
            }
        }
        return pieces;
    }

    /// Fills `packed` with the pixels as the file holds them, row after row.
    void pack(const Array& pixels, std::vector<std::byte>& packed) const {
        const layout::Packing packing(layout::packed_type(pixels.shape, scalar_type(grid_.scalar)),
                                      pixels, "The image");
        packed.resize(packing.size());
        packing.write(0, packed);
        if (form_.element->scalar == Scalar::boolean)
            std::ranges::replace(packed, std::byte{1}, std::byte{255});
    }

    void write_piece(const Rect& piece, std::span<const std::byte> packed,
                     std::vector<std::byte>& rows) {
        const std::uint64_t offset = grid_.offset_of(piece.z, piece.x, piece.y);
        const std::uint64_t stride = grid_.row_bytes(), size = piece.width * grid_.pixel_bytes;
        const std::uint64_t height = piece.height;
        if (size == stride) return file_.write_at(offset, packed);
        if (stride - size > most_rewritten_bytes) {
            for (std::uint64_t y = 0; y < height; ++y)
                file_.write_at(offset + (y * stride), packed.subspan(y * size, size));
            return;
        }
        rows.resize(((height - 1) * stride) + size);
        file_.read_at(offset, rows);
        for (std::uint64_t y = 0; y < height; ++y)
            std::memcpy(&rows[y * stride], &packed[y * size], size);
        file_.write_at(offset, rows);
    }

    const fs::path& path_;
    const File& file_;
    const ImageForm& form_;
    const Grid& grid_;
    std::uint64_t written_ = 0;
};

/// Copies a file to a pipe or a device.
void send(const File& file, const fs::path& path) {
    File out(path, File::Mode::write);
    std::vector<std::byte> bytes(bytes_per_strip);
    const std::uint64_t size = file.size().value_or(0);
    for (std::uint64_t at = 0; at < size; at += bytes.size())
        out.write(std::span(bytes).first(file.read_at(at, bytes)));
}

}  // namespace
}  // namespace pumice::io::tiff

namespace pumice::io {

void write_tiff(const fs::path& temporary, const ImageForm& form,
                const std::function<void(PixelStore&)>& fill) {
    const tiff::Grid grid(form);
    const Exif metadata = tiff::metadata_fields(form.metadata);
    // A pipe takes bytes only in order.
    std::error_code ignored;
    const bool is_stream = fs::is_other(temporary, ignored);
    const platform::File file = naming("write", temporary, [&] {
        using platform::File;
        File made = is_stream ? File::nameless() : File(temporary, File::Mode::read_write);
        made.reserve(grid.end);
        tiff::write_directories(made, grid, form.metadata.last_is_alpha, metadata);
        return made;
    });
    tiff::TiffStore store(temporary, file, form, grid);
    fill(store);
    store.require_complete();
    if (is_stream) naming("write", temporary, [&] { tiff::send(file, temporary); });
}

}  // namespace pumice::io
