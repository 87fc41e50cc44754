#include "io/images/directories.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "support/checked.hpp"

namespace pumice::io {
namespace {

constexpr std::uint16_t long_type = 4, long8_type = 16;

template <class T>
std::string bytes_of(T value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Returns an offset, or a number of values.
std::string word_of(std::uint64_t value, bool big) {
    return big ? bytes_of(value) : bytes_of(static_cast<std::uint32_t>(value));
}

/// A Child is a directory to which a field of another points.
struct Child {
    std::uint16_t code;
    Exif directories;
};

std::vector<Child> children_of(const Exif& exif) {
    std::vector<Child> children;
    if (!exif.photo.empty()) {
        children.push_back(
            {photo_pointer, {.image = exif.photo, .interoperability = exif.interoperability}});
    } else if (!exif.interoperability.empty()) {
        children.push_back({interoperability_pointer, {.image = exif.interoperability}});
    }
    if (!exif.gps.empty()) children.push_back({gps_pointer, {.image = exif.gps}});
    return children;
}

}  // namespace

std::string header_bytes(std::uint64_t first_directory, bool big) {
    std::string header = std::endian::native == std::endian::little ? "II" : "MM";
    header += bytes_of<std::uint16_t>(big ? 43 : 42);
    if (big) header += bytes_of<std::uint16_t>(8) + bytes_of<std::uint16_t>(0);
    return header + word_of(first_directory, big);
}

std::string directory_bytes(const Exif& exif, const DirectoryPlace& place) {
    const bool big = place.big;
    const std::uint64_t word = big ? 8 : 4;
    std::vector<ExifField> fields = exif.image;
    const std::vector<Child> children = children_of(exif);
    const std::uint64_t count = fields.size() + children.size();
    std::string table = big ? bytes_of(count) : bytes_of(static_cast<std::uint16_t>(count));

    // What does not fit in an entry follows the table, and starts at an even offset.
    const std::uint64_t start = place.offset + table.size() + (count * (4 + (2 * word))) + word;
    std::string rest;
    const auto append = [&](const std::string& bytes) {
        const std::string offset = word_of(start + rest.size(), big);
        rest += bytes;
        rest.resize(round_up(rest.size(), 2));
        return offset;
    };
    for (const Child& child : children) {
        const DirectoryPlace its{.offset = start + rest.size(), .big = big};
        fields.push_back({child.code, big ? long8_type : long_type,
                          append(directory_bytes(child.directories, its))});
    }
    std::ranges::stable_sort(fields, {}, &ExifField::code);
    for (const ExifField& field : fields) {
        std::string value = field.bytes.size() > word ? append(field.bytes) : field.bytes;
        value.resize(word);
        table += bytes_of(field.code) + bytes_of(field.type) + word_of(field.count(), big) + value;
    }
    return table + word_of(place.last ? 0 : start + rest.size(), big) + rest;
}

}  // namespace pumice::io
