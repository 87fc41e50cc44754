#pragma once

// What the readers of all types of image file share.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "pumice/image_files.hpp"

namespace pumice::io {

/// Throws the Error for a file that cannot be decoded as `type`, such as "TIFF". `cause` is the
/// decoder's own phrase, with no full stop.
[[noreturn]] void throw_unreadable(const std::filesystem::path& path, std::string_view type,
                                   std::string_view cause);

/// Returns the most bytes that may be decoded at once from a file of `file_size` bytes.
std::uint64_t decoding_limit(std::uint64_t file_size, const ReadImageOptions& options);

/// Throws a LimitError that names the remedy if an array of `shape`, whose elements have
/// `element_size` bytes, exceeds the `decoding_limit`. The shape is as a PixelStore has it. Call
/// this before allocating memory of a size that the file dictates.
void check_decoded_size(const std::filesystem::path& path, std::uint64_t file_size,
                        const Shape& shape, std::uint64_t element_size,
                        const ReadImageOptions& options);

/// Returns `stored` as it is meant to be seen, given its EXIF or TIFF orientation. A value outside
/// 2 to 8 turns nothing. Each part that is read becomes one part of `stored`, whose shape must have
/// an axis of channels. The chunks and the metadata are turned too, and the orientation in the EXIF
/// and XMP data becomes 1.
std::shared_ptr<ImageFile> upright(std::shared_ptr<ImageFile> stored, std::uint32_t orientation);

/// An Extent gives the axes of a PixelStore's shape their names. One that is absent has length 1.
struct Extent {
    /// `shape` must have two, three or four axes.
    explicit Extent(const Shape& shape);

    /// Returns the rectangle of all pixels.
    Rect bounds() const;

    std::uint64_t pages = 1, height = 1, width = 1, channels = 1;
};

/// Throws an IndexError unless `part` is a rectangle of an image of this shape, and is not empty.
void check_part(const Shape& shape, const Rect& part);
/// Does the same, and throws a ValueError unless `pixels` has the shape of that part.
void check_part(const Shape& shape, const Rect& part, const Array& pixels);

/// Returns a file that is decoded whole at its first `read`. `decode` fills a row-major array of
/// zeros. `stored` has four axes, and the metadata as the file has it. The result is upright, by
/// `orientation` or else by the EXIF data. Throws a LimitError if the pixels exceed the limit.
std::shared_ptr<ImageFile> decoded_whole(const std::filesystem::path& path, std::uint64_t file_size,
                                         const ReadImageOptions& options, ImageForm stored,
                                         std::function<void(const Array& pixels)> decode,
                                         std::optional<std::uint32_t> orientation = {});

}  // namespace pumice::io
