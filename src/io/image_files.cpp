// Reads and writes image files. The codecs are in rust/src/image_files.rs. This file limits the
// memory that decoding may take, applies the EXIF orientation, and converts pixels to a bit depth
// and a number of channels that the output format can hold.

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>

#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "pumice/image_files.hpp"
#include "pumice/npy.hpp"
#include "support/bridge.hpp"
#include "support/checked.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice {

/// An ImageHeader describes decoded pixels. It must match `Header` in rust/src/image_files.rs.
struct ImageHeader {
    std::uint32_t width, height, channels, channel_size, orientation;
};

extern "C" {
bool pumice_image_header(const char* file, std::size_t size, std::uint64_t max_bytes,
                         ImageHeader* header, BridgeBytes* message);
bool pumice_image_decode(const char* file, std::size_t size, std::uint64_t max_bytes,
                         std::byte* pixels, std::size_t pixels_size, BridgeBytes* message);
bool pumice_image_encode(const char* extension, const ImageHeader* header, const std::byte* pixels,
                         std::size_t size, BridgeBytes* out);
}

namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t max_file_size = std::uint64_t{16} << 30;
/// By default, decoded pixels may take this many bytes, or `max_expansion` times the file's size if
/// that is more.
constexpr std::uint64_t always_allowed = std::uint64_t{256} << 20;
constexpr std::uint64_t max_expansion = 200;
constexpr std::uint64_t max_preview_side = 2048;

/// A FileType says what pixels an image format can be written with. Channel sizes are in bytes.
struct FileType {
    std::string_view extension;
    std::uint32_t least_channel_size, most_channel_size;
    bool alpha, grey_with_alpha;
    std::uint64_t max_side;
};

constexpr auto file_types = std::to_array<FileType>({
    {"png", 1, 2, true, true, 0x7fffffff},
    {"jpg", 1, 1, false, false, 0xffff},
    {"jpeg", 1, 1, false, false, 0xffff},
    {"tif", 1, 4, true, false, 0xffffffff},
    {"tiff", 1, 4, true, false, 0xffffffff},
    {"exr", 4, 4, true, false, 0x3fffffff},
    {"webp", 1, 1, true, true, 16384},
});

/// Returns the extension of `path` in lower case, without its dot.
std::string type_name_of(const fs::path& path) {
    const std::string dotted = extension_of(path);
    return dotted.empty() ? dotted : dotted.substr(1);
}

bool is_npy(const fs::path& path) { return extension_of(path) == ".npy"; }

const FileType& file_type(std::string_view extension) {
    const auto* found = std::ranges::find(file_types, extension, &FileType::extension);
    if (found == file_types.end()) {
        throw Error(text::cat("Cannot write an image with the extension '", extension,
                              "'. Use png, jpg, tif, exr, webp or npy."));
    }
    return *found;
}

[[noreturn]] void throw_unreadable(const fs::path& path, std::string_view cause) {
    if (cause.find("for Tiff does not support") != std::string_view::npos) {
        throw Error(text::cat("Cannot read '", path.string(),
                              "': its pixels are of a kind that is not supported (", cause,
                              "). TIFF files with a palette, grey floats, grey with alpha or "
                              "signed integers are not read. Convert it to PNG, EXR or .npy."));
    }
    throw Error(text::cat(
        "Cannot read '", path.string(),
        "' as a PNG, JPEG, TIFF, EXR or WebP image: it is damaged, cut short or of another kind (",
        cause, ")."));
}

