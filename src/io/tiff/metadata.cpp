#include "io/tiff/metadata.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "io/tiff/descriptions.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::io::tiff {
namespace {

/// GeoTIFF's scale, tie points, transformation and three tags of keys, a satellite's rational
/// polynomials, and GDAL's two tags.
constexpr auto map_tags =
    std::to_array<std::uint16_t>({33550, 33922, 34264, 34735, 34736, 34737, TIFFTAG_RPCCOEFFICIENT,
                                  TIFFTAG_GDAL_METADATA, TIFFTAG_GDAL_NODATA});
/// The descriptive tags that EXIF has too. A file with one of them has EXIF data.
constexpr auto credit_tags =
    std::to_array<std::uint16_t>({TIFFTAG_MAKE, TIFFTAG_MODEL, TIFFTAG_ARTIST, TIFFTAG_COPYRIGHT});
constexpr auto other_descriptive_tags = std::to_array<std::uint16_t>(
    {TIFFTAG_DOCUMENTNAME, TIFFTAG_IMAGEDESCRIPTION, TIFFTAG_DATETIME});
/// The other tags of a first directory that belong to EXIF: the software, and Windows' rating,
/// title, comment, author, keywords and subject.
constexpr auto other_exif_tags = std::to_array<std::uint16_t>(
    {TIFFTAG_SOFTWARE, 18246, 18249, 40091, 40092, 40093, 40094, 40095});

/// The tags for the size and the colour of a pixel.
constexpr auto pixel_meaning_tags = std::to_array<std::uint16_t>(
    {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, TIFFTAG_RESOLUTIONUNIT, TIFFTAG_WHITEPOINT,
     TIFFTAG_PRIMARYCHROMATICITIES, TIFFTAG_ICCPROFILE});

/// The first and last tags of the ranges that say how pixels are stored, that point into the file,
/// or for which ImageMetadata has members.
constexpr auto reserved_tags = std::to_array<std::array<std::uint16_t, 2>>({
    {0, TIFFTAG_FILLORDER},
    {TIFFTAG_STRIPOFFSETS, TIFFTAG_PLANARCONFIG},
    {TIFFTAG_FREEOFFSETS, TIFFTAG_PAGENUMBER},
    {TIFFTAG_PREDICTOR, TIFFTAG_JPEGTABLES},
    {TIFFTAG_GLOBALPARAMETERSIFD, TIFFTAG_XMLPACKET},
    {TIFFTAG_MATTEING, TIFFTAG_TILEDEPTH},
    {TIFFTAG_RICHTIFFIPTC, TIFFTAG_RICHTIFFIPTC},
    {TIFFTAG_EXIFIFD, TIFFTAG_EXIFIFD},
    {TIFFTAG_ICCPROFILE, TIFFTAG_ICCPROFILE},
    {TIFFTAG_GPSIFD, TIFFTAG_GPSIFD},
    {TIFFTAG_INTEROPERABILITYIFD, TIFFTAG_INTEROPERABILITYIFD},
});

bool is_among(std::uint16_t code, std::span<const std::uint16_t> codes) {
    return std::ranges::find(codes, code) != codes.end();
}

bool is_reserved(std::uint16_t code) {
    return std::ranges::any_of(reserved_tags,
                               [&](auto range) { return code >= range[0] && code <= range[1]; });
}

const ExifField* find_field(const Exif& exif, std::uint16_t code) {
    const auto found = std::ranges::find(exif.image, code, &ExifField::code);
    return found == exif.image.end() ? nullptr : &*found;
}

std::vector<double> numbers_of(const Exif& exif, std::uint16_t code) {
    const ExifField* field = find_field(exif, code);
    return field == nullptr ? std::vector<double>{} : field->numbers();
}

std::string text_of(const ExifField& field) {
    return field.bytes.substr(0, field.bytes.find_last_not_of('\0') + 1);
}

/// Returns a field as a tag, which is empty if its type is one that only BigTIFF has.
TiffTag tag_of(const ExifField& field) {
    if (field.type > TIFF_DOUBLE) return {};
    if (field.type == TIFF_ASCII) return {field.code, field.type, {}, text_of(field)};
    return {field.code, field.type, field.numbers()};
}

std::optional<Resolution> resolution_of(const Exif& exif) {
    const std::vector<double> x = numbers_of(exif, TIFFTAG_XRESOLUTION);
    const std::vector<double> y = numbers_of(exif, TIFFTAG_YRESOLUTION);
    const std::vector<double> unit = numbers_of(exif, TIFFTAG_RESOLUTIONUNIT);
    if (x.empty() || y.empty() || !(x[0] > 0 && y[0] > 0 && std::isfinite(x[0] + y[0]))) return {};
    Resolution resolution{x[0], y[0]};
    if (!unit.empty() && unit[0] == RESUNIT_NONE) resolution.unit = Resolution::Unit::none;
    if (!unit.empty() && unit[0] == RESUNIT_CENTIMETER)
        resolution.unit = Resolution::Unit::centimetre;
    // Programs that know no resolution write this one.
    if (resolution == Resolution{1, 1, Resolution::Unit::none}) return {};
    return resolution;
}

void read_colour_space(const Exif& exif, ImageMetadata& metadata) {
    if (const ExifField* profile = find_field(exif, TIFFTAG_ICCPROFILE))
        metadata.icc_profile = profile->bytes;
    const std::vector<double> white = numbers_of(exif, TIFFTAG_WHITEPOINT);
    const std::vector<double> primaries = numbers_of(exif, TIFFTAG_PRIMARYCHROMATICITIES);
    if (white.size() != 2 || primaries.size() != 6) return;
    auto& chromaticities = metadata.chromaticities.emplace();
    std::ranges::copy(primaries, std::ranges::copy(white, chromaticities.begin()).out);
}

/// Returns the IPTC records. Most programs declare them as 32-bit numbers, though they are bytes
/// that no byte order concerns.
std::string iptc_of(const ExifField& field, std::endian file_order) {
    std::string bytes = field.bytes;
    if (field.type != TIFF_LONG || file_order == std::endian::native) return bytes;
    for (auto word = bytes.begin(); word != bytes.end(); word += 4) std::reverse(word, word + 4);
    return bytes;
}

/// Returns whether the pixels that are read have the values that the file stores.
bool keeps_values(const Page& page) {
    const bool is_scaled = page.bits < 16 && page.bits != 8;
    return page.colours == Colours::plain && !is_scaled;
}

}  // namespace

