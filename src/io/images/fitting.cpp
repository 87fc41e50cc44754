#include "io/images/fitting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "io/arrays/zarr_metadata.hpp"
#include "io/images/exif.hpp"
#include "io/images/metadata.hpp"
#include "io/images/reading.hpp"
#include "io/tiff/descriptions.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

using Names = std::vector<std::string>;

/// The seconds for which a frame is shown if the metadata does not say.
constexpr double default_duration = 0.1;

bool is_normalized(Scalar scalar) { return is_unorm_channel(scalar) || scalar == Scalar::boolean; }

TypePtr element_of_size(const PixelLimits& limits, std::uint32_t size) {
    size = std::clamp(size, limits.least_size, limits.most_size);
    if (size == 1) return scalar_type(Scalar::u8);
    return scalar_type(size == 2 ? Scalar::u16 : Scalar::f32);
}

void check_form(const fs::path& path, const ImageForm& form) {
    const bool has_numbers = form.element != nullptr && form.element->kind == Type::Kind::scalar &&
                             !is_complex(form.element->scalar);
    if (!has_numbers || form.shape.size() < 2 || form.shape.size() > 4) {
        throw BindingError(text::cat(
            "Cannot write '", path.string(), "': the image has shape ", shape_text(form.shape),
            " and type ", form.element != nullptr ? form.element->name : "none",
            ", but must be plain numbers of (height, width[, channels]) or (pages, height, width, "
            "channels)."));
    }
    const ImageMetadata& metadata = form.metadata;
    const auto require = [&](bool is_valid, std::string_view what) {
        if (is_valid) return;
        throw ValueError(
            text::cat("Cannot write '", path.string(), "': its metadata must have ", what, "."));
    };
    const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
    const auto is_duration = [&](double value) { return value == 0 || is_positive(value); };
    require(std::ranges::all_of(metadata.durations, is_duration), "durations of 0 or more");
    require(is_positive(metadata.gamma.value_or(1)), "a gamma above 0");
    require(metadata.srgb_intent.value_or(0) <= 3, "an sRGB intent from 0 to 3");
    const Resolution resolution = metadata.resolution.value_or(Resolution{1, 1});
    require(is_positive(resolution.x) && is_positive(resolution.y), "a resolution above 0");
    const std::uint64_t pages = Extent(form.shape).pages;
    const std::uint64_t durations = metadata.durations.size();
    require(pages == 1 || durations <= 1 || durations == pages,
            text::cat("one duration, or one for each of the ", pages, " pages, not ", durations));
}

void check_size(const FileType& type, const fs::path& path, const Extent& extent) {
    if (extent.pages > 1 && (type.metadata & holds::timing) == 0) {
        throw BindingError(text::cat(
            "Cannot write '", path.string(), "': the image has ", extent.pages, " pages, but ",
            type.name, " holds one. Use ", extensions_where([](const FileType& other) {
                return other.encoder == nullptr || (other.metadata & holds::timing) != 0;
            }),
            "."));
    }
    if (std::min({extent.pages, extent.height, extent.width, extent.channels}) == 0 ||
        std::max(extent.width, extent.height) > type.limits.max_side || extent.pages > INT32_MAX) {
        throw LimitError(text::cat(
            "Cannot write '", path.string(), "': the image is ", extent.width, "x", extent.height,
            " with ", extent.channels, " channel(s) and ", extent.pages, " page(s), but ",
            type.name, " takes no empty image, and sides of at most ", type.limits.max_side,
            " pixels. Use another type of file, such as tif or npy."));
    }
}

/// Returns whether the last channel is alpha. As in textures, two channels of floats or plain
/// integers are red and green, unless their names say otherwise.
bool has_alpha(const ImageForm& form) {
    const std::uint64_t channels = Extent(form.shape).channels;
    const Names& names = form.metadata.channel_names;
    const bool is_named_alpha = names.size() == 2 && names[1] == "A";
    return form.metadata.last_is_alpha &&
           (channels == 4 ||
            (channels == 2 && (is_normalized(form.element->scalar) || is_named_alpha)));
}

