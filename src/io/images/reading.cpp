#include "io/images/reading.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "io/images/exif.hpp"
#include "io/images/metadata.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

/// By default, decoded pixels may take this many bytes, or `max_expansion` times the file's size if
/// that is more.
constexpr std::uint64_t always_allowed = std::uint64_t{256} << 20;
constexpr std::uint64_t max_expansion = 200;

void flip(Array& array, std::size_t axis) {
    array.data += static_cast<std::int64_t>(array.shape[axis] - 1) * array.strides[axis];
    array.strides[axis] = -array.strides[axis];
}

class UprightFile final : public ImageFile {
public:
    UprightFile(std::shared_ptr<ImageFile> stored, Turn turn)
        : stored_(std::move(stored)), turn_(turn), shape_(stored_->shape()) {
        const Extent extent(shape_);
        metadata_ = turned(stored_->metadata(), turn, {extent.width, extent.height});
        if (turn_.swaps) std::swap(shape_[rows()], shape_[rows() + 1]);
    }

    Shape shape() const override { return shape_; }
    TypePtr dtype() const override { return stored_->dtype(); }
    const ImageMetadata& metadata() const override { return metadata_; }
    std::string identity() const override { return stored_->identity(); }

    Shape chunks() const override {
        Shape chunks = stored_->chunks();
        if (turn_.swaps) std::swap(chunks[chunks.size() - 2], chunks.back());
        return chunks;
    }

    std::optional<Array> memory() const override {
        const std::optional<Array> pixels = stored_->memory();
        return pixels ? std::optional(turn(*pixels)) : std::nullopt;
    }

    Array read(const Rect& part) override {
        const Rect all = Extent(shape_).bounds();
        Rect stored = part;
        if (turn_.flips_x) stored.x = all.width - part.x - part.width;
        if (turn_.flips_y) stored.y = all.height - part.y - part.height;
        if (turn_.swaps) {
            std::swap(stored.x, stored.y);
            std::swap(stored.width, stored.height);
        }
        return turn(stored_->read(stored));
    }

private:
    /// Returns the axis along which the rows follow each other.
    std::size_t rows() const { return shape_.size() - 3; }

    Array turn(Array pixels) const {
        if (turn_.swaps) {
            std::swap(pixels.shape[rows()], pixels.shape[rows() + 1]);
            std::swap(pixels.strides[rows()], pixels.strides[rows() + 1]);
        }
        if (turn_.flips_x) flip(pixels, rows() + 1);
        if (turn_.flips_y) flip(pixels, rows());
        return pixels;
    }

    std::shared_ptr<ImageFile> stored_;
    Turn turn_;
    Shape shape_;
    ImageMetadata metadata_;
};

class DecodedFile final : public ImageFile {
public:
    DecodedFile(const fs::path& path, ImageForm form, std::function<void(const Array&)> decode)
        : form_(std::move(form)), decode_(std::move(decode)) {
        std::error_code ignored;
        identity_ = fs::canonical(path, ignored).string();
    }

    Shape shape() const override { return form_.shape; }
    TypePtr dtype() const override { return form_.element; }
    const ImageMetadata& metadata() const override { return form_.metadata; }
    std::string identity() const override { return identity_; }
    Shape chunks() const override { return Shape(form_.shape.size() - 1, 1); }
    Array read(const Rect& part) override { return ArrayStore(*memory()).read(part); }

    std::optional<Array> memory() const override {
        if (!pixels_) {
            const Array pixels = Array::empty(form_.element, form_.shape);
            std::memset(pixels.data, 0, pixels.count() * pixels.element->size);
            decode_(pixels);
            decode_ = nullptr;  // This frees the file's bytes.
            pixels_ = pixels;
        }
        return pixels_;
    }

private:
    ImageForm form_;
    std::string identity_;
    mutable std::function<void(const Array&)> decode_;
    mutable std::optional<Array> pixels_;
};

}  // namespace

void throw_unreadable(const fs::path& path, std::string_view type, std::string_view cause) {
    throw Error(text::cat("Cannot read '", path.string(), "' as ", type,
                          ": it is damaged, cut short or of an unsupported kind (",
                          text::trim(cause), ")."));
}

