#include "image/stores.hpp"

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>
#include <string>

#include "layout/types/host_extent.hpp"
#include "platform/memory.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "pumice/npy.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

constexpr std::uint64_t max_scratch_in_memory = std::uint64_t{256} << 20;

/// The Buffer that a store lies in, perhaps as an array that shares its memory.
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

Pair chunks_of(const PixelStore& store) {
    const Shape chunks = store.chunks();
    const auto side = [](std::uint64_t length) {
        return static_cast<std::int64_t>(std::clamp<std::uint64_t>(length, 1, runtime::max_side));
    };
    return {side(chunks.at(1)), side(chunks.at(0))};
}

bool overlap(const std::optional<Buffer>& a, const PixelStore& b) {
    const std::optional<Buffer> other = a ? buffer_of(b) : std::nullopt;
    return a && other && a->overlaps(*other);
}

bool overlap(const PixelStore& a, const PixelStore& b) {
    if (overlap(buffer_of(a), b)) return true;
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

// Where the order or the packing of channels is the device's own, the host has plain RGBA.
Premultiplied::Premultiplied(PixelStore& straight, const PixelForm& form)
    : straight_(&straight), form_(form.snorm ? form : PixelForm::holding(form.scalar, 4)) {}

Array Premultiplied::read(const Rect& part) {
    return runtime::premultiplied(straight_->read(part), form_, "The image");
}

void Premultiplied::write(const Rect& part, const Array& pixels) {
    Shape shape = straight_->shape();
    std::copy_n(pixels.shape.begin(), 2, shape.begin());
    const Array stored = Array::empty(straight_->dtype(), shape);
    runtime::unpremultiply(pixels, form_, stored);
    straight_->write(part, stored);
}

Scratch::Scratch(const Rect& image, const Rect& area, const PixelForm& form)
    : shape_{static_cast<std::uint64_t>(image.height), static_cast<std::uint64_t>(image.width),
             form.channels},
      area_(area),
      pixels_(scratch_array(scalar_type(form.scalar),
                            {static_cast<std::uint64_t>(area.height),
                             static_cast<std::uint64_t>(area.width), form.channels})) {}

std::optional<Array> Scratch::memory() const {
    return pixels_.shape() == shape_ ? pixels_.memory() : std::nullopt;
}

Array Scratch::read(const Rect& part) {
    return pixels_.read(runtime::relative(part, {area_.x, area_.y}));
}

}  // namespace pumice::image
