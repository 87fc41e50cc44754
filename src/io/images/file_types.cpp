// The table of the types of image file. file_type.hpp explains its rows.

#include <algorithm>
#include <array>
#include <vector>

#include "io/arrays/array_files.hpp"
#include "io/images/codecs.hpp"
#include "io/images/file_type.hpp"
#include "io/tiff/tiff.hpp"
#include "pumice/error.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

using Bytes = std::string_view;

bool has_at(Bytes start, std::size_t offset, Bytes text) {
    return start.substr(std::min(offset, start.size())).starts_with(text);
}

/// An AVIF file starts with a list of brands, among which is that of a picture or a sequence.
bool is_avif(Bytes start) {
    for (std::size_t at = 8; has_at(start, 4, "ftyp") && at < start.size(); at += 4) {
        if (has_at(start, at, "avif") || has_at(start, at, "avis")) return true;
    }
    return false;
}

constexpr MetadataKinds photo_metadata =
    holds::icc_profile | holds::resolution | holds::exif | holds::xmp;
/// A JPEG segment has 65,533 bytes, of which the name of XMP data takes 29.
constexpr std::uint64_t max_jpeg_block_size = 65'504;

constexpr auto file_types = std::to_array<FileType>({
    {.name = "PNG",
     .extensions = "png apng",
     .recognizes = [](Bytes start) { return start.starts_with("\x89PNG\r\n\x1A\n"); },
     .load = load_in_rust,
     .encoder = encoder_in_rust,
     .metadata = photo_metadata | holds::gamma | holds::chromaticities | holds::cicp |
                 holds::comment | holds::other_text | holds::timing,
     .limits = {.most_size = 2,
                .grey = true,
                .alpha = true,
                .grey_with_alpha = true,
                .max_side = INT32_MAX}},
    {.name = "JPEG",
     .extensions = "jpg jpeg",
     .recognizes = [](Bytes start) { return start.starts_with("\xFF\xD8"); },
     .load = load_in_rust,
     .encoder = encoder_in_rust,
     .metadata = photo_metadata | holds::iptc | holds::comment,
     .limits = {.grey = true, .max_side = UINT16_MAX, .max_block_size = max_jpeg_block_size}},
    {.name = "TIFF",
     .extensions = "tif tiff",
     .recognizes = is_tiff,
     .open = open_tiff,
     .write = write_tiff,
     .metadata = photo_metadata | holds::iptc | holds::chromaticities | holds::tiff_tags},
    {.name = "EXR",
     .extensions = "exr",
     .recognizes = [](Bytes start) { return start.starts_with("v/1\x01"); },
     .load = load_in_rust,
     .encoder = encoder_in_rust,
     .metadata = holds::chromaticities | holds::resolution | holds::channel_names,
     .limits = {.least_size = 4, .most_size = 4, .bands = true, .max_side = INT32_MAX / 2}},
    {.name = "WebP",
     .extensions = "webp",
     .recognizes =
         [](Bytes start) { return start.starts_with("RIFF") && has_at(start, 8, "WEBP"); },
     .load = load_in_rust,
     .encoder = encoder_in_rust,
     .metadata = holds::icc_profile | holds::exif | holds::xmp | holds::timing,
     .limits = {.alpha = true, .max_side = 16'384, .ticks_per_second = 1000}},
    {.name = "GIF",
     .extensions = "gif",
     .recognizes = [](Bytes start) { return start.starts_with("GIF8"); },
     .load = load_in_rust,
     .encoder = encoder_in_rust,
     .metadata = holds::icc_profile | holds::timing,
     .limits = {.alpha = true,
                .max_side = UINT16_MAX,
                .ticks_per_second = 100,
                .rounding = "any colours past 256 in a frame, and any partial transparency"}},
    {.name = "BMP",
     .extensions = "bmp",
     .recognizes = [](Bytes start) { return start.starts_with("BM"); },
     .load = load_in_rust,
     .encoder = encoder_in_rust,
     .metadata = holds::resolution,
     .limits = {.alpha = true, .max_side = UINT16_MAX, .needs_unit = true}},
    {.name = "Radiance",
     .extensions = "hdr",
     .recognizes = [](Bytes start) { return start.starts_with("#?"); },
     .load = load_in_rust,
     .encoder = encoder_in_rust,
     .limits = {.least_size = 4,
                .most_size = 4,
                .max_side = INT32_MAX,
                .rounding = "any negative values, and all but 8 significant bits of a colour"}},
    {.name = "AVIF",
     .extensions = "avif",
     .recognizes = is_avif,
     .load = load_avif,
     .encoder = avif_encoder,
     .metadata = holds::icc_profile | holds::cicp | holds::exif | holds::xmp | holds::timing,
     .limits = {.most_size = 2,
                .grey = true,
                .alpha = true,
                .grey_with_alpha = true,
                .max_side = 16'384,
                .deep_bits = 12}},
    {.name = ".npy", .extensions = "npy", .open = open_npy, .write = write_npy},
    {.name = "Zarr", .extensions = "zarr", .open = open_zarr, .write = write_zarr},
});

/// Joins words as in "a, b or c".
std::string alternatives(std::vector<std::string> words) {
    const std::string last = words.back();
    words.pop_back();
    return words.empty() ? last : text::cat(text::join(words), " or ", last);
}

/// Returns the extension of `path` in lower case, without its dot. A folder's path may end in a
/// separator.
std::string bare_extension(const std::filesystem::path& path) {
    const std::string dotted = extension_of(path.has_filename() ? path : path.parent_path());
    return dotted.empty() ? dotted : dotted.substr(1);
}

}  // namespace

const FileType* type_by_extension(const std::filesystem::path& path) {
    const std::string extension = bare_extension(path);
    const auto found = std::ranges::find_if(file_types, [&](const FileType& type) {
        return std::ranges::count(text::split(type.extensions, " "), extension) > 0;
    });
    return found == file_types.end() ? nullptr : &*found;
}

const FileType& type_to_write(const std::filesystem::path& path) {
    if (const FileType* type = type_by_extension(path)) return *type;
    throw Error(text::cat("Cannot write an image with the extension '", bare_extension(path),
                          "'. Use ", extensions_where([](const FileType&) { return true; }), "."));
}

const FileType* type_by_contents(std::string_view start) {
    const auto found = std::ranges::find_if(file_types, [&](const FileType& type) {
        return type.recognizes != nullptr && type.recognizes(start.substr(0, signature_size));
    });
    return found == file_types.end() ? nullptr : &*found;
}

std::string type_names() {
    std::vector<std::string> names;
    names.reserve(file_types.size());
    for (const FileType& type : file_types) names.emplace_back(type.name);
    return alternatives(std::move(names));
}

std::string extensions_where(const std::function<bool(const FileType&)>& test) {
    std::vector<std::string> extensions;
    for (const FileType& type : file_types) {
        if (test(type)) extensions.push_back(text::split(type.extensions, " ").front());
    }
    return alternatives(std::move(extensions));
}

}  // namespace pumice::io
