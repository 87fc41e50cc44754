#pragma once

// Makes pixels out of the samples in a block, in two steps. Unpacking gives each sample a whole
// number of bytes, and puts the planes together. Conversion then gives the colours their usual
// form.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/tiff/pages.hpp"

namespace pumice::io::tiff {

/// Unpacks one plane of `count` pixels, which start `first_bit` bits into `row`, to its place among
/// the samples at `out`. Unsigned samples of under 16 bits are scaled to the range of their type.
void unpack_samples(const Page& page, std::uint32_t plane, const std::byte* row,
                    std::uint64_t first_bit, std::uint64_t count, std::byte* out);

/// Gives one plane of `count` unpacked pixels the value that is nearest to `value`.
void fill_samples(const Page& page, std::uint32_t plane, double value, std::uint64_t count,
                  std::byte* out);

/// Returns whether the unpacked samples of a page differ from its pixels.
inline bool needs_conversion(const Page& page) {
    return page.colours != Colours::plain || page.premultiplied;
}

/// A Converter turns unpacked samples into grey or RGB with straight alpha, followed by any other
/// samples.
class Converter {
public:
    /// Both arguments must outlive the Converter.
    Converter(const Page& page, std::span<const std::uint16_t> palette)
        : page_(&page), palette_(palette) {}

    /// Converts `count` pixels. The samples may be overwritten.
    void convert(std::byte* samples, std::uint64_t count, std::byte* pixels);

private:
    void divide_by_alpha();
    void look_up_palette();
    void mix_inks();

    const Page* page_;
    std::span<const std::uint16_t> palette_;
    /// The samples of the pixels that are being converted, and their channels where the two differ
    /// in number.
    std::vector<double> values_, channels_;
};

}  // namespace pumice::io::tiff