/// Removes the zeros that some programs leave between the headers of a JPEG file, which a strict
/// decoder takes for damage. Other bytes stay, as they may be a header that has lost its marker.
std::string without_jpeg_padding(std::string file) {
    if (!file.starts_with("\xFF\xD8")) return file;
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(file[at]); };
    constexpr unsigned char start_of_scan = 0xDA;
    std::string headers = file.substr(0, 2);
    for (std::size_t at = 2;;) {
        const std::size_t kind = file.find_first_not_of(std::string_view("\0\xFF", 2), at);
        if (kind >= file.size() - 2 || kind == at || byte(kind - 1) != 0xFF) return file;
        if (byte(kind) == start_of_scan) return std::move(file.replace(0, kind - 1, headers));
        const std::size_t length = (std::size_t{byte(kind + 1)} << 8) + byte(kind + 2);
        headers.append(file, kind - 1, 2 + length);
        at = kind + 1 + length;
    }
}

Scalar channel_type(std::uint32_t size) {
    if (size == 1) return Scalar::u8;
    return size == 2 ? Scalar::u16 : Scalar::f32;
}

void flip(Array& array, std::size_t axis) {
    array.data += static_cast<std::int64_t>(array.shape[axis] - 1) * array.strides[axis];
    array.strides[axis] = -array.strides[axis];
}

/// Returns a view of `pixels` that is flipped and rotated as an EXIF orientation (1 to 8) says.
Array upright(Array pixels, std::uint32_t orientation) {
    if (orientation >= 5) {
        std::swap(pixels.shape[0], pixels.shape[1]);
        std::swap(pixels.strides[0], pixels.strides[1]);
    }
    const std::uint32_t turn = (orientation - 1) % 4;
    if (turn == 1 || turn == 2) flip(pixels, 1);
    if (turn >= 2) flip(pixels, 0);
    return pixels;
}

/// Returns the bytes per channel that these pixels need. Integers other than uint8 and uint16 are
/// plain numbers rather than normalized values, and get the smallest size that holds them, so that
/// 0 to 255 makes an 8-bit picture. Throws a BindingError if `type` cannot hold them.
std::uint32_t needed_size(const Array& pixels, const FileType& type) {
    const Scalar scalar = pixels.element->scalar;
    if (scalar == Scalar::u8 || scalar == Scalar::boolean) return 1;
    if (scalar == Scalar::u16) return 2;
    if (scalar == Scalar::f16 || scalar == Scalar::f32 || scalar == Scalar::f64) return 4;
    const auto [least, most] = std::ranges::minmax(pixels.to_vector<double>());
    constexpr double exact_in_floats = 0x1p24;
    const std::uint32_t size = least < 0 || most > UINT16_MAX ? 4 : (most > UINT8_MAX ? 2 : 1);
    if (size <= type.most_channel_size && std::max(-least, most) <= exact_in_floats) return size;
    throw BindingError(text::cat("The image is ", name_of(scalar), " from ", least, " to ", most,
                                 ", which a ", type.extension, " file cannot hold. Convert it to ",
                                 "uint8, uint16 or floats from 0 to 1, or write a .npy file."));
}

/// Returns a row-major copy of an image of (height, width, channels) as uint8, uint16 or float32.
Array converted(const Array& pixels, Scalar scalar, std::uint32_t channels) {
    const auto encoding = scalar == Scalar::f32 ? layout::Encoding::real : layout::Encoding::unorm;
    return layout::converted(pixels, {name_of(scalar), channels, scalar, encoding}, "The image");
}

/// Converts pixels to the nearest bit depth and number of channels that the format can hold.
Array convert_for_file_type(const Array& pixels, const FileType& type) {
    const Scalar scalar = pixels.element->scalar;
    const bool narrow = scalar == Scalar::u8 || scalar == Scalar::boolean;
    const std::uint32_t size =
        std::clamp(needed_size(pixels, type), type.least_channel_size, type.most_channel_size);
    auto channels = static_cast<std::uint32_t>(pixels.shape[2]);
    if (channels == 2 && (!type.grey_with_alpha || (!narrow && scalar != Scalar::u16)))
        channels = 4;
    if (channels == 4 && !type.alpha) channels = 3;
    if (size == 4) channels = std::max(channels, 3U);
    return converted(pixels, channel_type(size), channels);
}

