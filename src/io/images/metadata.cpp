#include "io/images/metadata.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "io/images/exif.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice {
namespace io {
namespace {

using Size = std::array<std::uint64_t, 2>;
using Pair = std::array<double, 2>;

// The GeoTIFF tags that tie pixels to the map, and the keys that describe the map.
constexpr std::uint16_t pixel_scale = 33550, tie_points = 33922, transformation = 34264,
                        geo_keys = 34735, rational_polynomials = 50844;
constexpr std::uint16_t short_type = 3, rational_type = 5, double_type = 12;
constexpr double exif_inch = 2, exif_centimetre = 3;

/// A Mapping takes a place in a new picture to the same place in the old one. Along each new axis,
/// the old coordinate is `offset` plus `step` times the new one.
struct Mapping {
    Pair step, offset{};
    /// Whether the new x runs along the old y.
    bool swaps = false;

    std::size_t old_axis(std::size_t axis) const { return swaps ? 1 - axis : axis; }

    /// Returns the mapping for coordinates whose origin is the middle of the first pixel, and not
    /// its corner.
    Mapping from_middles() const {
        return {step, {offset[0] + ((step[0] - 1) / 2), offset[1] + ((step[1] - 1) / 2)}, swaps};
    }

    Pair to_new(const Pair& old) const {
        return {(old[old_axis(0)] - offset[0]) / step[0], (old[old_axis(1)] - offset[1]) / step[1]};
    }
};

/// Returns the numbers of a tag, or null unless it has at least `count`.
std::vector<double>* numbers_of(std::vector<TiffTag>& tags, std::uint16_t code, std::size_t count) {
    const auto tag = std::ranges::find(tags, code, &TiffTag::code);
    return tag != tags.end() && tag->numbers.size() >= count ? &tag->numbers : nullptr;
}

/// Returns whether the GeoTIFF keys say that a pixel is a point at its middle, and not an area.
bool pixel_is_point(std::vector<TiffTag>& tags) {
    const std::vector<double>* keys = numbers_of(tags, geo_keys, 0);
    constexpr double raster_type = 1025, point = 2;
    for (std::size_t at = 4; keys != nullptr && at + 4 <= keys->size(); at += 4) {
        if ((*keys)[at] == raster_type) return (*keys)[at + 3] == point;
    }
    return false;
}

/// Replaces a scale and a tie point by the matrix that means the same, which can also turn a map.
void use_transformation(std::vector<TiffTag>& tags) {
    const std::vector<double>* scale = numbers_of(tags, pixel_scale, 3);
    const std::vector<double>* tie = numbers_of(tags, tie_points, 6);
    if (scale == nullptr || tie == nullptr) return;
    std::vector<double> matrix(16);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        matrix[5 * axis] = axis == 1 ? -(*scale)[axis] : (*scale)[axis];
        matrix[(4 * axis) + 3] = (*tie)[3 + axis] - (matrix[5 * axis] * (*tie)[axis]);
    }
    matrix.back() = 1;
    std::erase_if(tags, [](const TiffTag& tag) {
        return tag.code == pixel_scale || tag.code == tie_points || tag.code == transformation;
    });
    tags.push_back({transformation, double_type, std::move(matrix)});
}

/// Adjusts the model of a satellite's camera, whose coordinates start in the middle of a pixel.
void remap_polynomials(std::vector<double>& model, const Mapping& mapping) {
    constexpr std::size_t row_offset = 2, column_offset = 3, row_scale = 7, column_scale = 8;
    constexpr std::ptrdiff_t row_terms = 12, column_terms = 52;
    const Pair offset = mapping.from_middles().to_new({model[column_offset], model[row_offset]});
    const Pair scale{model[column_scale], model[row_scale]};
    model[column_offset] = offset[0];
    model[row_offset] = offset[1];
    model[column_scale] = scale[mapping.old_axis(0)] / mapping.step[0];
    model[row_scale] = scale[mapping.old_axis(1)] / mapping.step[1];
    if (mapping.swaps) {
        const auto columns = model.begin() + column_terms;
        std::swap_ranges(model.begin() + row_terms, columns, columns);
    }
}

/// Adjusts the GeoTIFF tags so that each place in the picture keeps its place on the map.
void remap_geotiff(std::vector<TiffTag>& tags, const Mapping& corners) {
    const Mapping mapping = pixel_is_point(tags) ? corners.from_middles() : corners;
    if (mapping.swaps || mapping.step[0] < 0 || mapping.step[1] < 0) use_transformation(tags);
    std::vector<double>* scale = numbers_of(tags, pixel_scale, 2);
    std::vector<double>* ties = numbers_of(tags, tie_points, 6);
    for (std::size_t at = 0; ties != nullptr && at + 6 <= ties->size(); at += 6) {
        double* tie = &(*ties)[at];
        Mapping moved = mapping;
        if (scale != nullptr) {
            // Many readers expect the tie point at pixel (0, 0), so it moves on the map instead.
            tie[3] += mapping.offset[0] * (*scale)[0];
            tie[4] -= mapping.offset[1] * (*scale)[1];
            moved.offset = {};
        }
        std::ranges::copy(moved.to_new({tie[0], tie[1]}), tie);
    }
    for (std::size_t axis = 0; scale != nullptr && axis < 2; ++axis)
        (*scale)[axis] *= std::abs(mapping.step[axis]);
    std::vector<double>* matrix = numbers_of(tags, transformation, 16);
    for (std::size_t at = 0; matrix != nullptr && at < 16; at += 4) {
        double* row = &(*matrix)[at];
        const Pair old{row[mapping.old_axis(0)], row[mapping.old_axis(1)]};
        for (std::size_t axis = 0; axis < 2; ++axis) {
            row[3] += old[axis] * mapping.offset[axis];
            row[axis] = old[axis] * mapping.step[axis];
        }
    }
    if (std::vector<double>* model = numbers_of(tags, rational_polynomials, 92))
        remap_polynomials(*model, corners);
}

/// Changes a property of XMP data, which is written as an attribute or as an element.
void set_xmp_number(std::string& xmp, std::string_view name, std::uint64_t value) {
    for (const std::string_view opening : {"=\"", "='", ">"}) {
        const std::string start = text::cat(name, opening);
        const std::size_t found = xmp.find(start);
        if (found == std::string::npos) continue;
        const std::size_t first = found + start.size();
        const std::size_t end = xmp.find_first_not_of("0123456789", first);
        if (end != first) xmp.replace(first, end - first, std::to_string(value));
    }
}

/// Adjusts all that depends on the grid of pixels. `size` is that of the new picture.
void remap(ImageMetadata& metadata, const Mapping& mapping, const Size& size) {
    const auto density = [&](const Pair& old, std::size_t axis) {
        return old[mapping.old_axis(axis)] / std::abs(mapping.step[axis]);
    };
    if (std::optional<Resolution>& resolution = metadata.resolution) {
        const Pair old{resolution->x, resolution->y};
        resolution = {density(old, 0), density(old, 1), resolution->unit};
    }
    using enum ExifTag;
    std::string& exif = metadata.exif;
    for (const auto& tags : {std::array{x_resolution, y_resolution},
                             std::array{focal_plane_x_resolution, focal_plane_y_resolution}}) {
        const auto x = exif_number(exif, tags[0]), y = exif_number(exif, tags[1]);
        for (std::size_t axis = 0; x && y && axis < 2; ++axis)
            set_exif_number(exif, tags[axis], density({*x, *y}, axis));
    }
    for (std::size_t axis = 0; axis < 2; ++axis) {
        const bool is_x = axis == 0;
        const auto side = static_cast<double>(size[axis]);
        set_exif_number(exif, is_x ? image_width : image_height, side);
        set_exif_number(exif, is_x ? pixel_x_dimension : pixel_y_dimension, side);
        set_xmp_number(metadata.xmp, is_x ? "tiff:ImageWidth" : "tiff:ImageLength", size[axis]);
        set_xmp_number(metadata.xmp, is_x ? "exif:PixelXDimension" : "exif:PixelYDimension",
                       size[axis]);
    }
    remap_geotiff(metadata.tiff_tags, mapping);
}

}  // namespace

