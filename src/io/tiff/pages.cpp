#include "io/tiff/pages.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string>
#include <utility>

#include "io/tiff/descriptions.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::io::tiff {
namespace {

/// MetaMorph's tag that has a value for each slice of a stack.
constexpr std::uint32_t metamorph_slices_tag = 33629;

/// The names of the compressions that are in use, but for which libtiff has no codec.
constexpr auto other_compressions = std::to_array<std::pair<std::uint16_t, std::string_view>>({
    {33003, "JPEG 2000"},
    {33005, "JPEG 2000"},
    {34712, "JPEG 2000"},
    {22610, "JPEG XR"},
    {34934, "JPEG XR"},
    {34933, "PNG"},
    {50002, "JPEG XL"},
    {52546, "JPEG XL"},
});

std::uint16_t compression_of(const Handle& handle) {
    return handle.field<std::uint16_t>(TIFFTAG_COMPRESSION).value_or(COMPRESSION_NONE);
}

bool has_planes(const Handle& handle) {
    return handle.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
}

void require_codec(const Handle& handle) {
    const std::uint16_t compression = compression_of(handle);
    if (TIFFIsCODECConfigured(compression) != 0) return;
    std::string name = text::cat("number ", compression);
    if (const TIFFCodec* codec = TIFFFindCODEC(compression)) name = codec->name;
    for (const auto& [number, known] : other_compressions) {
        if (number == compression) name = known;
    }
    handle.source().throw_unsupported(text::cat("the compression ", name));
}

void describe_blocks(const Handle& handle, Page& page) {
    const auto length = [&](std::uint32_t tag, std::uint64_t otherwise) -> std::uint64_t {
        const std::uint64_t value = handle.field<std::uint32_t>(tag).value_or(0);
        return value == 0 ? otherwise : value;
    };
    page.width = length(TIFFTAG_IMAGEWIDTH, 0);
    page.height = length(TIFFTAG_IMAGELENGTH, 0);
    page.depth = length(TIFFTAG_IMAGEDEPTH, 1);
    if (page.width == 0 || page.height == 0) handle.source().throw_damaged("a page has no pixels");
    page.tiled = TIFFIsTiled(handle.get()) != 0;
    if (page.tiled) {
        page.block_width = length(TIFFTAG_TILEWIDTH, page.width);
        page.block_height = length(TIFFTAG_TILELENGTH, page.height);
        page.block_depth = length(TIFFTAG_TILEDEPTH, 1);
    } else {
        page.block_width = page.width;
        page.block_height = std::min(length(TIFFTAG_ROWSPERSTRIP, page.height), page.height);
    }
    page.old_jpeg = compression_of(handle) == COMPRESSION_OJPEG;
    page.coding = compression_of(handle) == COMPRESSION_NONE ? Coding::raw : Coding::compressed;
}

void describe_samples(const Handle& handle, Page& page) {
    const std::uint32_t samples = handle.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL).value_or(1);
    page.planes = has_planes(handle) ? samples : 1;
    page.plane_samples = samples / page.planes;
    page.bits = handle.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE).value_or(1);
    std::uint16_t format = 0;
    TIFFGetFieldDefaulted(handle.get(), TIFFTAG_SAMPLEFORMAT, &format);
    if (format == SAMPLEFORMAT_COMPLEXINT || format == SAMPLEFORMAT_COMPLEXIEEEFP) {
        // The real and the imaginary part become two bands.
        format = format == SAMPLEFORMAT_COMPLEXINT ? SAMPLEFORMAT_INT : SAMPLEFORMAT_IEEEFP;
        page.plane_samples *= 2;
        page.bits /= 2;
    }
    const bool floats = format == SAMPLEFORMAT_IEEEFP;
    const bool is_float_size = page.bits == 16 || page.bits == 24 || page.bits % 32 == 0;
    if (page.bits == 0 || page.bits > 64 || (floats && !is_float_size)) {
        handle.source().throw_unsupported(
            text::cat(page.bits, "-bit ", floats ? "floats" : "integers"));
    }
    // The types of 1, 2, 4 and 8 bytes.
    using enum Scalar;
    std::array types{u8, u16, u32, u64};
    if (format == SAMPLEFORMAT_INT) types = {i8, i16, i32, i64};
    if (floats) types = {f16, f16, f32, f64};
    page.sample_type = types.at(std::bit_width((page.bits - 1) / 8));
}

std::uint16_t photometric_of(const Handle& handle, const Page& page) {
    if (const auto given = handle.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC)) return *given;
    if (page.samples() >= 3) return PHOTOMETRIC_RGB;
    if (page.bits == 1) return PHOTOMETRIC_MINISWHITE;
    // The tag has no default, and readers disagree on what grey means without it.
    throw Error(text::cat("Cannot read '", handle.source().path.string(),
                          "': it has no PhotometricInterpretation tag to say whether 0 is black or "
                          "white. If it is black, add the tag with 'tiffset -s 262 1'."));
}

