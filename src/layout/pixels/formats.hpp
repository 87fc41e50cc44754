#pragma once

// Texture formats, as the host sees them: how many channels a texel has, how they are stored, and
// which type of number a shader gets. Formats go by their WGSL names throughout pumice.
//
// To add a format, give its name a row in each table that applies:
//  1. layout/pixels/formats.cpp describes its texels.
//  2. vulkan/memory/image_formats.cpp maps it to Vulkan's enumerator, which only that layer names.
//  3. spirv/reflect/types.cpp names the formats that a shader can declare for a storage image. It
//     already has all of SPIR-V's, so it changes only if SPIR-V gains one.
// A format whose channels are packed in a new way also needs a ChannelLayout, a case in
// `Format::channel_bits`, and its conversion in pixels.cpp. As in WGSL, the name of a depth format
// starts with "depth", and that of an sRGB format ends with "-srgb".

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "pumice/type.hpp"

namespace pumice::layout {

/// The numeric format of a channel, which says how stored bits become the number that a shader
/// sees. `real` is floating point.
enum class Encoding : std::uint8_t { unorm, snorm, uint, sint, real };

/// How the channels of a texel lie in memory. `plain` is one scalar for each, in RGBA order.
enum class ChannelLayout : std::uint8_t { plain, bgra, rgb10a2, rg11b10 };

/// A description of one texture format.
struct Format {
    /// The WGSL name, such as "rgba8unorm".
    std::string_view name;
    std::uint32_t channels = 0;
    /// The element type of a host array that holds one channel without loss.
    Scalar scalar{};
    Encoding encoding{};
    ChannelLayout channel_layout = ChannelLayout::plain;

    /// Whether all channels share one 32-bit word.
    bool packed() const { return channel_layout >= ChannelLayout::rgb10a2; }
    bool integer() const { return encoding == Encoding::uint || encoding == Encoding::sint; }
    bool depth() const { return name.starts_with("depth"); }
    bool srgb() const { return name.ends_with("-srgb"); }
    std::uint32_t texel_size() const { return packed() ? 4 : channels * size_of(scalar); }
    /// Returns how many bits a texel has for one channel.
    std::uint32_t channel_bits(std::uint32_t channel = 0) const;
    /// Whether a shader can use this format for an image whose sampled type is `sampled`.
    bool is_compatible_with(Scalar sampled) const;
};

/// Returns every format that pumice knows. A device may lack some.
std::span<const Format> formats();
/// Looks a format up by name. Throws a BindingError that lists the formats if there is none.
const Format& format_named(std::string_view name);

/// Chooses the format that stores pixels of `channels` numbers of type `scalar` with the least
/// conversion. Three channels become four. If `sampled` is given, the format is compatible with it.
const Format& format_for(Scalar scalar, std::uint64_t channels, std::optional<Scalar> sampled = {});

}  // namespace pumice::layout
