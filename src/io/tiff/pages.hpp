#pragma once

#include <cstdint>
#include <vector>

#include "io/tiff/handle.hpp"
#include "pumice/type.hpp"
#include "support/checked.hpp"

namespace pumice::io::tiff {

/// Colours says what the first samples of a pixel mean. `plain` ones are used as they are.
enum class Colours : std::uint8_t { plain, min_is_white, palette, cmyk, cie_lab, icc_lab, xyz };

/// Coding says how the rows of a block are got from the file.
enum class Coding : std::uint8_t {
    /// They lie there uncompressed, so any part of them can be read.
    raw,
    /// A codec decodes them.
    compressed,
    /// libtiff's RGBA interface decodes them, and turns subsampled YCbCr into RGB.
    ycbcr,
};

/// A Page describes the picture of one directory. Where libtiff converts the colours, it describes
/// the converted ones.
struct Page {
    /// The offset of the directory in the file.
    std::uint64_t directory = 0;
    /// The depth is more than 1 where one directory stands for a whole stack of slices.
    std::uint64_t width = 0, height = 0, depth = 1;
    std::uint16_t orientation = 1;

    Coding coding = Coding::raw;
    /// Whether the codec is that of old JPEG, which finds the data for itself, and can only go
    /// forwards through whole blocks.
    bool old_jpeg = false;
    bool tiled = false;
    std::uint64_t block_width = 0, block_height = 0, block_depth = 1;
    /// The bytes from one slice to the next, if the directory lists only the blocks of the first.
    std::uint64_t slice_stride = 0;

    /// A pixel has `plane_samples` samples of `bits` bits in each of the planes.
    std::uint32_t planes = 1, plane_samples = 1, bits = 8;
    /// The smallest type that holds a sample.
    Scalar sample_type = Scalar::u8;
    Colours colours = Colours::plain;
    /// The samples that give the colour. They come before the extra ones.
    std::uint32_t colour_samples = 1;
    /// Whether the colour has been multiplied by the first extra sample.
    bool premultiplied = false;
    bool last_is_alpha = false;

    /// The type and the number of the channels of the pixels that are returned.
    Scalar channel_type = Scalar::u8;
    std::uint32_t channels = 1;

    std::uint32_t samples() const { return planes * plane_samples; }
    /// Returns the bytes in one row of a block.
    std::uint64_t row_bytes() const { return divide_up(block_width * plane_samples * bits, 8); }
    std::uint64_t block_bytes() const { return row_bytes() * block_height * block_depth; }
    std::uint64_t blocks_across() const { return divide_up(width, block_width); }
    std::uint64_t blocks_down() const { return divide_up(height, block_height); }
};

/// A Stack is the slices that are read from a file. Its pages are equally deep, and their slices
/// are numbered in turn.
struct Stack {
    std::vector<Page> pages;
    std::uint64_t first = 0, count = 0;
    /// Whether a directory that was passed over is a transparency mask.
    bool has_mask = false;
};

/// Describes the pages of a file, or the one that its options choose. Overviews, thumbnails and
/// masks are not pages. Throws an Error unless all have one size and one type of pixel.
Stack find_pages(Handle& handle);

/// Returns the current directory's palette as the 16-bit red, green and blue of each index in turn.
std::vector<std::uint16_t> palette_of(const Handle& handle);

/// Sets up the codec of the current directory to give the samples that its Page describes.
void prepare_codec(const Handle& handle);

}  // namespace pumice::io::tiff
