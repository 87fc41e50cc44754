#include "runtime/binding/changed_pixels.hpp"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "layout/pixels/pixels.hpp"
#include "support/parallel.hpp"
#include "support/scalars.hpp"

namespace pumice::runtime {
namespace {

constexpr std::uint64_t pixels_per_job = 16 << 10;

/// Returns whether converting these pixels to `format` and back may change them.
bool may_lose_bits(const Array& pixels, const layout::Format& format) {
    const Scalar scalar = pixels.element->scalar;
    return format.packed() || pixels.shape.back() > format.channels ||
           (scalar != format.scalar &&
            (is_float(scalar) || size_of(scalar) > size_of(format.scalar)));
}

/// Returns a new row-major array with the shape and scalar type of `model`, in native byte order.
Array empty_like(const Array& model) {
    return Array::empty(scalar_type(model.element->scalar), model.shape);
}

/// Returns what `pixels` become when they are converted to `format` and back.
Array round_trip(const Array& pixels, const layout::Format& format, std::string_view name) {
    Array rounded = empty_like(pixels);
    const layout::PixelConverter source(pixels, format, name), target(rounded, format, name);
    parallel_for(source.size(), pixels_per_job * format.texel_size(), [&](auto begin, auto end) {
        std::vector<std::byte> texels(end - begin);
        source.pack(begin, texels);
        target.unpack(begin, texels);
    });
    return rounded;
}

}  // namespace

void store_changed_pixels(const Parameter& parameter, const Array& pixels,
                          const layout::Format& format,
                          const std::function<void(const Array&)>& download) {
    if (!may_lose_bits(pixels, format)) return download(pixels);
    const Array before = empty_like(pixels), after = empty_like(pixels);
    download(after);
    pixels.copy_to(before);
    const Array rounded = round_trip(before, format, parameter.name);

    // The array for a texture that the shader never reads may be uninitialized, or full of NaN.
    // Such values are clamped to an end of a normalized format's range, which the shader may well
    // write too. So they count as changed.
    const Type& element = *before.element;
    const bool snorm = format.encoding == layout::Encoding::snorm;
    const bool may_hold_junk = parameter.reads.empty() && is_float(element.scalar) &&
                               (snorm || format.encoding == layout::Encoding::unorm);
    const std::uint64_t channels = pixels.shape.back();
    parallel_for(before.count(), pixels_per_job * channels, [&](auto begin, auto end) {
        std::vector<double> given;
        if (may_hold_junk) {
            given = Array::view(before.data + (begin * element.size), before.element, {end - begin})
                        .template to_vector<double>();
        }
        for (std::uint64_t i = begin; i < end; ++i) {
            const std::uint64_t at = i * element.size;
            if (std::memcmp(after.data + at, rounded.data + at, element.size) != 0) continue;
            const double value =
                may_hold_junk && i % channels < format.channels ? given[i - begin] : 0;
            if (value >= (snorm ? -1 : 0) && value <= 1)
                std::memcpy(after.data + at, before.data + at, element.size);
        }
    });
    after.copy_to(pixels);
}

}  // namespace pumice::runtime
