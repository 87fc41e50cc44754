#include "layout/pixels/formats.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using enum Encoding;
using enum Scalar;

// `format_for` takes the first match, so the usual format of each kind comes before the others.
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
    {"bgra8unorm", 4, u8, unorm, Arrangement::bgra},
    {"bgra8unorm-srgb", 4, u8, unorm, Arrangement::bgra},
    {"rgb10a2unorm", 4, f32, unorm, Arrangement::rgb10a2},
    {"rgb10a2uint", 4, u16, uint, Arrangement::rgb10a2},
    {"rg11b10ufloat", 3, f32, real, Arrangement::rg11b10},
    {"depth16unorm", 1, u16, unorm},
    {"depth32float", 1, f32, real},
});

}  // namespace

bool Format::suits(Scalar sampled) const {
    if (!integer()) return !is_integer(sampled);
    return is_integer(sampled) && is_signed_integer(sampled) == (encoding == sint) &&
           (size_of(sampled) == 8) == (size_of(scalar) == 8);
}

std::span<const Format> formats() { return table; }

const Format& format_named(std::string_view name) {
    const auto* found = std::ranges::find(table, name, &Format::name);
    if (found != table.end()) return *found;
    std::vector<std::string> names;
    names.reserve(table.size());
    for (const Format& format : table) names.emplace_back(format.name);
    throw BindingError(text::cat("There is no texture format '", name, "'.",
                                 text::suggestion(name, names),
                                 "\n  There are: ", text::join(names)));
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
            format.depth() || !format.suits(*sampled)) {
            continue;
        }
        if (format.scalar == scalar) return format;
        if (widest == nullptr || size_of(format.scalar) > size_of(widest->scalar)) widest = &format;
    }
    // Only 64-bit formats lack some numbers of channels.
    return widest != nullptr ? *widest : format_for(scalar, 1, sampled);
}

}  // namespace pumice::layout
