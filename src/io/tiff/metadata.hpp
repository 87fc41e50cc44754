#pragma once

// Converts between the fields of a TIFF directory and ImageMetadata.

#include <cstdint>
#include <optional>

#include "io/images/exif.hpp"
#include "io/tiff/pages.hpp"
#include "pumice/image_files.hpp"

namespace pumice::io::tiff {

/// Returns the metadata of a page, without what the conversion of its colours makes untrue.
ImageMetadata read_metadata(const Source& source, const Page& page);

/// Returns the fields that hold `metadata` in the first directory of a file, and in the
/// directories that it points to. Throws a ValueError for a tag that cannot be written.
Exif metadata_fields(const ImageMetadata& metadata);

/// Returns whether readers take a field from each page, and not only from the first.
bool belongs_on_every_page(const ExifField& field);

/// Returns the value by which GDAL marks the pixels that have no data.
std::optional<double> no_data_value(const ImageMetadata& metadata);

}  // namespace pumice::io::tiff
