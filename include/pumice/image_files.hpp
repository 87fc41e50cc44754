#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "pumice/array.hpp"
#include "pumice/export.hpp"

namespace pumice {

struct ReadImageOptions {
    /// The most bytes that the decoded pixels may take. The default is 256 MiB, or 200 times the
    /// size of the file if that is more, so that a small file cannot claim all memory.
    std::optional<std::uint64_t> max_bytes{};
};

/// Reads a PNG, JPEG, TIFF, EXR or WebP file, whose format is detected from its contents. Returns
/// an upright array of (height, width, channels) with the file's channels, as uint8, uint16 or
/// float32. Palette indices become colours, and no colour space is converted. A .npy file is mapped
/// into memory and returned as it is.
PUMICE_API Array read_image(const std::filesystem::path& path,
                            const ReadImageOptions& options = {});

/// Writes an array of (height, width[, channels]) in the format that the extension names, through
/// `replace_file`. Bit depth and channels are kept as far as the format allows: floats become 16
/// bits in PNG, JPEG and WebP have only 8 bits, and JPEG drops alpha.
PUMICE_API void write_image(const std::filesystem::path& path, const Array& pixels);

/// Throws an Error unless `write_image` supports the extension. Call it before long work.
PUMICE_API void check_image_extension(const std::filesystem::path& path);

/// Returns a view of an image that skips rows and columns evenly, so that no side is longer than
/// `max_side`.
PUMICE_API Array thinned(const Array& pixels, std::uint64_t max_side);

/// Returns the bytes of an 8-bit PNG file of the image, thinned to a size that suits a notebook.
PUMICE_API std::string preview_png(const Array& pixels);

}  // namespace pumice