void describe_ycbcr(const Handle& handle, Page& page) {
    if (compression_of(handle) == COMPRESSION_JPEG && page.planes == 1) return;  // It gives RGB.
    if (page.sample_type != Scalar::u8 || page.bits != 8 || page.samples() != 3 || page.depth > 1)
        handle.source().throw_unsupported("YCbCr pixels other than three 8-bit samples");
    page.coding = Coding::ycbcr;
    page.planes = 1;
    page.plane_samples = 3;
}

/// Returns whether the palette has more precision than 8 bits.
bool has_deep_palette(const Handle& handle) {
    return std::ranges::any_of(palette_of(handle), [](std::uint16_t value) {
        return value % 256 != 0 && value % 257 != 0;
    });
}

void describe_colours(const Handle& handle, Page& page, std::uint32_t extra_samples) {
    const Source& source = handle.source();
    const std::uint16_t photometric = photometric_of(handle, page);
    const std::uint32_t colour_samples = page.samples() - extra_samples;
    const auto set = [&](Colours colours, std::uint32_t count) {
        page.colours = colours;
        page.colour_samples = count;
    };
    page.channel_type = page.sample_type;
    if (photometric == PHOTOMETRIC_MINISWHITE) {
        set(Colours::min_is_white, 1);
    } else if (photometric == PHOTOMETRIC_PALETTE) {
        if (page.bits > 16 || is_float(page.sample_type))
            source.throw_unsupported("a palette whose indices are not integers of up to 16 bits");
        set(Colours::palette, 1);
        page.sample_type = page.bits > 8 ? Scalar::u16 : Scalar::u8;
        page.channel_type = has_deep_palette(handle) ? Scalar::u16 : page.sample_type;
    } else if (photometric == PHOTOMETRIC_SEPARATED) {
        // Other inks than these four are bands of data.
        const auto inks = handle.field<std::uint16_t>(TIFFTAG_INKSET).value_or(INKSET_CMYK);
        if (inks == INKSET_CMYK && colour_samples >= 4) set(Colours::cmyk, 4);
    } else if (page.samples() < 3) {
        set(Colours::plain, 1);
    } else if (photometric == PHOTOMETRIC_CIELAB || photometric == PHOTOMETRIC_ICCLAB) {
        if ((page.bits != 8 && page.bits != 16) || is_float(page.sample_type))
            source.throw_unsupported("Lab samples other than integers of 8 or 16 bits");
        set(photometric == PHOTOMETRIC_CIELAB ? Colours::cie_lab : Colours::icc_lab, 3);
        page.sample_type = page.channel_type = page.bits == 8 ? Scalar::u8 : Scalar::u16;
    } else if (photometric == PHOTOMETRIC_ITULAB) {
        source.throw_unsupported("the ITU's Lab colours");
    } else if (photometric == PHOTOMETRIC_LOGLUV) {
        set(Colours::xyz, 3);
    } else if (photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR) {
        set(Colours::plain, 3);
        if (photometric == PHOTOMETRIC_YCBCR) describe_ycbcr(handle, page);
    }
    const bool becomes_rgb = page.colours == Colours::palette || page.colours == Colours::cmyk;
    page.channels = page.samples() - page.colour_samples + (becomes_rgb ? 3 : page.colour_samples);
}

/// Throws unless libtiff's blocks are those of `page`.
void check_blocks(const Handle& handle, const Page& page) {
    const Source& source = handle.source();
    if (page.depth > 1 && !page.tiled) source.throw_unsupported("an ImageDepth but no tiles");
    if (page.block_depth > 1 && page.coding != Coding::raw)
        source.throw_unsupported("compressed tiles of several slices");
    const std::uint64_t expected =
        product(std::array{page.row_bytes(), page.block_height, page.block_depth});
    // libtiff gives the size of one slice of a tile.
    const std::uint64_t size =
        page.tiled ? TIFFTileSize64(handle.get()) : TIFFStripSize64(handle.get());
    if (size != expected / page.block_depth && page.coding != Coding::ycbcr)
        source.throw_damaged("its fields disagree about the size of a pixel");
}

