// AVIF, through libavif. The library is opened at run time, so that pumice works without it. Only
// the functions and members of version 1.0 are used.

#include <avif/avif.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "io/images/codecs.hpp"
#include "io/images/reading.hpp"
#include "layout/pixels/pixels.hpp"
#include "platform/libraries.hpp"
#include "platform/threads.hpp"
#include "pumice/error.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

#define PUMICE_AVIF_FUNCTIONS(X)       \
    X(CropRectConvertCleanApertureBox) \
    X(DecoderCreate)                   \
    X(DecoderDestroy)                  \
    X(DecoderNthImage)                 \
    X(DecoderNthImageTiming)           \
    X(DecoderParse)                    \
    X(DecoderSetIOMemory)              \
    X(EncoderAddImage)                 \
    X(EncoderCreate)                   \
    X(EncoderDestroy)                  \
    X(EncoderFinish)                   \
    X(ImageCreate)                     \
    X(ImageDestroy)                    \
    X(ImageRGBToYUV)                   \
    X(ImageSetMetadataExif)            \
    X(ImageSetMetadataXMP)             \
    X(ImageSetProfileICC)              \
    X(ImageYUVToRGB)                   \
    X(RGBImageSetDefaults)             \
    X(RWDataFree)                      \
    X(ResultToString)

/// This is the table of the libavif functions that pumice uses.
struct Avif {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define PUMICE_DECLARE(name) decltype(&avif##name) name = nullptr;
    PUMICE_AVIF_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE
};

const Avif& avif() {
    static const Avif api = [] {
        const platform::SharedLibrary library(file_name_of(platform::Dependency::avif));
        Avif found;
        bool is_complete = true;
#define PUMICE_LOAD(name)                                          \
    found.name = library.find<decltype(found.name)>("avif" #name); \
    is_complete = is_complete && found.name != nullptr;
        PUMICE_AVIF_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
        if (is_complete) return found;
        throw Error(text::cat("Cannot read or write AVIF files: ",
                              library ? "libavif lacks a function" : library.error(),
                              ". Install libavif 1 (libavif16 on Debian and Ubuntu, libavif on "
                              "conda-forge), or use another type of file."));
    }();
    return api;
}

constexpr int quality = 90, speed = 8;
/// The code for colour primaries, or a transfer function, that a file leaves open.
constexpr int unspecified = 2;

int thread_count() { return static_cast<int>(platform::usable_processors()); }

std::string describe_failure(avifResult result, const avifDiagnostics& diagnostics) {
    const std::string_view detail = diagnostics.error;
    return text::cat(avif().ResultToString(result), detail.empty() ? "" : ": ", detail);
}

/// Describes a row-major page of RGB or RGBA pixels for conversion to or from `image`.
avifRGBImage rgb_view(const avifImage& image, const Array& page) {
    avifRGBImage rgb{};
    avif().RGBImageSetDefaults(&rgb, &image);
    rgb.depth = static_cast<std::uint32_t>(8 * page.element->size);
    rgb.format = page.shape[2] == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.pixels = reinterpret_cast<std::uint8_t*>(page.data);
    rgb.rowBytes = static_cast<std::uint32_t>(page.shape[1] * page.shape[2] * page.element->size);
    return rgb;
}

/// Returns the EXIF orientation that equals a picture's rotation and mirroring. AVIF goes by those,
/// and not by its EXIF data.
std::uint32_t orientation_of(const avifImage& image) {
    constexpr std::array<std::array<std::uint32_t, 4>, 3> by_mirror_and_angle{
        {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}}};
    const auto has = [&](avifTransformFlag flag) { return (image.transformFlags & flag) != 0; };
    return by_mirror_and_angle[has(AVIF_TRANSFORM_IMIR) ? 1 + (image.imir.axis & 1) : 0]
                              [has(AVIF_TRANSFORM_IROT) ? image.irot.angle & 3 : 0];
}

class AvifDecoder {
public:
    AvifDecoder(std::filesystem::path path, std::string&& bytes)
        : path_(std::move(path)), bytes_(std::move(bytes)) {
        if (decoder_ == nullptr) throw std::bad_alloc();
        // Early encoders left out boxes that the strict checks require.
        decoder_->strictFlags = AVIF_STRICT_DISABLED;
        decoder_->maxThreads = thread_count();
        const auto* data = reinterpret_cast<const std::uint8_t*>(bytes_.data());
        check(avif().DecoderSetIOMemory(decoder_.get(), data, bytes_.size()));
        check(avif().DecoderParse(decoder_.get()));
        const avifImage& image = *decoder_->image;
        whole_ = {image.height, image.width, decoder_->alphaPresent != 0 ? 4U : 3U};
        crop_ = {0, 0, image.width, image.height};
        if ((image.transformFlags & AVIF_TRANSFORM_CLAP) != 0 &&
            avif().CropRectConvertCleanApertureBox(&crop_, &image.clap, image.width, image.height,
                                                   AVIF_PIXEL_FORMAT_YUV444,
                                                   &decoder_->diag) == 0) {
            check(AVIF_RESULT_BMFF_PARSE_FAILED);
        }
    }

