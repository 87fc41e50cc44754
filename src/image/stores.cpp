#include "image/stores.hpp"

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>
#include <string>

#include "layout/pixels/pixels.hpp"
#include "layout/types/host_extent.hpp"
#include "platform/memory.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "pumice/npy.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

constexpr std::uint64_t max_scratch_in_memory = std::uint64_t{256} << 20;

/// Returns the Buffer that holds a store's pixels, even if the store only sees its mapped memory.
std::optional<Buffer> buffer_of(const PixelStore& store) {
    const std::optional<Array> memory = store.memory();
    if (!memory || memory->count() == 0) return store.buffer();
    const HostExtent extent(*memory);
    const auto size = static_cast<std::uint64_t>(extent.end - extent.begin);
    return buffer_under(Array::view(extent.begin, scalar_type(Scalar::u8), {size}));
}

Array scratch_array(const TypePtr& element, const Shape& shape) {
    if (shape[0] * shape[1] * shape[2] * element->size <= max_scratch_in_memory)
        return Array::empty(element, shape);
    std::random_device random;
    const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                       text::cat("pumice-", random(), "-", random(), ".npy");
    // The mapping outlives the name, so nothing is left behind however the process ends.
    std::error_code ignored;
    try {
        Array array = create_npy(path, element, shape);
        std::filesystem::remove(path, ignored);
        return array;
    } catch (const Error& error) {
        std::filesystem::remove(path, ignored);
        throw Error(text::cat(
            error.what(), " It holds the image between passes: set TMPDIR to a folder with room."));
    }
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

bool may_overlap(const std::optional<Buffer>& a, const PixelStore& b) {
    const std::optional<Buffer> other = a ? buffer_of(b) : std::nullopt;
    return a && other && a->overlaps(*other);
}

bool may_overlap(const PixelStore& a, const PixelStore& b) {
    if (may_overlap(buffer_of(a), b)) return true;
    if (&a == &b || (!a.identity().empty() && a.identity() == b.identity())) return true;
    const std::optional<Array> first = a.memory();
    const std::optional<Array> second = b.memory();
    if (!first || !second) return false;
    const HostExtent one(*first), other(*second);
    if (one.begin < other.end && other.begin < one.end) return true;
    const std::set<std::string> files = platform::files_mapped_in(other.begin, other.end);
    return !files.empty() &&
           std::ranges::any_of(platform::files_mapped_in(one.begin, one.end),
                               [&](const auto& file) { return files.contains(file); });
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

ScratchStore::ScratchStore(const Rect& image, const Rect& area, const layout::Format& format)
    : shape_{static_cast<std::uint64_t>(image.height), static_cast<std::uint64_t>(image.width),
             format.channels},
      area_(area),
      pixels_(scratch_array(scalar_type(format.scalar),
                            {static_cast<std::uint64_t>(area.height),
                             static_cast<std::uint64_t>(area.width), format.channels})) {}

std::optional<Array> ScratchStore::memory() const {
    return pixels_.shape() == shape_ ? pixels_.memory() : std::nullopt;
}

Array ScratchStore::read(const Rect& part) {
    return pixels_.read(layout::relative_to(part, {area_.x, area_.y}));
}

}  // namespace pumice::image
