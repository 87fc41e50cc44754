#pragma once

// What an image file holds beside its pixels. It is carried from an input file to an output file,
// also of another type, as far as that type has a place for it.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pumice/export.hpp"

namespace pumice {

/// A Resolution is the number of pixels in one unit of length, across and down.
struct Resolution {
    /// With no unit, the two numbers give only the shape of a pixel.
    enum class Unit : std::uint8_t { none, inch, centimetre };

    double x = 0, y = 0;
    Unit unit = Unit::inch;

    bool operator==(const Resolution&) const = default;
};

/// A TiffTag is a field of a TIFF directory, which holds either numbers or text.
struct TiffTag {
    /// The numbers by which the TIFF specification knows the tag, and the type of its values.
    std::uint16_t code = 0, type = 0;
    std::vector<double> numbers{};
    std::string text{};

    bool operator==(const TiffTag&) const = default;
};

struct ImageMetadata {
    /// The bytes of an ICC colour profile.
    std::string icc_profile{};
    /// The power to which light was raised to give the samples, as PNG has it: 1 for linear light.
    std::optional<double> gamma{};
    /// The CIE x and y of white, red, green and blue.
    std::optional<std::array<double, 8>> chromaticities{};
    /// The rendering intent, from 0 to 3, of a picture that is marked as sRGB.
    std::optional<std::uint8_t> srgb_intent{};
    /// The colour primaries and the transfer function, by their numbers in ITU-T H.273. Wide-gamut
    /// and HDR pictures in AVIF and PNG often have these in place of a profile.
    std::optional<std::array<std::uint8_t, 2>> cicp{};
    std::optional<Resolution> resolution{};
    /// EXIF data, from its TIFF header on. Pixels are read upright, so its orientation is 1. The
    /// thumbnail is left out, since it would go on showing the picture as it was.
    std::string exif{};
    std::string xmp{};
    /// The IPTC records, in which photographers keep captions, keywords and credits.
    std::string iptc{};
    /// PNG's text in UTF-8, by keyword. A JPEG file's comment has the keyword "Comment".
    std::map<std::string, std::string> text{};
    /// The GeoTIFF and GDAL tags, and descriptive ones such as the copyright.
    std::vector<TiffTag> tiff_tags{};

    /// The seconds for which each frame of an animation is shown.
    std::vector<double> durations{};
    /// How many times an animation plays; 0 for ever.
    std::uint32_t plays = 0;
    /// The name of each channel, if the file has names.
    std::vector<std::string> channel_names{};
    /// Whether the last of two or four channels is alpha. If not, it is a band of data.
    bool last_is_alpha = true;
    /// Names what else the file shows: a TIFF file's masks, an MPO file's further pictures, or an
    /// EXR file's other channels, which `ReadImageOptions::channels` can choose.
    std::vector<std::string> unread_channels{};

    bool operator==(const ImageMetadata&) const = default;
};

/// Returns the metadata for a copy of a picture that shows the same area with other numbers of
/// pixels. Both sizes are (width, height).
PUMICE_API ImageMetadata resized(const ImageMetadata& metadata, std::array<std::uint64_t, 2> from,
                                 std::array<std::uint64_t, 2> to);

}  // namespace pumice
