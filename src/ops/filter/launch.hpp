#pragma once

// The host's side of shaders/window.glsl, which all the filters' kernels include.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/filter/pass.hpp"
#include "runtime/kernel/array_arguments.hpp"

namespace pumice::ops::filter {

/// Every device has workgroups of this size.
constexpr std::uint64_t threads = 128;

/// An Axis is one axis of a window, as it lies in a packed array. Its stride is in elements.
struct Axis {
    std::uint64_t length = 1, stride = 1, size = 1, before = 0;
    Mode mode = Mode::nearest;
};

/// Returns the window's axes in an array of this shape. A window of one element gets one axis,
/// which runs through the whole array.
std::vector<Axis> axes_of(const Pass& pass, const Shape& shape);

/// Returns the position along each axis of a place in the window, given by its row-major index.
std::array<std::uint64_t, max_window_axes> position_in_window(std::uint64_t place,
                                                              std::span<const Axis> axes);

/// Returns the bytes that one element of a Buffer takes on the device.
std::uint32_t element_size(const Buffer& buffer);

/// Starts a kernel's arguments with the members of WINDOW_ARGUMENTS. The kernel runs for `count`
/// elements, and `cval` holds the bits of the value beyond a constant edge.
runtime::ArrayArguments window_arguments(const Buffer& source, const Buffer& target,
                                         std::uint64_t count, std::uint64_t cval,
                                         std::span<const Axis> axes);

}  // namespace pumice::ops::filter
