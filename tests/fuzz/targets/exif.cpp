// EXIF data: parsed, written again, and edited in place as turning and resizing do.

#include "io/images/exif.hpp"

#include "fuzz/targets/targets.hpp"
#include "io/images/metadata.hpp"

namespace pumice::fuzz {

bool exif(std::string_view input) {
    const io::Exif parsed = io::parse_exif(input);
    const std::string written = io::exif_bytes(parsed);
    promise(io::exif_bytes(io::parse_exif(written)) == written, "EXIF reads back the same");

    ImageMetadata metadata{.exif = std::string(input), .xmp = std::string(input)};
    io::read_resolution_from_exif(metadata);
    metadata = resized(io::turned(metadata, io::Turn(6), {3, 2}), {2, 3}, {70'000, 1});
    promise(metadata.exif.size() <= input.size(), "edits are made in place");
    io::write_resolution_to_exif(metadata, true);
    return !parsed.photo.empty();
}

}  // namespace pumice::fuzz
