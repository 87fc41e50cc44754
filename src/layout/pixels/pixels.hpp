#pragma once

// Moves pixels between host arrays and the tight rows of a texture format, by the rules that
// pumice/texture.hpp states.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "layout/pixels/formats.hpp"
#include "pumice/array.hpp"

namespace pumice::layout {

/// `array` with a last axis of channels, which is added if it has only `axes` others. A
/// BindingError that calls it `name` unless that makes one to four channels of plain numbers.
Array with_channels(const Array& array, std::size_t axes, std::string_view name);

/// `count` entries from `first` on, along one axis.
Array cropped(Array array, std::size_t axis, std::uint64_t first, std::uint64_t count);

/// An array paired with a format. Texels are counted in row-major order, and any thread may move
/// any range of them.
class Pixels {
public:
    /// `array` is as `with_channels` gives it, and `name` stands for it in messages. With `grey`, a
    /// format's two channels are grey and alpha.
    Pixels(Array array, const Format& format, std::string_view name, bool grey = false);

    /// The size of all texels in the format.
    std::uint64_t size() const;

    /// A BindingError unless `pack` can store every value.
    void check() const;
    /// Fills `out` with whole texels, from byte `offset` of the packed image on.
    void pack(std::uint64_t offset, std::span<std::byte> out) const;
    /// Stores such texels in the array. An integer that does not fit is a BindingError.
    void unpack(std::uint64_t offset, std::span<const std::byte> in) const;

private:
    void move(std::uint64_t offset, std::span<std::byte> texels, bool packing) const;

    Array array_;
    Format format_;
    std::string name_;
    bool grey_with_alpha_;
};

/// The pixels of `array` as a new row-major array of `format`, which is not a packed one.
Array converted(const Array& array, const Format& format, std::string_view name);

/// Multiplies the colours of row-major RGBA pixels by their alpha, or divides them by it.
enum class AlphaChange : std::uint8_t { multiply, divide };
void change_alpha(const Array& rgba, AlphaChange change);

}  // namespace pumice::layout
