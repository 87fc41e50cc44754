#pragma once

// The formats of texels.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "pumice/type.hpp"

namespace pumice::layout {

/// How a stored number relates to the one that a shader sees.
enum class Encoding : std::uint8_t { unorm, snorm, uint, sint, real };

/// How the channels of a texel lie in memory.
enum class Arrangement : std::uint8_t { plain, bgra, rgb10a2, rg11b10 };

struct Format {
    std::string_view name;  ///< As in WGSL.
    std::uint32_t channels = 0;
    /// What holds one channel on the host.
    Scalar scalar{};
    Encoding encoding{};
    Arrangement arrangement = Arrangement::plain;

    /// Whether the channels share one 32-bit word.
    bool packed() const { return arrangement >= Arrangement::rgb10a2; }
    bool integer() const { return encoding == Encoding::uint || encoding == Encoding::sint; }
    bool depth() const { return name.starts_with("depth"); }
    bool srgb() const { return name.ends_with("-srgb"); }
    std::uint32_t texel_size() const { return packed() ? 4 : channels * size_of(scalar); }
    /// Whether a shader that reads or writes this type of number can use the format.
    bool suits(Scalar sampled) const;
};

std::span<const Format> formats();
/// A BindingError that lists the formats if there is none of this name.
const Format& format_named(std::string_view name);

/// The format that holds `channels` host numbers of this type with least change; RGB becomes RGBA.
/// If `sampled` is given, it is one that suits it.
const Format& format_for(Scalar scalar, std::uint64_t channels, std::optional<Scalar> sampled = {});

}  // namespace pumice::layout
