#pragma once

// The description of one type of image file. src/io/images/file_types.cpp has the table of them.
//
// There are two kinds of row. A type that is streamed has `open` and `write`, and takes any pixels.
// A type that is decoded whole has `load`, `encoder` and `limits`. `open_image` and `write_image`
// do what all types share: they choose the row, check the shape, leave out metadata that has no
// place, convert the pixels to fit the limits, and replace the old file.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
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
inline constexpr MetadataKinds cicp = 1U << 9, iptc = 1U << 10;
/// The text whose keyword is "Comment", and all other text.
inline constexpr MetadataKinds comment = 1U << 11, other_text = 1U << 12;
}  // namespace holds

/// The PixelLimits of a type of file say what it can hold.
struct PixelLimits {
    /// The fewest and the most bytes in a channel: 1 for uint8, 2 for uint16 and 4 for float32.
    std::uint32_t least_size = 1, most_size = 1;
    /// Which channels it has besides RGB. With `bands` it has any number, of any meaning.
    bool grey = false, alpha = false, grey_with_alpha = false, bands = false;
    std::uint64_t max_side = 0;
    /// The most bytes in each of the EXIF, XMP and IPTC data, and in one text.
    std::uint64_t max_block_size = UINT32_MAX / 2;
    /// The fraction of a second in which the durations of frames are stored, or 0 for any.
    std::uint32_t ticks_per_second = 0;
    /// The bits that are kept of a 16-bit channel, if the type takes those.
    std::uint32_t deep_bits = 16;
    /// Whether a resolution must have a unit.
    bool needs_unit = false;
    /// What the type rounds in every picture, as a phrase for `losses_of_writing`.
    std::string_view rounding{};
};

/// A PageEncoder turns the pages of one image into the bytes of a file.
class PageEncoder {
public:
    virtual ~PageEncoder() = default;

    /// Takes the next page, a row-major array of (height, width, channels).
    virtual void add(const Array& page) = 0;
    /// Returns the file, after the last page.
    virtual std::string finish() = 0;
};

/// The number of bytes at the start of a file by which its type is recognized.
inline constexpr std::size_t signature_size = 64;

/// A Fill stores every pixel of a new image, a part at a time.
using Fill = std::function<void(PixelStore& out)>;

/// A FileType is a row of the table of image file types.
struct FileType {
    /// What messages call the type, such as "PNG".
    std::string_view name;
    /// The extensions that choose the type for writing, in lower case and separated by spaces.
    std::string_view extensions;
    /// Returns whether a file that starts with these bytes, which may be few, is of the type.
    /// A type without this function is read by its extension.
    bool (*recognizes)(std::string_view start) = nullptr;
    /// Reads the headers of a file. The ImageFile gives upright pixels with straight alpha.
    std::shared_ptr<ImageFile> (*open)(const std::filesystem::path& path,
                                       const ReadImageOptions& options) = nullptr;
    /// Writes a file at a temporary path, which has the extension that the user gave. The store
    /// that `fill` gets has the shape and the element type of `form`.
    void (*write)(const std::filesystem::path& temporary, const ImageForm& form,
                  const Fill& fill) = nullptr;
    /// Does what `open` does, given the file's bytes.
    std::shared_ptr<ImageFile> (*load)(const FileType& type, const std::filesystem::path& path,
                                       std::string&& bytes,
                                       const ReadImageOptions& options) = nullptr;
    /// Makes an encoder for a form that has four axes, and is within the limits.
    std::unique_ptr<PageEncoder> (*encoder)(const FileType& type, const ImageForm& form) = nullptr;
    /// The metadata that is stored. The rest is listed by `losses_of_writing`. A type with an
    /// encoder holds several pages if it holds their timing.
    MetadataKinds metadata = 0;
    PixelLimits limits{};
};

/// Returns the type that the extension of `path` names, or null if there is none.
const FileType* type_by_extension(const std::filesystem::path& path);
/// Returns the type that the extension of `path` names, or throws an Error that lists them all.
const FileType& type_to_write(const std::filesystem::path& path);
/// Returns the type of a file that starts with these bytes, or null if there is none.
const FileType* type_by_contents(std::string_view start);
/// Lists for a message the names of all types, as in "PNG, JPEG or TIFF".
std::string type_names();
/// Lists for a message one extension of each type that passes `test`, as in "png, tif or npy".
std::string extensions_where(const std::function<bool(const FileType&)>& test);

}  // namespace pumice::io