/// Returns the names that channels have if nothing else is said.
Names usual_names(const ImageForm& form) {
    const std::uint64_t channels = Extent(form.shape).channels;
    if (channels == 1) return {"Y"};
    if (channels == 2) return has_alpha(form) ? Names{"Y", "A"} : Names{"R", "G"};
    if (channels == 3) return {"R", "G", "B"};
    if (has_alpha(form)) return {"R", "G", "B", "A"};
    // Zeros in front keep the bands in order when their names are sorted.
    Names names;
    for (std::uint64_t band = 1; band <= channels; ++band) {
        const std::string number = std::to_string(band);
        const std::size_t zeros = std::to_string(channels).size() - number.size();
        names.push_back(text::cat("band", std::string(zeros, '0'), number));
    }
    return names;
}

void fit_channels(const FileType& type, const fs::path& path, const ImageForm& form, Fit& fit) {
    const PixelLimits& limits = type.limits;
    const std::uint64_t channels = Extent(form.shape).channels;
    if (limits.bands) {
        fit.sources.resize(channels);
        std::iota(fit.sources.begin(), fit.sources.end(), 0);
        return;
    }
    if (channels > 4 || (channels % 2 == 0 && !form.metadata.last_is_alpha)) {
        throw BindingError(text::cat(
            "Cannot write '", path.string(), "': the image has ", channels,
            channels > 4 ? " channels" : " channels, of which none is alpha", ", but ", type.name,
            " holds only grey or colours. Use ", extensions_where([](const FileType& other) {
                return other.encoder == nullptr || other.limits.bands;
            }),
            channels > 4 && form.shape.size() == 3
                ? ". If it is a stack of grey pages, give it a last axis of length 1."
                : "."));
    }
    const bool alpha = has_alpha(form);
    const bool keeps_alpha = alpha && limits.alpha;
    fit.drops_alpha = alpha && !limits.alpha;
    if (channels == 2 && !alpha) {
        fit.sources = {0, 1, Fit::zero};
        if (limits.alpha) fit.sources.push_back(Fit::opaque);
    } else if (channels > 2) {
        fit.sources = {0, 1, 2};
    } else {
        fit.sources.assign((keeps_alpha ? limits.grey_with_alpha : limits.grey) ? 1 : 3, 0);
    }
    if (keeps_alpha) fit.sources.push_back(static_cast<int>(channels) - 1);
}

void fit_samples(const PixelLimits& limits, Scalar scalar, Fit& fit) {
    fit.stored.element = nullptr;
    if (is_normalized(scalar) || is_float(scalar))
        fit.stored.element = element_of_size(limits, is_float(scalar) ? 4 : size_of(scalar));
    const std::uint32_t bits = limits.most_size == 1 ? 8 : limits.deep_bits;
    if (limits.most_size == 4) {
        if (scalar == Scalar::f64) fit.losses.emplace_back("32 of each channel's 64 bits");
    } else if (is_float(scalar)) {
        fit.losses.push_back(
            text::cat("any values outside 0 to 1, and precision beyond ", bits, " bits"));
    } else if (scalar == Scalar::u16 && bits < 16) {
        fit.losses.push_back(text::cat(16 - bits, " of each channel's 16 bits"));
    }
    if (!limits.rounding.empty()) fit.losses.emplace_back(limits.rounding);
}

/// Returns the colour space that an ICC profile describes, such as "CMYK", if that differs from the
/// one of pixels with this many channels.
std::string foreign_colour_space(std::string_view profile, std::uint64_t channels) {
    constexpr std::size_t colour_space = 16, signature = 36;
    if (profile.size() < signature + 4 || profile.substr(signature, 4) != "acsp") return {};
    const std::string_view space = text::trim(profile.substr(colour_space, 4));
    if (space == (channels < 3 ? "GRAY" : "RGB")) return {};
    return space == "GRAY" ? "grey" : std::string(space);
}

// A picture with no colour metadata is taken for sRGB, so nothing is lost with metadata that says
// just that.

bool is_srgb(double gamma) { return std::abs(gamma - (1 / 2.2)) < 0.001; }

bool is_srgb(const std::array<double, 8>& chromaticities) {
    constexpr std::array srgb{0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};
    return std::ranges::equal(chromaticities, srgb,
                              [](double a, double b) { return std::abs(a - b) < 0.001; });
}

bool is_srgb(const std::array<std::uint8_t, 2>& cicp) { return cicp[0] == 1 && cicp[1] == 13; }

