#pragma once

// Converts pixels between host arrays and texels.
//
// A host array may have any strides, element type and number of channels. A buffer-to-image copy
// needs tightly packed texels of exactly the image's format. "Packing" goes from the array to
// texels, and "unpacking" goes back, by the rules that pumice/texture.hpp gives to users.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "layout/pixels/formats.hpp"
#include "pumice/array.hpp"

namespace pumice::layout {

/// Returns a view of `array` that has `axes` axes of pixels and a last axis of channels, which is
/// added if it is missing. Throws a BindingError about `name` unless the array holds plain numbers
/// in one to four channels.
Array with_channels(const Array& array, std::size_t axes, std::string_view name);

/// Returns a view of the `count` entries of `array` that start at `first` along one axis.
Array cropped(Array array, std::size_t axis, std::uint64_t first, std::uint64_t count);

/// A converter between one host array and the texels of one format. Texels are in row-major order.
/// Several threads may convert separate ranges at once, straight to or from staging memory.
class PixelConverter {
public:
    /// `array` must come from `with_channels`, and `name` is what messages call it. If `grey` is
    /// set, a format with two channels holds grey and alpha, not red and green.
    PixelConverter(Array array, const Format& format, std::string_view name, bool grey = false);

    /// Returns the size of all texels, in bytes.
    std::uint64_t size() const;

    /// Throws a BindingError if the array holds a value that `pack` could not store.
    void check() const;
    /// Makes the part of `check` that needs only the array's type.
    void check_type() const;
    /// Returns whether `check` has to look at the values.
    bool checks_values() const;
    /// Returns whether `check` requires red, green and blue to be equal.
    bool requires_grey() const { return grey_with_alpha_ && array_.shape.back() > 2; }
    /// Returns the array's channel that `pack` stores in each channel of a texel, in the order of
    /// memory, or -1 where it stores a default.
    std::array<int, 4> source_channels() const;
    /// Fills `out` with whole texels, from byte `offset` of the packed image on.
    void pack(std::uint64_t offset, std::span<std::byte> out) const;
    /// Stores whole texels, which start at byte `offset` of the packed image, in the array. Throws
    /// a BindingError for an integer that does not fit.
    void unpack(std::uint64_t offset, std::span<const std::byte> in) const;

private:
    void convert_range(std::uint64_t offset, std::span<std::byte> texels, bool packing) const;

    Array array_;
    Format format_;
    std::string name_;
    bool grey_with_alpha_;
};

/// Returns a row-major copy of `array` with the scalar type and channels of `format`, which must
/// not be a packed format.
Array converted(const Array& array, const Format& format, std::string_view name);

enum class AlphaChange : std::uint8_t { multiply, divide };
/// Multiplies the colours of row-major RGBA pixels by their alpha, or divides them by it, in place.
void change_alpha(const Array& rgba, AlphaChange change);

}  // namespace pumice::layout