Page describe_page(const Handle& handle) {
    require_codec(handle);
    prepare_codec(handle);
    Page page{.directory = handle.directory()};
    page.orientation = handle.field<std::uint16_t>(TIFFTAG_ORIENTATION).value_or(1);
    describe_blocks(handle, page);
    describe_samples(handle, page);

    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetField(handle.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    const std::span extra(kinds, count);
    describe_colours(handle, page, count);
    if (!extra.empty() && page.colour_samples + count == page.samples()) {
        page.premultiplied = extra.front() == EXTRASAMPLE_ASSOCALPHA;
        page.last_is_alpha = extra.back() != EXTRASAMPLE_UNSPECIFIED;
    }
    check_blocks(handle, page);
    return page;
}

std::string_view description_of(const Handle& handle) {
    return handle.field<const char*>(TIFFTAG_IMAGEDESCRIPTION).value_or("");
}

/// Returns the number of slices that the current directory claims to stand for, or 0.
std::uint64_t claimed_slices(const Handle& handle, const Page& page) {
    const TIFFField* field = TIFFFindField(handle.get(), metamorph_slices_tag, TIFF_ANY);
    if (field != nullptr && TIFFFieldIsAnonymous(field) != 0) {
        std::uint32_t count = 0;
        const void* values = nullptr;
        if (TIFFGetField(handle.get(), metamorph_slices_tag, &count, &values) == 1) return count;
    }
    return pages_described(description_of(handle), page.width * page.height * page.samples());
}

/// Adds the slices that follow the first with no directories of their own. ImageJ writes stacks of
/// over 4 GiB so, and MetaMorph all of them.
void add_unlisted_slices(Handle& handle, Page& page) {
    handle.select(page.directory);
    const Source& source = handle.source();
    const std::uint64_t slices = claimed_slices(handle, page);
    if (slices <= 1 || page.coding != Coding::raw || page.tiled) return;
    const std::uint64_t stride =
        product(std::array<std::uint64_t, 3>{page.row_bytes(), page.height, page.planes});
    const std::uint64_t start = std::min(TIFFGetStrileOffset(handle.get(), 0), source.size);
    const bool directory_follows = page.directory > start;
    const std::uint64_t room = (directory_follows ? page.directory : source.size) - start;
    if (const std::uint64_t present = room / stride; present < slices) {
        // Programs that copy one page out of a stack often keep its description. Their files are
        // not cut short: a directory follows the page, or only padding does.
        constexpr std::uint64_t most_padding = 15;
        const bool is_one_page = directory_follows || room <= stride + most_padding ||
                                 (present < 2 && TIFFLastDirectory(handle.get()) == 0);
        if (is_one_page) return;
        source.throw_damaged(text::cat("it has ", present, " of its ", slices, " pages"));
    }
    page.depth = slices;
    page.slice_stride = stride;
}

bool is_of_kind(const Handle& handle, std::uint32_t kinds) {
    return (handle.field<std::uint32_t>(TIFFTAG_SUBFILETYPE).value_or(0) & kinds) != 0;
}

bool is_page(const Handle& handle) {
    return !is_of_kind(handle, FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
}

/// Returns the offsets of the current directory's SubIFDs.
std::vector<std::uint64_t> children_of(const Handle& handle) {
    std::uint16_t count = 0;
    const std::uint64_t* offsets = nullptr;
    TIFFGetField(handle.get(), TIFFTAG_SUBIFD, &count, &offsets);
    return {offsets, offsets + count};
}

/// Returns whether a page's child is a further picture. Not all programs mark their overviews, so
/// the size counts too.
bool is_further_picture(Handle& handle, std::uint64_t child, const Page& parent) {
    try {
        handle.select(child);
    } catch (const Error&) {
        return false;  // A program has copied the tag, but not what it points to.
    }
    return is_page(handle) && handle.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH) >= parent.width &&
           handle.field<std::uint32_t>(TIFFTAG_IMAGELENGTH) >= parent.height;
}

/// Throws if the current directory, which is that of `page`, has further pictures as its children.
/// `scout` visits them, so that `handle` keeps its place in the chain.
void refuse_further_pictures(const Handle& handle, const Page& page, std::optional<Handle>& scout) {
    for (const std::uint64_t child : children_of(handle)) {
        if (!scout) scout.emplace(handle.source());
        if (!is_further_picture(*scout, child, page)) continue;
        throw Error(text::cat("Cannot read all of '", handle.source().path.string(),
                              "': it has pictures of full size in SubIFDs. Save them as pages, or "
                              "read one of its ordinary pages with page= or --page."));
    }
}

/// Describes the picture of a file whose chain has only previews. The first directory may lead to
/// the picture itself, as in a camera's file. If not, the preview is all that there is.
Page describe_only_picture(Handle& handle, std::uint64_t first) {
    handle.select(first);
    for (const std::uint64_t child : children_of(handle)) {
        handle.select(child);
        if (is_page(handle)) return describe_page(handle);
    }
    handle.select(first);
    return describe_page(handle);
}

/// Throws if the pages have more blocks than the file has room to list.
void check_block_count(const Source& source, const std::vector<Page>& pages) {
    constexpr double always_allowed = 1 << 20;
    double count = 0;
    for (const Page& page : pages) {
        count += static_cast<double>(page.blocks_across() * page.blocks_down()) *
                 static_cast<double>(page.depth);
    }
    if (count > always_allowed + static_cast<double>(source.size))
        source.throw_damaged("it declares more strips or tiles than it has bytes");
}

std::string summary_of(const Page& page) {
    return text::cat(page.width, "x", page.height,
                     page.depth == 1 ? "" : text::cat("x", page.depth), " with ", page.channels,
                     " of ", name_of(page.channel_type),
                     page.orientation == 1 ? "" : text::cat(" in orientation ", page.orientation));
}

void require_alike(const Source& source, std::vector<Page>& pages) {
    if (std::ranges::any_of(pages, [](const Page& p) { return p.channel_type == Scalar::u16; })) {
        for (Page& page : pages) {
            if (page.colours == Colours::palette) page.channel_type = Scalar::u16;
        }
    }
    const std::string first = summary_of(pages.front());
    for (std::size_t i = 1; i < pages.size(); ++i) {
        if (summary_of(pages[i]) == first) continue;
        throw Error(text::cat("Cannot read the ", pages.size(), " pages of '", source.path.string(),
                              "' as one array: page 0 is ", first, ", but page ", i, " is ",
                              summary_of(pages[i]),
                              ". Read one at a time, with page= of open_image, or with --page."));
    }
}

}  // namespace