void fit_timing(const FileType& type, Fit& fit) {
    std::vector<double>& durations = fit.stored.metadata.durations;
    const std::uint64_t pages = Extent(fit.stored.shape).pages;
    if (pages == 1 || (type.metadata & holds::timing) == 0) {
        if (pages > 1 && !durations.empty()) fit.losses.emplace_back("the timing of the frames");
        durations.clear();
        fit.stored.metadata.plays = 0;
        return;
    }
    durations.resize(pages, durations.empty() ? default_duration : double{durations.front()});
    const std::uint32_t rate = type.limits.ticks_per_second;
    const auto is_rounded = [&](double duration) {
        return std::abs((duration * rate) - std::round(duration * rate)) > 1e-6;
    };
    if (std::ranges::any_of(durations, is_rounded))
        fit.losses.push_back(text::cat("timing finer than 1/", rate, " of a second"));
}

void fit_names(const FileType& type, const ImageForm& form, Fit& fit) {
    Names& names = fit.stored.metadata.channel_names;
    const bool holds_names = (type.metadata & holds::channel_names) != 0;
    const bool are_valid = names.size() == Extent(form.shape).channels &&
                           std::set(names.begin(), names.end()).size() == names.size() &&
                           std::ranges::none_of(names, [](const std::string& name) {
                               return name.empty() || name.find('\0') != std::string::npos;
                           });
    if (holds_names && are_valid) return;
    const bool are_colours = std::ranges::all_of(names, [](const std::string& name) {
        return name.size() == 1 && std::string_view("RGBAY").find(name) != std::string_view::npos;
    });
    if (!are_colours) fit.losses.emplace_back("the names of the channels");
    names = holds_names ? usual_names(form) : Names{};
}

/// EXR's colours are multiplied by alpha, and those of other pictures are not. Samples are stored
/// as they are given, so a change of convention is listed. Only an EXR file names four channels.
void note_alpha_convention(const FileType& type, const ImageForm& form, Fit& fit) {
    const Names& names = form.metadata.channel_names;
    if (!has_alpha(form)) return;
    if ((type.metadata & holds::channel_names) != 0) {
        if (!names.empty()) return;
        fit.losses.emplace_back(
            "the multiplication of any translucent colours by alpha, which EXR's readers expect");
    } else if (names.size() == 4 && names.back().ends_with('A') &&
               (type.limits.alpha || (type.metadata & holds::tiff_tags) != 0)) {
        fit.losses.push_back(text::cat("the division of EXR's translucent colours by alpha, which ",
                                       type.name, "'s readers expect"));
    }
}

/// Returns whether PNG allows a keyword, as far as ASCII goes.
bool is_keyword(std::string_view word) {
    constexpr std::size_t max_size = 79;
    return !word.empty() && word.size() <= max_size && text::trim(word) == word &&
           std::ranges::all_of(word, [](char it) { return it >= ' ' && it <= '~'; });
}

void fit_text(const FileType& type, Fit& fit) {
    Names lost;
    std::erase_if(fit.stored.metadata.text, [&](const auto& entry) {
        const auto& [keyword, words] = entry;
        const MetadataKinds kind = keyword == "Comment" ? holds::comment : holds::other_text;
        const bool is_held = (type.metadata & kind) != 0 && is_keyword(keyword) &&
                             words.size() <= type.limits.max_block_size &&
                             words.find('\0') == std::string::npos;
        // The name of the program that wrote the old file says nothing of the new one.
        if (!is_held && keyword != "Software") lost.push_back(keyword);
        return !is_held;
    });
    if (!lost.empty()) fit.losses.push_back(text::cat("the text (", text::join(lost), ")"));
}

