#pragma once

// Keeps the parts of an image's metadata in step with each other and with its pixels.

#include <array>
#include <cstdint>
#include <string>

#include "pumice/image_metadata.hpp"

namespace pumice::io {

/// A Turn is what an EXIF orientation asks for: first the axes are swapped, then they are flipped.
struct Turn {
    /// A value outside 2 to 8 turns nothing.
    explicit Turn(std::uint32_t orientation);

    bool swaps = false, flips_x = false, flips_y = false;
};

/// Returns the metadata for a picture that has been turned upright. `size` is the (width, height)
/// of the picture as it was stored.
ImageMetadata turned(ImageMetadata metadata, Turn turn, std::array<std::uint64_t, 2> size);

/// Returns the metadata for the part of a picture that starts at `corner`, and has this (width,
/// height).
ImageMetadata cropped(ImageMetadata metadata, std::array<std::int64_t, 2> corner,
                      std::array<std::uint64_t, 2> size);

/// Removes the GeoTIFF tags that tie pixels to the map. Returns whether there were any.
bool drop_georeferencing(ImageMetadata& metadata);

/// Removes the prefix "Exif" that JPEG requires, and that some programs also put in other files.
void strip_exif_prefix(std::string& exif);

/// Takes the resolution from the EXIF data if the file has none with a unit. Square pixels with no
/// unit are no resolution at all.
void read_resolution_from_exif(ImageMetadata& metadata);

/// Makes the EXIF data agree with the resolution. If `adds` is set, missing fields are added.
void write_resolution_to_exif(ImageMetadata& metadata, bool adds);

}  // namespace pumice::io
