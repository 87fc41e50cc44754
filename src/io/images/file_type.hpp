#pragma once

// The description of one type of image file. src/io/images/file_types.cpp has the table of them.
//
// To add a type, write its `open` and `write` functions and give it a row there. `open_image` and
// `write_image` do what all types share: they choose the row, check the shape, leave out metadata
// that has no place, convert the pixels if the row has limits, and replace the old file.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "pumice/image_files.hpp"

namespace pumice::io {

/// A MetadataKinds is a set of the members of ImageMetadata, as the bits in `holds`.
using MetadataKinds = std::uint32_t;

namespace holds {
inline constexpr MetadataKinds icc_profile = 1U << 0, gamma = 1U << 1, chromaticities = 1U << 2,
                               resolution = 1U << 3, exif = 1U << 4, xmp = 1U << 5,
                               tiff_tags = 1U << 6, channel_names = 1U << 7;
/// The durations of frames, and the number of plays.
inline constexpr MetadataKinds timing = 1U << 8;
}  // namespace holds

struct PixelLimits;

/// A Fill stores every pixel of a new image, a part at a time.
using Fill = std::function<void(PixelStore& out)>;

/// A FileType is a row of the table of image file types.
struct FileType {
    /// What messages call the type, such as "PNG".
    std::string_view name;
    /// The extensions that choose the type for writing, in lower case and separated by spaces.
    std::string_view extensions;
    /// Returns whether a file that starts with these bytes, 64 or all that it has, is of the type.
    /// A type without this function is read by its extension.
    bool (*recognizes)(std::string_view start) = nullptr;
    /// Reads the headers of a file. The ImageFile gives upright pixels with straight alpha.
    std::shared_ptr<ImageFile> (*open)(const std::filesystem::path& path,
                                       const ReadImageOptions& options) = nullptr;
    /// Writes a file at a temporary path, which has the extension that the user gave. The store
    /// that `fill` gets has the shape and the element type of `form`.
    void (*write)(const std::filesystem::path& temporary, const ImageForm& form,
                  const Fill& fill) = nullptr;
    /// The metadata that `write` stores. The rest is listed by `losses_of_writing`.
    MetadataKinds metadata = 0;
    /// The pixels that the type can hold. Without limits it takes any type and number of channels,
    /// and any number of pages.
    const PixelLimits* limits = nullptr;
};

}  // namespace pumice::io