void fit_metadata(const FileType& type, Fit& fit) {
    ImageMetadata& metadata = fit.stored.metadata;
    const auto lacks = [&](MetadataKinds kind) { return (type.metadata & kind) == 0; };
    const auto drop = [&]<class T>(T& member, std::string_view phrase) {
        if (member != T{} && !phrase.empty()) fit.losses.emplace_back(phrase);
        member = T{};
    };
    const auto drop_unless_held = [&](MetadataKinds kind, auto& member, std::string_view phrase) {
        if (lacks(kind) && member) drop(member, is_srgb(*member) ? "" : phrase);
    };
    const std::uint64_t channels = Extent(fit.stored.shape).channels;
    const std::string foreign = foreign_colour_space(metadata.icc_profile, channels);
    if (lacks(holds::icc_profile)) drop(metadata.icc_profile, "the colour profile");
    if (!foreign.empty())
        drop(metadata.icc_profile,
             text::cat("the colour profile, which is for ", foreign, " pixels"));
    drop_unless_held(holds::gamma, metadata.gamma, "the gamma");
    drop_unless_held(holds::chromaticities, metadata.chromaticities, "the chromaticities");
    drop_unless_held(holds::cicp, metadata.cicp, "the colour primaries and transfer function");

    strip_exif_prefix(metadata.exif);
    const std::uint64_t most = type.limits.max_block_size;
    if (lacks(holds::exif) || metadata.exif.size() > most) drop(metadata.exif, "the EXIF data");
    if (lacks(holds::xmp) || metadata.xmp.size() > most) drop(metadata.xmp, "the XMP data");
    if (lacks(holds::iptc) || metadata.iptc.size() > most) drop(metadata.iptc, "the IPTC data");
    fit_text(type, fit);
    // A type with no place of its own for the resolution has it in the EXIF data.
    if (!lacks(holds::exif)) write_resolution_to_exif(metadata, lacks(holds::resolution));
    const bool lacks_unit =
        metadata.resolution.value_or(Resolution{}).unit == Resolution::Unit::none;
    if (lacks(holds::resolution | holds::exif) || (type.limits.needs_unit && lacks_unit))
        drop(metadata.resolution, "the resolution");

    constexpr std::array<std::uint16_t, 4> map_tags{33550, 33922, 34264, 34735};
    const bool is_map = std::ranges::any_of(metadata.tiff_tags, [&](const TiffTag& tag) {
        return std::ranges::count(map_tags, tag.code) > 0;
    });
    if (lacks(holds::tiff_tags)) {
        const auto has_attributes = [](const TiffTag& tag) {
            return tag.text.starts_with(zarr_attributes_label);
        };
        if (std::erase_if(metadata.tiff_tags, has_attributes) > 0)
            fit.losses.emplace_back("the attributes of the Zarr array");
        // A descriptive tag that the EXIF data repeats is not lost.
        const Exif exif = parse_exif(metadata.exif);
        std::erase_if(metadata.tiff_tags, [&](const TiffTag& tag) {
            return std::ranges::count(exif.image, tag.code, &ExifField::code) > 0;
        });
        drop(metadata.tiff_tags, is_map ? "the GeoTIFF tags" : "the TIFF tags");
    }
    if (tiff::remove_stale_text(metadata.tiff_tags, Extent(fit.stored.shape).pages))
        fit.losses.emplace_back("the description, which is about the layout of the old file");
    drop(metadata.unread_channels,
         text::cat("the channels that were not read (", text::join(metadata.unread_channels), ")"));
}

}  // namespace

Fit fit(const FileType& type, const fs::path& path, const ImageForm& form) {
    check_form(path, form);
    Fit fit{form};
    if (type.encoder != nullptr) {
        const Extent extent(form.shape);
        check_size(type, path, extent);
        fit_channels(type, path, form, fit);
        fit_samples(type.limits, form.element->scalar, fit);
        fit.stored.shape = {extent.pages, extent.height, extent.width, fit.sources.size()};
    }
    if (type.write != nullptr) fit.stored.metadata.last_is_alpha = has_alpha(form);
    fit_timing(type, fit);
    fit_metadata(type, fit);
    fit_names(type, form, fit);
    note_alpha_convention(type, form, fit);
    return fit;
}

TypePtr element_for_integers(const FileType& type, const Array& pixels) {
    const auto [least, most] = std::ranges::minmax(pixels.to_vector<double>());
    constexpr double exact_in_floats = 0x1p24;
    const std::uint32_t size = least < 0 || most > UINT16_MAX ? 4 : (most > UINT8_MAX ? 2 : 1);
    if (size <= type.limits.most_size && std::max(-least, most) <= exact_in_floats)
        return element_of_size(type.limits, size);
    throw BindingError(text::cat("The image is ", name_of(pixels.element->scalar), " from ", least,
                                 " to ", most, ", which a ", text::split(type.extensions, " ")[0],
                                 " file cannot hold. Convert it to uint8, uint16 or floats from 0 ",
                                 "to 1, or write a tif or npy file."));
}

}  // namespace pumice::io
