#pragma once

// EXIF data has the structure of a TIFF file with no pixels: a header, and directories of numbered
// fields. Most image files hold it as one block of bytes. In a TIFF file its fields are part of the
// file's own directories.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::io {

/// An ExifField is one entry of a directory, with its values.
struct ExifField {
    /// The numbers by which the TIFF specification knows the tag, and the type of its values.
    std::uint16_t code = 0, type = 0;
    /// The values in this machine's byte order. A rational is its numerator and its denominator,
    /// and text includes its closing zero.
    std::string bytes{};

    /// Makes a field of a numeric type. A rational becomes the nearest fraction that fits.
    static ExifField of_numbers(std::uint16_t code, std::uint16_t type,
                                const std::vector<double>& numbers);
    /// Returns the number of values.
    std::uint64_t count() const;
    /// Returns the values. Text and undefined data give their bytes.
    std::vector<double> numbers() const;
};

/// An Exif holds the directories of EXIF data, without the fields that point from one to another,
/// and without the thumbnail's directory.
struct Exif {
    /// The first directory, with fields such as the camera's make and the orientation.
    std::vector<ExifField> image{};
    /// The Exif directory, with the exposure, and the GPS and interoperability directories.
    std::vector<ExifField> photo{}, gps{}, interoperability{};
};

/// Parses EXIF data from its TIFF header on, in either byte order. What is damaged or lies outside
/// `data` is passed over. `data` may also be a whole TIFF or BigTIFF file, and then `image` gets
/// the fields of a page, including those that describe how the pixels are stored. `directory` is
/// the offset of that page's directory, or 0 for the first.
Exif parse_exif(std::string_view data, std::uint64_t directory = 0);

/// Returns the EXIF data that holds these directories, or no bytes if all are empty.
std::string exif_bytes(const Exif& exif);

// A maker's note may hold offsets into the data around it, so it survives only if nothing moves.
// The functions below therefore work on the bytes in place.

/// The codes of the fields that change with the picture. No code is used in both the first
/// directory and the Exif directory.
enum class ExifTag : std::uint16_t {
    image_width = 256,
    image_height = 257,
    orientation = 274,
    x_resolution = 282,
    y_resolution = 283,
    resolution_unit = 296,
    pixel_x_dimension = 40962,
    pixel_y_dimension = 40963,
    focal_plane_x_resolution = 41486,
    focal_plane_y_resolution = 41487,
};

/// Returns the value of a field that holds one number.
std::optional<double> exif_number(std::string_view data, ExifTag tag);
/// Changes the value of a field that holds one number. Does nothing if there is no such field.
void set_exif_number(std::string& data, ExifTag tag, double value);
/// Unlinks the thumbnail's directory, and erases the thumbnail.
void drop_exif_thumbnail(std::string& data);

}  // namespace pumice::io
