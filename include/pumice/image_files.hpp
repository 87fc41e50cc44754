#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/export.hpp"
#include "pumice/image_metadata.hpp"
#include "pumice/pixel_store.hpp"

namespace pumice {

struct ReadImageOptions {
    /// The most bytes that the decoded pixels may take. The default is 256 MiB, or 200 times the
    /// size of the file if that is more, so that a small file cannot claim all memory.
    std::optional<std::uint64_t> max_bytes{};
    /// Takes a .npy or Zarr array of three axes as (depth, height, width), and gives it an axis of
    /// one channel. Otherwise the last of three axes is the channels.
    bool volume = false;
    /// The names of the channels to read from an EXR file, in order. By default they are R, G, B
    /// and A, or all channels of the first part if the file has no colours.
    std::vector<std::string> channels{};
    /// The one page to read from a TIFF file, counted from 0. Pages that differ in size or type can
    /// be read only in this way.
    std::optional<std::uint64_t> page{};
};

class ImageFile;

/// Opens a file of any type that `read_image` takes, and decodes none of its pixels. Several
/// threads may read from the result.
PUMICE_API std::shared_ptr<ImageFile> open_image(const std::filesystem::path& path,
                                                 const ReadImageOptions& options = {});

/// An ImageFile is an image on disk, opened for reading. TIFF, .npy and Zarr are read a part at a
/// time, in bounded memory. Other types are decoded whole at the first `read`.
class PUMICE_API ImageFile : public PixelStore {
public:
    virtual const ImageMetadata& metadata() const = 0;
    /// Throws a BindingError. Files are written with `write_image`.
    void write(const Rect& part, const Array& pixels) final;
    /// Reads every pixel. Throws a LimitError if that exceeds `ReadImageOptions::max_bytes`.
    Array read_all();

    /// These two return what `open_image` was given, with the path made absolute.
    const std::filesystem::path& path() const { return path_; }
    const ReadImageOptions& options() const { return options_; }

private:
    friend PUMICE_API std::shared_ptr<ImageFile> open_image(const std::filesystem::path&,
                                                            const ReadImageOptions&);

    std::filesystem::path path_;
    ReadImageOptions options_;
};

/// An ImageForm describes an image that is about to be written.
struct ImageForm {
    /// The shape, as a PixelStore has it.
    Shape shape;
    TypePtr element;
    ImageMetadata metadata{};
    /// Whether a .npy or Zarr array keeps the axis of channels, if there is only one channel.
    bool channel_axis = true;
};

/// Writes an image that `fill` stores a part at a time, in the type of file that the extension
/// names. `fill` must write each pixel once; that is fastest page by page, row after row, in whole
/// chunks. TIFF, .npy and Zarr are written in bounded memory. An old file is replaced only if
/// `fill` returns. Throws before calling `fill` if the type cannot hold the pages or the channels.
PUMICE_API void write_image(const std::filesystem::path& path, const ImageForm& form,
                            const std::function<void(PixelStore& out)>& fill);

/// Lists what `write_image` would round or leave out, as phrases such as "the GeoTIFF tags" or "8
/// of each channel's 16 bits".
PUMICE_API std::vector<std::string> losses_of_writing(const std::filesystem::path& path,
                                                      const ImageForm& form);

/// Reads a PNG, JPEG, TIFF, EXR, WebP, GIF, BMP, Radiance or AVIF file, whose type is detected from
/// its contents, or a Zarr array. Returns an upright array of (height, width, channels) with the
/// file's channels and bit depth. Several pages or frames are a leading axis. Palette indices
/// become colours, and no colour space is converted. A .npy file is mapped into memory and returned
/// as it is. `metadata`, if given, receives the file's.
PUMICE_API Array read_image(const std::filesystem::path& path, const ReadImageOptions& options = {},
                            ImageMetadata* metadata = nullptr);

/// Writes an array of (height, width[, channels]) or (pages, height, width, channels) in the type
/// of file that the extension names, through `replace_file`. Samples are rounded to the nearest bit
/// depth that the type has. Throws a BindingError if it cannot hold the pages, the channels, or
/// alpha that is not opaque.
PUMICE_API void write_image(const std::filesystem::path& path, const Array& pixels,
                            const ImageMetadata& metadata = {});

/// Throws an Error unless `write_image` supports the extension. Call it before long work.
PUMICE_API void check_image_extension(const std::filesystem::path& path);

/// Returns a view of an image that skips rows and columns evenly, so that no side is longer than
/// `max_side`.
PUMICE_API Array thinned(const Array& pixels, std::uint64_t max_side);

/// Returns the bytes of an 8-bit PNG file of the image, thinned to a size that suits a notebook.
PUMICE_API std::string preview_png(const Array& pixels);

}  // namespace pumice