    const avifImage& image() const { return *decoder_->image; }

    ImageForm form() const {
        const bool is_grey = image().yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
        const auto frames = static_cast<std::uint32_t>(decoder_->imageCount);
        ImageForm form{{frames, crop_.height, crop_.width, whole_[2] - (is_grey ? 2 : 0)},
                       scalar_type(image().depth > 8 ? Scalar::u16 : Scalar::u8)};
        ImageMetadata& metadata = form.metadata;
        const auto text_of = [](const avifRWData& block) {
            return std::string(block.data, block.data + block.size);
        };
        metadata.icc_profile = text_of(image().icc);
        metadata.exif = text_of(image().exif);
        metadata.xmp = text_of(image().xmp);
        // A profile overrides these codes here, but not in PNG. An unspecified code means sRGB's.
        const int primaries = image().colorPrimaries, transfer = image().transferCharacteristics;
        if (metadata.icc_profile.empty() && (primaries != unspecified || transfer != unspecified)) {
            metadata.cicp = {static_cast<std::uint8_t>(primaries == unspecified ? 1 : primaries),
                             static_cast<std::uint8_t>(transfer == unspecified ? 13 : transfer)};
        }
        for (std::uint32_t frame = 0; frame < frames; ++frame) {
            avifImageTiming timing{};
            check(avif().DecoderNthImageTiming(decoder_.get(), frame, &timing));
            metadata.durations.push_back(timing.duration);
        }
        const int repeats = decoder_->repetitionCount;
        metadata.plays = repeats < 0 ? 0 : static_cast<std::uint32_t>(repeats) + 1;
        return form;
    }

    void decode(const Array& pixels) {
        const Extent extent(pixels.shape);
        const Array page = Array::empty(pixels.element, whole_);
        Array wanted = layout::cropped(layout::cropped(page, 0, crop_.y, crop_.height), 1, crop_.x,
                                       crop_.width);
        if (extent.channels < 3) {
            // Grey is the red channel, and alpha the third after it.
            wanted.shape[2] = extent.channels;
            wanted.strides[2] *= 3;
        }
        for (std::uint32_t frame = 0; frame < extent.pages; ++frame) {
            check_interrupt();
            check(avif().DecoderNthImage(decoder_.get(), frame));
            if (image().height != whole_[0] || image().width != whole_[1])
                throw_unreadable(path_, "AVIF", "a frame is not of the declared size");
            avifRGBImage rgb = rgb_view(image(), page);
            check(avif().ImageYUVToRGB(&image(), &rgb));
            std::byte* place = pixels.data + (frame * wanted.count() * pixels.element->size);
            wanted.copy_to(Array::view(static_cast<void*>(place), pixels.element, wanted.shape));
        }
    }

    /// Returns the shape of a frame before it is cropped.
    const Shape& whole() const { return whole_; }

private:
    void check(avifResult result) const {
        if (result != AVIF_RESULT_OK)
            throw_unreadable(path_, "AVIF", describe_failure(result, decoder_->diag));
    }

