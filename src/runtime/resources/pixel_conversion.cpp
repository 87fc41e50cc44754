#include "runtime/resources/pixel_conversion.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "runtime/device_cache.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

using layout::Encoding;
using PerChannel = std::array<int, 4>;

/// A Conversion holds the macros of convert_pixels.comp, which explains them.
struct Conversion {
    std::string_view from{}, to{};
    PerChannel from_bits{8, 8, 8, 8}, to_bits{8, 8, 8, 8}, channel{}, from_shift{};
    std::uint64_t element_bytes = 0;
    std::uint32_t channels = 0, pixel_bytes = 0;
    std::array<std::uint32_t, 4> blank{};
    bool checks = false, must_be_grey = false;
};

std::string_view name_in_shader(Encoding encoding) {
    constexpr std::array names{"UNORM", "SNORM", "UINT", "SINT", "REAL"};
    return names.at(static_cast<std::size_t>(encoding));
}

Kernel kernel_for(const Conversion& conversion, const Device& device) {
    std::string macros;
    const auto define = [&](std::string_view name, const auto& value) {
        macros += text::cat("#define ", name, " ", value, "\n");
    };
    const auto define_vector = [&](std::string_view name, std::string_view type, const auto& v) {
        define(name, text::cat(type, "(", v[0], ", ", v[1], ", ", v[2], ", ", v[3], ")"));
    };
    define("FROM", conversion.from);
    define("TO", conversion.to);
    define_vector("FROM_BITS", "ivec4", conversion.from_bits);
    define_vector("TO_BITS", "ivec4", conversion.to_bits);
    define_vector("CHANNEL", "ivec4", conversion.channel);
    define_vector("FROM_SHIFT", "ivec4", conversion.from_shift);
    const bool same_bits =
        std::ranges::equal(std::span(conversion.from_bits).first(conversion.channels),
                           std::span(conversion.to_bits).first(conversion.channels));
    define("SAME_BITS", same_bits ? 1 : 0);
    define("ELEMENT_BYTES", conversion.element_bytes);
    define("CHANNELS", conversion.channels);
    define("PIXEL_BITS", 8 * conversion.pixel_bytes);
    define_vector("BLANK", "uvec4", conversion.blank);
    define("CHECKS", conversion.checks ? 1 : 0);
    define("MUST_BE_GREY", conversion.must_be_grey ? 1 : 0);
    return DeviceCache<Kernel>::get(device, macros, [&](const Device& owner) {
        const Shader shader(text::cat("#version 460\n", macros, array_declarations(owner.info()),
                                      embedded("runtime/convert_pixels.comp")),
                            {.language = Language::glsl, .name = "convert pixels"});
        return transfer_kernel(shader, {.device = owner});
    });
}

/// Returns whether one dispatch, whose offsets have 32 signed bits, can convert a view.
bool fits_one_dispatch(const Conversion& conversion, const layout::Strided& view) {
    constexpr std::int64_t max_reach = (std::int64_t{1} << 31) - 32;
    const layout::ByteSpan span = layout::span_of(view, conversion.element_bytes);
    const std::uint64_t count = product(view.shape) / view.shape.back();
    return span.end - span.begin <= max_reach &&
           std::cmp_less_equal(count * conversion.pixel_bytes, max_reach);
}

/// Records the conversion of a view that `fits_one_dispatch`, to the target's bytes from `offset`
/// on.
void dispatch(const Conversion& conversion, vulkan::Memory& source, layout::Strided view,
              vulkan::Memory& target, std::uint64_t offset, vulkan::Memory* refusal) {
    const Device device(source.context());
    view.strides.insert(view.strides.begin(), 4 - view.strides.size(), 0);
    view.shape.insert(view.shape.begin(), 4 - view.shape.size(), 1);
    const layout::ByteSpan span = layout::span_of(view, conversion.element_bytes);
    const std::int64_t base = span.begin / 4 * 4;
    const std::uint64_t count = view.shape[0] * view.shape[1] * view.shape[2];
    ArrayArguments arguments(device.info());
    arguments.add_array(source, static_cast<std::uint64_t>(base), false);
    arguments.add_array(target, offset, true);
    if (refusal != nullptr) arguments.add_array(*refusal, 0, true);
    for (const std::uint64_t length : {count, view.shape[2], view.shape[1]})
        arguments.add(static_cast<std::uint32_t>(length));
    arguments.add(static_cast<std::uint32_t>(view.offset - base));
    for (const std::int64_t stride : view.strides)
        arguments.add(static_cast<std::uint32_t>(stride));
    const Kernel kernel = kernel_for(conversion, device);
    const std::uint64_t threads = divide_up(count, std::max(4 / conversion.pixel_bytes, 1U));
    arguments.dispatch(kernel, {divide_up(threads, kernel.workgroup_size()[0]), 1, 1});
}

/// Records the conversion of a view that has up to three axes of pixels, and one of channels.
/// Unless the view `fits_one_dispatch`, it must be packed.
void convert(const Conversion& conversion, vulkan::Memory& source, const layout::Strided& view,
             vulkan::Memory& target, vulkan::Memory* refusal) {
    if (fits_one_dispatch(conversion, view))
        return dispatch(conversion, source, view, target, 0, refusal);
    constexpr std::uint64_t pixels_per_piece = 1 << 24;
    const std::uint64_t channels = view.shape.back(), count = product(view.shape) / channels;
    for (std::uint64_t first = 0; first < count; first += pixels_per_piece) {
        layout::Strided piece = layout::packed_view(
            {std::min(pixels_per_piece, count - first), channels}, conversion.element_bytes);
        piece.offset =
            view.offset + static_cast<std::int64_t>(first * channels * conversion.element_bytes);
        dispatch(conversion, source, piece, target, first * conversion.pixel_bytes, refusal);
    }
}

