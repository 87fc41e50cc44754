#include "image/stores.hpp"

#include <algorithm>
#include <cstddef>
#include <system_error>

#include "layout/pixels/pixels.hpp"
#include "platform/files.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

constexpr std::uint64_t max_scratch_in_memory = std::uint64_t{256} << 20;

Array scratch_array(const TypePtr& element, const Shape& shape) {
    Array array = Array::view(static_cast<void*>(nullptr), element, shape);
    const std::uint64_t size = array.count() * array.element->size;
    if (size <= max_scratch_in_memory) return Array::empty(element, shape);
    try {
        platform::File file = platform::File::nameless();
        file.reserve(size);
        array.owner = file.map(size, true);
    } catch (const std::system_error& error) {
        throw Error(text::cat("apply: cannot make a temporary file of ", text::byte_count(size),
                              ": ", error.code().message(),
                              ". It holds the image between passes, or until an `out` that may be "
                              "an input can be written. Set TMPDIR to a folder with room."));
    }
    array.data = static_cast<std::byte*>(array.owner.get());
    array.writable = true;
    return array;
}

/// Returns the shape of an image with the size of `area` and the channels of `model`.
Shape resized(Shape model, const Rect& area) {
    model[0] = area.height;
    model[1] = area.width;
    return model;
}

}  // namespace

std::uint64_t channels_of(const PixelStore& store) {
    const Shape shape = store.shape();
    return shape.size() > 2 ? shape[2] : 1;
}

Int2 chunk_size_of(const PixelStore& store) {
    const Shape chunks = store.chunks();
    const auto side = [](std::uint64_t length) {
        return static_cast<std::int64_t>(
            std::clamp<std::uint64_t>(length, 1, layout::max_image_side));
    };
    return {side(chunks.at(1)), side(chunks.at(0))};
}

// A BGRA or packed format is held as plain RGBA on the host.
PremultipliedStore::PremultipliedStore(PixelStore& straight, const layout::Format& format)
    : straight_(&straight),
      format_(format.encoding == layout::Encoding::snorm ? format
                                                         : layout::format_for(format.scalar, 4)) {}

Array PremultipliedStore::read(const Rect& part) {
    const Array straight = layout::with_channels(straight_->read(part), 2, "The image");
    Array pixels = layout::converted(straight, format_, "The image");
    layout::change_alpha(pixels, layout::AlphaChange::multiply);
    return pixels;
}

void PremultipliedStore::write(const Rect& part, const Array& pixels) {
    Shape shape = straight_->shape();
    std::copy_n(pixels.shape.begin(), 2, shape.begin());
    const Array stored = Array::empty(straight_->dtype(), shape);
    const Array divided = pixels.copy();
    layout::change_alpha(divided, layout::AlphaChange::divide);
    const layout::PixelConverter converter(layout::with_channels(stored, 2, "out"), format_,
                                           "The result");
    converter.unpack(0, {divided.data, converter.size()});
    straight_->write(part, stored);
}

void CroppedStore::write(const Rect& part, const Array& pixels) {
    const Rect kept = layout::intersection(part, area_);
    if (kept.width == 0 || kept.height == 0) return;
    real_->write(kept, ArrayStore(pixels).read(layout::relative_to(kept, {part.x, part.y})).copy());
}

ScratchStore::ScratchStore(const Rect& image, const Rect& area, const TypePtr& element,
                           const Shape& model)
    : shape_(resized(model, image)),
      area_(area),
      pixels_(scratch_array(element, resized(model, area))) {}

std::optional<Array> ScratchStore::memory() const {
    return pixels_.shape() == shape_ ? pixels_.memory() : std::nullopt;
}

Array ScratchStore::read(const Rect& part) {
    return pixels_.read(layout::relative_to(part, {area_.x, area_.y}));
}

}  // namespace pumice::image
