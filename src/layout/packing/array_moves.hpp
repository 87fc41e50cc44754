#pragma once

// Matches a host array with a device type.

#include <cstdint>
#include <optional>
#include <vector>

#include "layout/packing/axes.hpp"
#include "layout/packing/moves.hpp"
#include "pumice/array.hpp"

namespace pumice::layout {

enum class Direction : std::uint8_t { pack, unpack };

/// The merged moves between `array` and `place`, or a Mismatch. `length` is as for `fit`.
std::vector<Move> array_moves(Elements place, const Array& array, Direction direction,
                              std::optional<std::uint64_t>& length);

/// The names of a struct's members.
HostNames names_in(const Type& element);

/// The packed size of `type` if its run-time array has this length.
std::uint64_t size_with(const Type& type, std::optional<std::uint64_t> length);

/// "float32 values of shape (n, 3)", "one int32", "the struct Light".
std::string describe(const Elements& place, std::optional<std::uint64_t> length);
/// "a float64 array of shape (4, 2)".
std::string describe(const Type& element, std::span<const std::uint64_t> shape);

}  // namespace pumice::layout
