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
        throw Error(text::cat(
            "apply: cannot make a temporary file of ", text::byte_count(size), ": ",
            error.code().message(),
            ". It holds the image between passes, or until an `out` that may be "
            "an input can be written. Set TMPDIR (TMP on Windows) to a folder with room."));
    }
    array.data = static_cast<std::byte*>(array.owner.get());
    array.writable = true;
    return array;
}

Array without_first_axis(Array page) {
    page.shape.erase(page.shape.begin());
    page.strides.erase(page.strides.begin());
    return page;
}

/// Returns a view of the pixels of an image or a stack that has an axis of channels.
Array with_channel_axis(const Array& pixels, std::string_view name) {
    return layout::with_channels(pixels, layout::is_stack(pixels.shape) ? 3 : 2, name);
}

}  // namespace

std::uint64_t channels_of(const PixelStore& store) {
    const Shape shape = store.shape();
    return shape.size() > 2 ? shape.back() : 1;
}

Int3 chunk_size_of(const PixelStore& store) {
    const Shape chunks = store.chunks();
    const std::size_t axes =
        std::min<std::size_t>(chunks.size(), layout::is_stack(store.shape()) ? 3 : 2);
    Int3 size{1, 1, 1};
    for (std::size_t axis = 0; axis < axes; ++axis) {
        size[axis] = static_cast<std::int64_t>(
            std::clamp<std::uint64_t>(chunks[axes - 1 - axis], 1, layout::max_image_side));
    }
    return size;
}

// A BGRA or packed format is held as plain RGBA on the host.
PremultipliedStore::PremultipliedStore(PixelStore& straight, const layout::Format& format)
    : straight_(&straight),
      format_(format.encoding == layout::Encoding::snorm ? format
                                                         : layout::format_for(format.scalar, 4)) {}

Shape PremultipliedStore::shape() const {
    Shape shape = straight_->shape();
    shape.resize(std::max<std::size_t>(shape.size(), 3));
    shape.back() = 4;
    return shape;
}

Array PremultipliedStore::read(const Rect& part) {
    const Array straight = with_channel_axis(straight_->read(part), "The image");
    Array pixels = layout::converted(straight, format_, "The image");
    layout::change_alpha(pixels, layout::AlphaChange::multiply);
    return pixels;
}

void PremultipliedStore::write(const Rect& part, const Array& pixels) {
    const Array stored =
        Array::empty(straight_->dtype(), layout::shape_of_part(straight_->shape(), part));
    const Array divided = pixels.copy();
    layout::change_alpha(divided, layout::AlphaChange::divide);
    const layout::PixelConverter converter(with_channel_axis(stored, "out"), format_, "The result");
    converter.unpack(0, {divided.data, converter.size()});
    straight_->write(part, stored);
}

Shape PageStore::shape() const {
    const Shape shape = stack_->shape();
    return {shape.begin() + 1, shape.end()};
}

Shape PageStore::chunks() const {
    const Shape chunks = stack_->chunks();
    return {chunks.begin() + (chunks.size() > 2 ? 1 : 0), chunks.end()};
}

Array PageStore::read(const Rect& part) {
    return without_first_axis(stack_->read({part.x, part.y, part.width, part.height, page_}));
}

void PageStore::write(const Rect& part, const Array& pixels) {
    Array page = pixels;
    page.strides.insert(page.strides.begin(),
                        page.strides[0] * static_cast<std::int64_t>(page.shape[0]));
    page.shape.insert(page.shape.begin(), 1);
    stack_->write({part.x, part.y, part.width, part.height, page_}, page);
}

std::optional<Array> PageStore::memory() const {
    const std::optional<Array> stack = stack_->memory();
    if (!stack) return {};
    return without_first_axis(layout::cropped(*stack, 0, page_, 1));
}

std::shared_ptr<PixelStore> page_of(PixelStore& store, std::uint32_t axes, std::int64_t page) {
    if (axes == 2 && layout::is_stack(store.shape()))
        return std::make_shared<PageStore>(store, page);
    return {std::shared_ptr<void>(), &store};
}

ScratchStore::ScratchStore(const Rect& image, const Rect& area, const TypePtr& element,
                           const Shape& model)
    : shape_(layout::shape_of_part(model, image)),
      area_(area),
      pixels_(scratch_array(element, layout::shape_of_part(model, area))) {}

std::optional<Array> ScratchStore::memory() const {
    return pixels_.shape() == shape_ ? pixels_.memory() : std::nullopt;
}

Array ScratchStore::read(const Rect& part) {
    return pixels_.read(layout::relative_to(part, layout::corner_of(area_)));
}

}  // namespace pumice::image
