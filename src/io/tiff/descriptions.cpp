#include "io/tiff/descriptions.hpp"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::io::tiff {
namespace {

/// ImageJ's keys for the axes of a stack and their scale. Its others are about the samples' values.
constexpr auto imagej_axis_keys = std::to_array<std::string_view>(
    {"ImageJ", "images", "channels", "slices", "frames", "hyperstack", "mode", "order", "unit",
     "yunit", "zunit", "tunit", "spacing", "finterval", "fps", "loop"});

bool is_imagej(std::string_view description) { return description.starts_with("ImageJ="); }

bool is_tifffile(std::string_view description) {
    return description.starts_with('{') && description.find("\"shape\":") != description.npos;
}

/// Returns the text between `before` and the next `end`, or the end of the text.
std::string_view text_after(std::string_view text, std::string_view before, char end) {
    const std::size_t at = text.find(before);
    if (at == text.npos) return {};
    text.remove_prefix(at + before.size());
    return text.substr(0, text.find(end));
}

std::uint64_t number_in(std::string_view digits, std::uint64_t otherwise) {
    std::from_chars(digits.data(), digits.data() + digits.size(), otherwise);
    return otherwise;
}

std::uint64_t imagej_pages(std::string_view description) {
    return number_in(text_after(description, "\nimages=", '\n'), 1);
}

std::string imagej_axes(std::string_view description) {
    std::string kept;
    for (const std::string_view line : text::fields(description, "\n")) {
        if (std::ranges::count(imagej_axis_keys, line.substr(0, line.find('='))) > 0)
            kept += text::cat(line, "\n");
    }
    return kept;
}

std::string without_statistics(std::string xml) {
    constexpr std::string_view start = "<Item name=\"STATISTICS_", end = "</Item>";
    for (std::size_t at = xml.find(start); at != xml.npos; at = xml.find(start, at)) {
        const std::size_t last = xml.find(end, at);
        if (last == xml.npos) break;
        xml.erase(at, last + end.size() - at);
    }
    return xml;
}

}  // namespace

std::uint64_t pages_described(std::string_view description, std::uint64_t page_samples) {
    if (is_imagej(description)) return imagej_pages(description);
    if (!is_tifffile(description) || page_samples == 0) return 0;
    std::vector<std::uint64_t> shape;
    for (const std::string_view length :
         text::fields(text_after(description, "\"shape\": [", ']'), ","))
        shape.push_back(number_in(length, 0));
    const std::uint64_t samples = product(shape);
    return samples % page_samples == 0 ? samples / page_samples : 0;
}

bool omits_directories(std::string_view description) {
    return is_tifffile(description) && description.find("\"truncated\": true") != description.npos;
}

bool describes_layout(std::string_view description) {
    return is_imagej(description) || is_tifffile(description) ||
           description.starts_with("Aperio ") || text::trim(description).ends_with("OME>");
}

bool gives_only_shape(std::string_view description) {
    return is_tifffile(description) && std::ranges::count(description, ':') == 1;
}

bool remove_stale_text(std::vector<TiffTag>& tags, std::uint64_t pages) {
    bool dropped = false;
    for (TiffTag& tag : tags) {
        if (tag.code == TIFFTAG_GDAL_METADATA) tag.text = without_statistics(std::move(tag.text));
        if (tag.code != TIFFTAG_IMAGEDESCRIPTION || !describes_layout(tag.text)) continue;
        const bool is_true = is_imagej(tag.text) && imagej_pages(tag.text) == pages;
        tag.text = is_true ? imagej_axes(tag.text) : "";
        dropped = dropped || !is_true;
    }
    return dropped;
}

}  // namespace pumice::io::tiff
