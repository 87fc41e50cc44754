#pragma once

// Matches a host Array with a device type, which gives the Moves that copy between the two.

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/packing/axes.hpp"
#include "layout/packing/moves.hpp"
#include "pumice/array.hpp"

namespace pumice::layout {

/// Packing copies from the host array to the device's layout, and unpacking copies back.
enum class Direction : std::uint8_t { pack, unpack };

/// Returns the merged Moves between `array` and `place`, or throws a Mismatch if they do not match.
/// `length` is the length of the run-time array, and is set here if it is not yet known.
std::vector<Move> array_moves(Elements place, const Array& array, Direction direction,
                              std::optional<std::uint64_t>& length);

/// Returns whether the innermost axis of an opened place is a vector of two floats, which is how
/// shaders hold a complex number.
bool ends_in_float_pair(const Elements& place);

/// Returns the member names of `element`, or nothing if it is not a struct.
HostNames names_in(const Type& element);

/// Returns the packed size of `type` when its run-time array, if it has one, has this length.
std::uint64_t size_with_length(const Type& type, std::optional<std::uint64_t> length);

/// Describes a device type for a message: "float32 values of shape (n, 3)", "one int32",
/// "the struct Light".
std::string describe(const Elements& place, std::optional<std::uint64_t> length);
/// Describes a host array for a message: "a float64 array of shape (4, 2)".
std::string describe(const Type& element, std::span<const std::uint64_t> shape);

}  // namespace pumice::layout