std::uint64_t decoding_limit(std::uint64_t file_size, const ReadImageOptions& options) {
    return options.max_bytes.value_or(std::max(always_allowed, max_expansion * file_size));
}

void check_decoded_size(const fs::path& path, std::uint64_t file_size, const Shape& shape,
                        std::uint64_t element_size, const ReadImageOptions& options) {
    const std::uint64_t limit = decoding_limit(file_size, options);
    std::uint64_t room = limit / element_size;
    for (const std::uint64_t length : shape) {
        if (length == 0) return;
        room /= length;
    }
    if (room > 0) return;
    const Extent extent(shape);
    throw LimitError(
        text::cat("'", path.string(), "' is ", text::byte_count(file_size), " long, but declares ",
                  extent.pages > 1 ? text::cat(extent.pages, " pages of ") : "", extent.width, "x",
                  extent.height, " pixels, which would take more than ", text::byte_count(limit),
                  ". If you trust it, raise the limit: max_bytes of read_image, or --max-bytes."));
}

std::shared_ptr<ImageFile> upright(std::shared_ptr<ImageFile> stored, std::uint32_t orientation) {
    return std::make_shared<UprightFile>(std::move(stored), Turn(orientation));
}

Extent::Extent(const Shape& shape) {
    const std::size_t rows = shape.size() == 4 ? 1 : 0;
    if (rows == 1) pages = shape[0];
    height = shape[rows];
    width = shape[rows + 1];
    if (shape.size() > 2) channels = shape.back();
}

Rect Extent::bounds() const {
    return {.width = static_cast<std::int64_t>(width),
            .height = static_cast<std::int64_t>(height),
            .depth = static_cast<std::int64_t>(pages)};
}

void check_part(const Shape& shape, const Rect& part) {
    const auto fits = [](std::int64_t first, std::int64_t count, std::int64_t length) {
        return first >= 0 && count > 0 && count <= length - first;
    };
    const Rect all = Extent(shape).bounds();
    if (fits(part.x, part.width, all.width) && fits(part.y, part.height, all.height) &&
        fits(part.z, part.depth, all.depth)) {
        return;
    }
    throw IndexError(text::cat("The part of ", part.width, "x", part.height, "x", part.depth,
                               " pixels at (", part.x, ", ", part.y, ", ", part.z,
                               ") is empty, or does not lie in an image of shape ",
                               shape_text(shape), "."));
}

void check_part(const Shape& shape, const Rect& part, const Array& pixels) {
    check_part(shape, part);
    const Rect size{.width = part.width, .height = part.height, .depth = part.depth};
    if (pixels.shape.size() == shape.size() && Extent(pixels.shape).bounds() == size &&
        Extent(pixels.shape).channels == Extent(shape).channels) {
        return;
    }
    throw ValueError(text::cat("An array of shape ", shape_text(pixels.shape), " is not a part of ",
                               part.width, "x", part.height, "x", part.depth,
                               " pixels of an image of shape ", shape_text(shape), "."));
}

std::shared_ptr<ImageFile> decoded_whole(const fs::path& path, std::uint64_t file_size,
                                         const ReadImageOptions& options, ImageForm stored,
                                         std::function<void(const Array& pixels)> decode,
                                         std::optional<std::uint32_t> orientation) {
    if (std::ranges::count(stored.shape, 0U) > 0)
        throw_unreadable(path, "an image", "it has no pixels");
    check_decoded_size(path, file_size, stored.shape, stored.element->size, options);
    ImageMetadata& metadata = stored.metadata;
    if (stored.shape[0] == 1) {
        stored.shape.erase(stored.shape.begin());
        metadata.durations.clear();
        metadata.plays = 0;
    }
    strip_exif_prefix(metadata.exif);
    read_resolution_from_exif(metadata);
    const double given = exif_number(metadata.exif, ExifTag::orientation).value_or(1);
    if (!orientation && given >= 1 && given <= 8) orientation = static_cast<std::uint32_t>(given);
    return upright(std::make_shared<DecodedFile>(path, std::move(stored), std::move(decode)),
                   orientation.value_or(1));
}

}  // namespace pumice::io