/// Returns the bytes of an image file in the format that `extension` names.
std::string encode(const Array& pixels, std::string_view extension) {
    const FileType& type = file_type(extension);
    const Array image = layout::with_channels(pixels, 2, "The image");
    const std::uint64_t height = image.shape[0];
    const std::uint64_t width = image.shape[1];
    if (image.count() == 0 || std::max(width, height) > type.max_side) {
        throw LimitError(text::cat("The image is ", width, "x", height, ", but each side of a ",
                                   type.extension, " file is 1 to ", type.max_side,
                                   " pixels long. Use another type of file, such as npy."));
    }
    const Array stored = convert_for_file_type(image, type);
    const ImageHeader header{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height),
                             static_cast<std::uint32_t>(stored.shape[2]),
                             size_of(stored.element->scalar), 1};
    BridgeBytes out;
    if (!pumice_image_encode(std::string(type.extension).c_str(), &header, stored.data,
                             stored.count() * header.channel_size, &out)) {
        throw Error(text::cat("Cannot encode the image as ", type.extension, ": ", out.view()));
    }
    return std::string(out.view());
}

}  // namespace

Array read_image(const fs::path& path, const ReadImageOptions& options) {
    if (is_npy(path)) return map_npy(path);
    const std::string file = without_jpeg_padding(read_file(path, max_file_size));
    const std::uint64_t limit =
        options.max_bytes.value_or(std::max(always_allowed, max_expansion * file.size()));
    // Decoders need room for their own tables, and some for a second copy of the pixels.
    const std::uint64_t working_memory =
        (2 * std::min(limit, ~std::uint64_t{0} / 4)) + always_allowed;
    BridgeBytes message;
    const auto fail = [&] { throw_unreadable(path, message.view()); };
    ImageHeader header{};
    if (!pumice_image_header(file.data(), file.size(), working_memory, &header, &message)) fail();
    const std::uint64_t count = std::uint64_t{header.width} * header.height;
    const std::uint64_t pixel_size = std::uint64_t{header.channels} * header.channel_size;
    if (count > limit / pixel_size) {
        throw LimitError(text::cat(
            "'", path.string(), "' is ", text::byte_count(file.size()), " long, but declares ",
            header.width, "x", header.height, " pixels, which would take more than ",
            text::byte_count(limit),
            ". If you trust it, raise the limit: max_bytes of read_image, or --max-bytes."));
    }
    Array pixels = Array::empty(scalar_type(channel_type(header.channel_size)),
                                {header.height, header.width, header.channels});
    if (count == 0) return pixels;
    if (!pumice_image_decode(file.data(), file.size(), working_memory, pixels.data,
                             count * pixel_size, &message)) {
        fail();
    }
    return upright(std::move(pixels), header.orientation);
}

Array thinned(const Array& pixels, std::uint64_t max_side) {
    if (max_side == 0) throw BindingError("thinned: max_side is 0, but must be at least 1.");
    Array view = layout::with_channels(pixels, 2, "The image");
    const std::uint64_t step =
        divide_up(std::max({view.shape[0], view.shape[1], max_side}), max_side);
    for (std::size_t axis = 0; axis < 2; ++axis) {
        view.shape[axis] = divide_up(view.shape[axis], step);
        view.strides[axis] *= static_cast<std::int64_t>(step);
    }
    return view;
}

std::string preview_png(const Array& pixels) {
    return encode(converted(thinned(pixels, max_preview_side), Scalar::u8, 4), "png");
}

void check_image_extension(const fs::path& path) {
    if (!is_npy(path)) file_type(type_name_of(path));
}

void write_image(const fs::path& path, const Array& pixels) {
    if (is_npy(path)) {
        save_npy(path, pixels);
        return;
    }
    const std::string file = encode(pixels, type_name_of(path));
    write_file(path, std::as_bytes(std::span(file)));
}

}  // namespace pumice
