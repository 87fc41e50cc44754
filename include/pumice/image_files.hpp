#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "pumice/array.hpp"
#include "pumice/export.hpp"

namespace pumice {

struct ReadImageOptions {
    /// The most that the pixels may take in memory. The default is 256 MiB, or 200 times the size
    /// of the file if that is more, so that a small file cannot claim all memory.
    std::optional<std::uint64_t> max_bytes{};
};

/// The picture in a PNG, JPEG, TIFF, EXR or WebP file, known by its contents: an upright array of
/// (height, width, channels) that has the file's channels, as uint8, uint16 or float32. A palette
/// gives its colours. No colour space is converted. A .npy file is mapped into memory, as it is.
PUMICE_API Array read_image(const std::filesystem::path& path,
                            const ReadImageOptions& options = {});

/// Writes an array of (height, width[, channels]) as the type of file that the extension names,
/// through `replace_file`. Bit depth and channels are kept as far as that type has them: floats
/// become 16 bits in PNG, JPEG and WebP have only 8, and JPEG drops alpha.
PUMICE_API void write_image(const std::filesystem::path& path, const Array& pixels);

/// An Error unless `write_image` knows the extension, to be asked before long work.
PUMICE_API void check_image_extension(const std::filesystem::path& path);

/// A view of an image with so many pixels skipped that no side is longer than `max_side`.
PUMICE_API Array thinned(const Array& pixels, std::uint64_t max_side);

/// The bytes of an 8-bit PNG file of the image, thinned to a size that suits a notebook.
PUMICE_API std::string preview_png(const Array& pixels);

}  // namespace pumice
