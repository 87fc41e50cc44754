#pragma once

// Programs for microscopy use a file's description to say how its pages form a stack. ImageJ writes
// lines of "key=value", tifffile a JSON object, OME-TIFF an XML document, and Aperio the sizes of
// its levels. Other programs trust these, so a copy must not inherit one that is no longer true.

#include <cstdint>
#include <string_view>
#include <vector>

#include "pumice/image_metadata.hpp"

namespace pumice::io::tiff {

/// Returns the number of pages that a description claims, or 0. A page has `page_samples` samples.
std::uint64_t pages_described(std::string_view description, std::uint64_t page_samples);

/// Returns whether tifffile says that the pages of a series after its first have no directories.
bool omits_directories(std::string_view description);

/// Returns whether a description is about the layout of its file, rather than about the picture.
bool describes_layout(std::string_view description);

/// Returns whether a description says nothing but the shape of the array.
bool gives_only_shape(std::string_view description);

/// Leaves of the tags what stays true in a new file with this many pages: no statistics of the old
/// pixels, and no description of another layout. Returns whether a description was dropped.
bool remove_stale_text(std::vector<TiffTag>& tags, std::uint64_t pages);

}  // namespace pumice::io::tiff
