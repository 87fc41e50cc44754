#pragma once

// Lays out the header and the directories of a TIFF file, or of EXIF data, in this machine's byte
// order. BigTIFF differs only in having counts and offsets of 64 bits.

#include <cstdint>
#include <string>

#include "io/images/exif.hpp"

namespace pumice::io {

/// The codes of the fields that point to the other directories of EXIF data.
inline constexpr std::uint16_t photo_pointer = 34665, gps_pointer = 34853,
                               interoperability_pointer = 40965;

/// Returns the header of a file whose first directory lies at this offset.
std::string header_bytes(std::uint64_t first_directory, bool big);

/// A DirectoryPlace says where in a file a directory goes.
struct DirectoryPlace {
    std::uint64_t offset = 0;
    bool big = false;
    /// Whether it ends the chain. If not, the next directory comes straight after its bytes.
    bool last = true;
};

/// Returns a directory with the fields of `exif.image`, followed by their values and by the other
/// directories of `exif`, to which it points.
std::string directory_bytes(const Exif& exif, const DirectoryPlace& place);

}  // namespace pumice::io
