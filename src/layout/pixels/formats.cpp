#include "layout/pixels/formats.hpp"

#include <array>
#include <ranges>

#include "support/choices.hpp"
#include "support/scalars.hpp"

namespace pumice::layout {
namespace {

using enum Encoding;
using enum Scalar;

// `format_for` takes the first match, so the usual format of each kind comes before the others. See
// formats.hpp for the other tables that a new format needs.
constexpr auto table = std::to_array<Format>({
    {"r8unorm", 1, u8, unorm},
    {"rg8unorm", 2, u8, unorm},
    {"rgba8unorm", 4, u8, unorm},
    {"r8snorm", 1, i8, snorm},
    {"rg8snorm", 2, i8, snorm},
    {"rgba8snorm", 4, i8, snorm},
    {"r8uint", 1, u8, uint},
    {"rg8uint", 2, u8, uint},
    {"rgba8uint", 4, u8, uint},
    {"r8sint", 1, i8, sint},
    {"rg8sint", 2, i8, sint},
    {"rgba8sint", 4, i8, sint},
    {"r16unorm", 1, u16, unorm},
    {"rg16unorm", 2, u16, unorm},
    {"rgba16unorm", 4, u16, unorm},
    {"r16snorm", 1, i16, snorm},
    {"rg16snorm", 2, i16, snorm},
    {"rgba16snorm", 4, i16, snorm},
    {"r16uint", 1, u16, uint},
    {"rg16uint", 2, u16, uint},
    {"rgba16uint", 4, u16, uint},
    {"r16sint", 1, i16, sint},
    {"rg16sint", 2, i16, sint},
    {"rgba16sint", 4, i16, sint},
    {"r16float", 1, f16, real},
    {"rg16float", 2, f16, real},
    {"rgba16float", 4, f16, real},
    {"r32uint", 1, u32, uint},
    {"rg32uint", 2, u32, uint},
    {"rgba32uint", 4, u32, uint},
    {"r32sint", 1, i32, sint},
    {"rg32sint", 2, i32, sint},
    {"rgba32sint", 4, i32, sint},
    {"r32float", 1, f32, real},
    {"rg32float", 2, f32, real},
    {"rgba32float", 4, f32, real},
    {"r64uint", 1, u64, uint},
    {"r64sint", 1, i64, sint},
    {"rgba8unorm-srgb", 4, u8, unorm},
    {"bgra8unorm", 4, u8, unorm, ChannelLayout::bgra},
    {"bgra8unorm-srgb", 4, u8, unorm, ChannelLayout::bgra},
    {"rgb10a2unorm", 4, f32, unorm, ChannelLayout::rgb10a2},
    {"rgb10a2uint", 4, u16, uint, ChannelLayout::rgb10a2},
    {"rg11b10ufloat", 3, f32, real, ChannelLayout::rg11b10},
    {"depth16unorm", 1, u16, unorm},
    {"depth32float", 1, f32, real},
});

}  // namespace

std::uint32_t Format::channel_bits(std::uint32_t channel) const {
    if (channel_layout == ChannelLayout::rgb10a2) return channel < 3 ? 10 : 2;
    if (channel_layout == ChannelLayout::rg11b10) return channel < 2 ? 11 : 10;
    return 8 * size_of(scalar);
}

bool Format::is_compatible_with(Scalar sampled) const {
    if (!integer()) return !is_integer(sampled);
    return is_integer(sampled) && is_signed_integer(sampled) == (encoding == sint) &&
           (size_of(sampled) == 8) == (size_of(scalar) == 8);
}

std::span<const Format> formats() { return table; }

const Format& format_named(std::string_view name) {
    const auto names = table | std::views::transform(&Format::name);
    return table[index_of_choice("The texture format", name, names)];
}

const Format& format_for(Scalar scalar, std::uint64_t channels, std::optional<Scalar> sampled) {
    if (scalar == boolean) scalar = u8;
    if (!sampled) {
        sampled = f32;
        if (scalar == u32 || scalar == u64) sampled = u32;
        if (is_signed_integer(scalar)) sampled = i32;
    }
    if (channels > 2) channels = 4;
    const Format* widest = nullptr;
    for (const Format& format : table) {
        if (format.channels != channels || format.encoding == snorm || format.packed() ||
            format.depth() || !format.is_compatible_with(*sampled)) {
            continue;
        }
        if (format.scalar == scalar) return format;
        if (widest == nullptr || size_of(format.scalar) > size_of(widest->scalar)) widest = &format;
    }
    // The 64-bit formats exist only with one channel.
    return widest != nullptr ? *widest : format_for(scalar, 1, sampled);
}

}  // namespace pumice::layout