    std::filesystem::path path_;
    std::string bytes_;
    std::unique_ptr<avifDecoder, void (*)(avifDecoder*)> decoder_{avif().DecoderCreate(),
                                                                  avif().DecoderDestroy};
    Shape whole_;
    avifCropRect crop_{};
};

class AvifEncoder final : public PageEncoder {
public:
    AvifEncoder(const FileType& type, const ImageForm& form) : durations_(form.metadata.durations) {
        const Extent extent(form.shape);
        const ImageMetadata& metadata = form.metadata;
        image_.reset(avif().ImageCreate(
            static_cast<std::uint32_t>(extent.width), static_cast<std::uint32_t>(extent.height),
            form.element->size == 1 ? 8 : type.limits.deep_bits,
            extent.channels < 3 ? AVIF_PIXEL_FORMAT_YUV400 : AVIF_PIXEL_FORMAT_YUV444));
        if (encoder_ == nullptr || image_ == nullptr) throw std::bad_alloc();
        encoder_->maxThreads = thread_count();
        encoder_->speed = speed;
        encoder_->quality = quality;
        encoder_->qualityAlpha = AVIF_QUALITY_LOSSLESS;
        encoder_->timescale = ticks_per_second;
        encoder_->repetitionCount =
            static_cast<int>(std::min<std::uint32_t>(metadata.plays, INT32_MAX)) - 1;
        image_->matrixCoefficients = AVIF_MATRIX_COEFFICIENTS_BT601;
        if (metadata.cicp) {
            image_->colorPrimaries = (*metadata.cicp)[0];
            image_->transferCharacteristics = (*metadata.cicp)[1];
        }
        const auto attach = [&](auto* set, const std::string& block) {
            const auto* data = reinterpret_cast<const std::uint8_t*>(block.data());
            if (!block.empty()) check(set(image_.get(), data, block.size()));
        };
        attach(avif().ImageSetProfileICC, metadata.icc_profile);
        attach(avif().ImageSetMetadataExif, metadata.exif);
        attach(avif().ImageSetMetadataXMP, metadata.xmp);
    }

    void add(const Array& page) override {
        // The library converts only from RGB and RGBA.
        const Scalar scalar = page.element->scalar;
        const auto channels = static_cast<std::uint32_t>(page.shape[2]);
        const Array colours =
            channels >= 3
                ? page
                : layout::converted(page, {"AVIF", channels + 2, scalar, layout::Encoding::unorm},
                                    "The image");
        const avifRGBImage rgb = rgb_view(*image_, colours);
        check(avif().ImageRGBToYUV(image_.get(), &rgb));
        const bool is_still = durations_.empty();
        const double ticks = is_still ? 1 : durations_[frame_++] * ticks_per_second;
        check(avif().EncoderAddImage(
            encoder_.get(), image_.get(), std::llround(std::clamp<double>(ticks, 1, UINT32_MAX)),
            is_still ? AVIF_ADD_IMAGE_FLAG_SINGLE : AVIF_ADD_IMAGE_FLAG_NONE));
    }

    std::string finish() override {
        avifRWData file{};
        const std::unique_ptr<avifRWData, void (*)(avifRWData*)> owner(&file, avif().RWDataFree);
        check(avif().EncoderFinish(encoder_.get(), &file));
        return {file.data, file.data + file.size};
    }

private:
    /// Milliseconds and the frames of all usual rates are whole numbers of these ticks.
    static constexpr std::uint32_t ticks_per_second = 90'000;

    void check(avifResult result) const {
        if (result == AVIF_RESULT_OK) return;
        throw Error(text::cat(
            "Cannot encode the image as AVIF: ", describe_failure(result, encoder_->diag), "."));
    }

    std::unique_ptr<avifEncoder, void (*)(avifEncoder*)> encoder_{avif().EncoderCreate(),
                                                                  avif().EncoderDestroy};
    std::unique_ptr<avifImage, void (*)(avifImage*)> image_{nullptr, avif().ImageDestroy};
    std::vector<double> durations_;
    std::size_t frame_ = 0;
};

}  // namespace

std::shared_ptr<ImageFile> load_avif(const FileType&, const std::filesystem::path& path,
                                     std::string&& bytes, const ReadImageOptions& options) {
    const std::uint64_t file_size = bytes.size();
    const auto decoder = std::make_shared<AvifDecoder>(path, std::move(bytes));
    ImageForm form = decoder->form();
    check_decoded_size(path, file_size, decoder->whole(), form.element->size, options);
    return decoded_whole(
        path, file_size, options, std::move(form),
        [decoder](const Array& pixels) { decoder->decode(pixels); },
        orientation_of(decoder->image()));
}

std::unique_ptr<PageEncoder> avif_encoder(const FileType& type, const ImageForm& form) {
    return std::make_unique<AvifEncoder>(type, form);
}

}  // namespace pumice::io