Stack find_pages(Handle& handle) {
    const Source& source = handle.source();
    const std::optional<std::uint64_t> chosen = source.options.page;
    const std::uint64_t first = handle.directory();
    std::vector<Page> pages;
    std::uint64_t slices = 0;
    bool has_mask = false;
    std::optional<Handle> scout;
    do {
        has_mask = has_mask || is_of_kind(handle, FILETYPE_MASK);
        if (!is_page(handle)) continue;
        try {
            pages.push_back(describe_page(handle));
        } catch (const Error& error) {
            if (pages.empty()) throw;
            throw Error(
                text::cat(error.what(), " That is in page ", slices,
                          ". Those before it can be read one at a time, with page= or --page."));
        }
        if (!chosen) refuse_further_pictures(handle, pages.back(), scout);
        if (omits_directories(description_of(handle))) add_unlisted_slices(handle, pages.back());
        slices += pages.back().depth;
    } while ((!chosen || slices <= *chosen) && handle.advance());
    if (pages.empty()) pages.push_back(describe_only_picture(handle, first));
    if (pages.size() == 1) {
        if (!chosen || slices <= *chosen) add_unlisted_slices(handle, pages.front());
        slices = pages.front().depth;
    }
    check_block_count(source, pages);
    // Some microscopes let their offsets wrap around, so that they lead to the wrong pixels.
    if (pages.size() > 1 && source.size > UINT32_MAX && TIFFIsBigTIFF(handle.get()) == 0)
        source.throw_unsupported("32-bit offsets to over 4 GiB of pages, as in LSM and NDPI,");
    if (!chosen) {
        require_alike(source, pages);
        return {.pages = std::move(pages), .count = slices, .has_mask = has_mask};
    }
    if (*chosen >= slices) {
        throw IndexError(text::cat("Cannot read page ", *chosen, " of '", source.path.string(),
                                   "': its pages are numbered from 0 to ", slices - 1, "."));
    }
    return {.pages = {pages.back()}, .first = *chosen - (slices - pages.back().depth), .count = 1};
}

std::vector<std::uint16_t> palette_of(const Handle& handle) {
    const std::uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
    if (TIFFGetField(handle.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 1) return {};
    const unsigned bits = handle.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE).value_or(1);
    std::vector<std::uint16_t> palette;
    for (std::size_t i = 0; i < std::size_t{1} << bits; ++i)
        palette.insert(palette.end(), {red[i], green[i], blue[i]});
    // Old programs wrote 8-bit values.
    if (std::ranges::max(palette) < 256) {
        for (std::uint16_t& value : palette) value *= 257;
    }
    return palette;
}

void prepare_codec(const Handle& handle) {
    const std::uint16_t compression = compression_of(handle);
    const auto photometric = handle.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
    if (compression == COMPRESSION_JPEG && photometric == PHOTOMETRIC_YCBCR && !has_planes(handle))
        TIFFSetField(handle.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (compression == COMPRESSION_SGILOG || compression == COMPRESSION_SGILOG24)
        TIFFSetField(handle.get(), TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
}

}  // namespace pumice::io::tiff