/// Returns the texel that the host makes of a pixel of zeros, which shows the default channels.
std::array<std::uint32_t, 4> blank_texel(const Array& pixels, const layout::Format& format,
                                         bool grey) {
    const std::array<std::uint64_t, 4> zeros{};
    std::array<std::uint32_t, 4> words{};
    layout::PixelConverter(Array::view(zeros.data(), pixels.element, {1, pixels.shape.back()}),
                           format, "", grey)
        .pack(0, std::as_writable_bytes(std::span(words)).first(format.texel_size()));
    return words;
}

/// Chooses the encodings by the rules that pumice/texture.hpp gives.
void choose_encodings(Conversion& conversion, Scalar scalar, const layout::Format& format) {
    Encoding from = is_signed_integer(scalar) ? Encoding::sint : Encoding::uint;
    if (is_float(scalar)) from = Encoding::real;
    if (is_unorm_channel(scalar) && !format.integer()) from = Encoding::unorm;
    Encoding to = format.encoding;
    if (is_integer(scalar) && from != Encoding::unorm) {
        if (to == Encoding::unorm) to = Encoding::uint;
        if (to == Encoding::snorm) to = Encoding::sint;
    }
    conversion.from = scalar == Scalar::boolean ? "BOOL" : name_in_shader(from);
    conversion.to = name_in_shader(to);
}

}  // namespace

vulkan::MemoryPtr pack_texels(const Buffer& source, const Array& pixels,
                              const layout::Format& format, std::string_view name, bool grey) {
    const layout::PixelConverter rules(pixels, format, name, grey);
    rules.check_type();
    if (rules.checks_values() && vulkan::Recording::active() != nullptr) {
        throw Error(text::cat(
            name, " may hold values that ", format.name,
            " cannot store, and a graph cannot wait to check them. ",
            rules.requires_grey()
                ? "Give only its grey and alpha channels."
                : text::cat("Convert it to ", name_of(format.scalar), ", or use a wider format.")));
    }
    const BufferState& state = state_of(source);
    Conversion conversion{.channel = rules.source_channels(),
                          .element_bytes = state.element->size,
                          .channels = format.channels,
                          .pixel_bytes = format.texel_size(),
                          .blank = blank_texel(pixels, format, grey),
                          .checks = rules.checks_values(),
                          .must_be_grey = rules.requires_grey()};
    choose_encodings(conversion, pixels.element->scalar, format);
    conversion.from_bits.fill(static_cast<int>(8 * state.element->size));
    for (std::uint32_t i = 0; i < format.channels; ++i)
        conversion.to_bits[i] = static_cast<int>(format.channel_bits(i));

    const auto make_memory = [&](std::uint64_t size) {
        return vulkan::Memory::make(state.context(), vulkan::MemoryKind::device, round_up(size, 4),
                                    vulkan::HoldsPointers::no);
    };
    vulkan::MemoryPtr texels = make_memory(rules.size());
    const vulkan::MemoryPtr refusal = conversion.checks ? make_memory(4) : nullptr;
    if (refusal) vulkan::clear({refusal.get(), 0, 4});
    const layout::Strided view{pixels.shape, pixels.strides, state.view.offset};
    if (fits_one_dispatch(conversion, view) || layout::is_packed(view, conversion.element_bytes)) {
        convert(conversion, *state.memory, view, *texels, refusal.get());
    } else {
        const Buffer packed = packed_copy(strided_view_of(source, view));
        convert(conversion, *state_of(packed).memory, state_of(packed).view, *texels,
                refusal.get());
    }
    if (!refusal) return texels;
    bool refused = false;
    vulkan::download({refusal.get(), 0, 4}, [&](std::uint64_t, std::span<const std::byte> word) {
        refused = word[0] != std::byte{};
    });
    if (!refused) return texels;
    // The host's check finds the value again, for the message.
    const Array values = layout::with_channels(source.read(), pixels.shape.size() - 1, name);
    layout::PixelConverter(values, format, name, grey).check();
    throw BindingError(text::cat(name, " held a value that does not fit ", format.name, "."));
}

void unpack_texels(vulkan::Memory& texels, const layout::Format& format, vulkan::Memory& target) {
    Conversion conversion{
        .from = name_in_shader(format.encoding),
        .to = name_in_shader(is_float(format.scalar) ? Encoding::real : format.encoding),
        .element_bytes = 4,
        .channels = format.channels,
        .pixel_bytes = format.channels * size_of(format.scalar)};
    conversion.to_bits.fill(static_cast<int>(8 * size_of(format.scalar)));
    int shift = 0;
    for (std::uint32_t i = 0; i < format.channels; shift += conversion.from_bits[i++]) {
        conversion.from_bits[i] = static_cast<int>(format.channel_bits(i));
        conversion.from_shift[i] = shift;
    }
    if (!format.packed()) std::swap(conversion.from_shift[0], conversion.from_shift[2]);
    convert(conversion, texels, layout::packed_view({texels.size() / 4, 1}, 4), target, nullptr);
}

}  // namespace pumice::runtime