ImageMetadata read_metadata(const Source& source, const Page& page) {
    const std::shared_ptr<void> mapping = source.map();
    const std::string_view file(static_cast<const char*>(mapping.get()), source.size);
    Exif exif = parse_exif(file, page.directory);

    ImageMetadata metadata{.resolution = resolution_of(exif)};
    // A fourth sample is alpha in the many files that do not say what it is.
    metadata.last_is_alpha = page.last_is_alpha ||
                             (page.channels == 4 && page.colour_samples == 3 &&
                              find_field(exif, TIFFTAG_EXTRASAMPLES) == nullptr) ||
                             (page.channels != 2 && page.channels != 4);
    if (page.colours == Colours::plain || page.colours == Colours::palette ||
        page.colours == Colours::min_is_white) {
        read_colour_space(exif, metadata);
    }
    if (const ExifField* xmp = find_field(exif, TIFFTAG_XMLPACKET)) metadata.xmp = text_of(*xmp);
    if (const ExifField* iptc = find_field(exif, TIFFTAG_RICHTIFFIPTC))
        metadata.iptc = iptc_of(*iptc, file[0] == 'M' ? std::endian::big : std::endian::little);

    if (page.channels == 2 && page.last_is_alpha && !is_unorm_channel(page.channel_type))
        metadata.channel_names = {"Y", "A"};

    bool has_exif = !exif.photo.empty() || !exif.gps.empty();
    for (const ExifField& field : std::exchange(exif.image, {})) {
        const std::uint16_t code = field.code;
        if (is_among(code, other_exif_tags)) exif.image.push_back(field);
        const bool is_credit = is_among(code, credit_tags);
        const bool is_descriptive = is_credit || is_among(code, other_descriptive_tags);
        if (!is_descriptive && !is_among(code, map_tags)) continue;
        if (code == TIFFTAG_GDAL_NODATA && !keeps_values(page)) {
            metadata.unread_channels.emplace_back("no-data mask");
            continue;
        }
        TiffTag tag = tag_of(field);
        if ((tag.text.empty() && tag.numbers.empty()) || gives_only_shape(tag.text)) continue;
        has_exif = has_exif || is_credit;
        if (is_descriptive && !tag.text.empty() && !describes_layout(tag.text))
            exif.image.push_back(field);
        metadata.tiff_tags.push_back(std::move(tag));
    }
    if (has_exif) metadata.exif = exif_bytes(exif);
    return metadata;
}