Turn::Turn(std::uint32_t orientation)
    : swaps(orientation >= 5 && orientation <= 8),
      flips_x(orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7),
      flips_y(orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {}

ImageMetadata turned(ImageMetadata metadata, Turn turn, Size size) {
    drop_exif_thumbnail(metadata.exif);
    set_exif_number(metadata.exif, ExifTag::orientation, 1);
    if (!turn.swaps && !turn.flips_x && !turn.flips_y) return metadata;
    set_xmp_number(metadata.xmp, "tiff:Orientation", 1);
    if (turn.swaps) std::swap(size[0], size[1]);
    Mapping mapping{.step = {1, 1}, .swaps = turn.swaps};
    for (std::size_t axis = 0; axis < 2; ++axis) {
        if (!(axis == 0 ? turn.flips_x : turn.flips_y)) continue;
        mapping.step[axis] = -1;
        mapping.offset[axis] = static_cast<double>(size[axis]);
    }
    remap(metadata, mapping, size);
    return metadata;
}

ImageMetadata cropped(ImageMetadata metadata, std::array<std::int64_t, 2> corner, Size size) {
    const Pair offset{static_cast<double>(corner[0]), static_cast<double>(corner[1])};
    remap(metadata, {.step = {1, 1}, .offset = offset}, size);
    return metadata;
}

bool drop_georeferencing(ImageMetadata& metadata) {
    return std::erase_if(metadata.tiff_tags, [](const TiffTag& tag) {
               return tag.code == pixel_scale || tag.code == tie_points ||
                      tag.code == transformation || tag.code == rational_polynomials;
           }) != 0;
}

void strip_exif_prefix(std::string& exif) {
    constexpr std::string_view prefix("Exif\0\0", 6);
    std::string_view rest = exif;
    while (rest.starts_with(prefix)) rest.remove_prefix(prefix.size());
    exif.erase(0, exif.size() - rest.size());
}

void read_resolution_from_exif(ImageMetadata& metadata) {
    using enum Resolution::Unit;
    std::optional<Resolution>& resolution = metadata.resolution;
    if (resolution && resolution->unit != none) return;
    if (resolution && resolution->x == resolution->y) resolution.reset();
    const double x = exif_number(metadata.exif, ExifTag::x_resolution).value_or(0);
    const double y = exif_number(metadata.exif, ExifTag::y_resolution).value_or(0);
    const double unit = exif_number(metadata.exif, ExifTag::resolution_unit).value_or(exif_inch);
    if (!(x > 0 && y > 0 && std::isfinite(x + y))) return;
    if (unit == exif_inch || unit == exif_centimetre) {
        resolution = {x, y, unit == exif_inch ? inch : centimetre};
    } else if (x != y) {
        resolution = {x, y, none};
    }
}

void write_resolution_to_exif(ImageMetadata& metadata, bool adds) {
    if (!metadata.resolution) return;
    const auto [x, y, unit] = *metadata.resolution;
    const std::array<std::pair<ExifTag, double>, 3> values{
        {{ExifTag::x_resolution, x},
         {ExifTag::y_resolution, y},
         {ExifTag::resolution_unit, 1 + static_cast<int>(unit)}}};
    const bool has_some = exif_number(metadata.exif, ExifTag::x_resolution).has_value();
    for (const auto& [tag, value] : values) {
        const bool is_unit = tag == ExifTag::resolution_unit;
        if (exif_number(metadata.exif, tag)) {
            set_exif_number(metadata.exif, tag, value);
        } else if ((adds || has_some) && !(has_some && is_unit && value == exif_inch)) {
            Exif exif = parse_exif(metadata.exif);
            exif.image.push_back(ExifField::of_numbers(
                static_cast<std::uint16_t>(tag), is_unit ? short_type : rational_type, {value}));
            metadata.exif = exif_bytes(exif);
        }
    }
}

}  // namespace io

ImageMetadata resized(const ImageMetadata& metadata, std::array<std::uint64_t, 2> from,
                      std::array<std::uint64_t, 2> to) {
    if (std::min({from[0], from[1], to[0], to[1]}) == 0) {
        throw ValueError(text::cat("resized: the sizes are ", from[0], "x", from[1], " and ", to[0],
                                   "x", to[1], ", but each side must be at least 1."));
    }
    ImageMetadata result = metadata;
    io::strip_exif_prefix(result.exif);
    io::drop_exif_thumbnail(result.exif);
    const auto step = [&](std::size_t axis) {
        return static_cast<double>(from[axis]) / static_cast<double>(to[axis]);
    };
    if (from != to) io::remap(result, {.step = {step(0), step(1)}}, to);
    return result;
}

}  // namespace pumice