Exif metadata_fields(const ImageMetadata& metadata) {
    Exif exif = parse_exif(metadata.exif);
    std::map<std::uint16_t, ExifField> fields;
    for (ExifField& field : std::exchange(exif.image, {})) {
        if (!is_reserved(field.code)) fields[field.code] = std::move(field);
    }
    const auto set_numbers = [&](std::uint16_t code, std::uint16_t type,
                                 const std::vector<double>& numbers) {
        fields[code] = ExifField::of_numbers(code, type, numbers);
    };
    for (const TiffTag& tag : metadata.tiff_tags) {
        if (is_reserved(tag.code) || tag.type == TIFF_NOTYPE || tag.type > TIFF_DOUBLE) {
            throw ValueError(text::cat(
                "Cannot write the TIFF tag ", tag.code, " with type ", tag.type,
                ". Give a type from 1 to 12, and no tag that follows from the pixels or the other "
                "metadata."));
        }
        if (tag.type != TIFF_ASCII) {
            set_numbers(tag.code, tag.type, tag.numbers);
        } else if (!tag.text.empty()) {
            fields[tag.code] = {tag.code, TIFF_ASCII, tag.text + '\0'};
        }
    }
    if (const auto& resolution = metadata.resolution) {
        constexpr std::array<double, 3> units{RESUNIT_NONE, RESUNIT_INCH, RESUNIT_CENTIMETER};
        set_numbers(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, {resolution->x});
        set_numbers(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, {resolution->y});
        set_numbers(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT,
                    {units.at(static_cast<std::size_t>(resolution->unit))});
    }
    if (const auto& xy = metadata.chromaticities) {
        set_numbers(TIFFTAG_WHITEPOINT, TIFF_RATIONAL, {xy->begin(), xy->begin() + 2});
        set_numbers(TIFFTAG_PRIMARYCHROMATICITIES, TIFF_RATIONAL, {xy->begin() + 2, xy->end()});
    }
    fields[TIFFTAG_ICCPROFILE] = {TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, metadata.icc_profile};
    fields[TIFFTAG_XMLPACKET] = {TIFFTAG_XMLPACKET, TIFF_BYTE, metadata.xmp};
    fields[TIFFTAG_RICHTIFFIPTC] = {TIFFTAG_RICHTIFFIPTC, TIFF_UNDEFINED, metadata.iptc};
    for (auto& [code, field] : fields) {
        if (!field.bytes.empty()) exif.image.push_back(std::move(field));
    }
    return exif;
}

bool belongs_on_every_page(const ExifField& field) {
    return is_among(field.code, pixel_meaning_tags) || is_among(field.code, map_tags);
}

std::optional<double> no_data_value(const ImageMetadata& metadata) {
    const auto tag = std::ranges::find(metadata.tiff_tags, TIFFTAG_GDAL_NODATA, &TiffTag::code);
    if (tag == metadata.tiff_tags.end()) return {};
    const std::string_view digits = text::trim(tag->text);
    double value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    return value;
}

}  // namespace pumice::io::tiff
