#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// An integer that is an affine function of the global invocation id:
/// `constant + steps[0] * id.x + steps[1] * id.y + steps[2] * id.z`. The arithmetic is exact, so
/// the shader's value equals it modulo 2^32. All four numbers are less than 2^30 in magnitude.
struct Affine {
    std::int64_t constant = 0;
    std::array<std::int64_t, 3> steps{};

    bool is_constant() const { return steps == std::array<std::int64_t, 3>{}; }
    bool is_never_negative() const;
    /// Returns the greatest value in a grid with this many threads, from 1 to 2^32, on each axis.
    /// A negative value is returned as 0.
    std::uint64_t maximum(const std::array<std::uint64_t, 3>& threads) const;

    auto operator<=>(const Affine&) const = default;
};

/// Returns the value of an integer constant, unless it is too large or has fewer than 32 bits.
std::optional<Affine> affine_constant(const Module& module, Id constant);

/// Applies a binary integer operation. Returns nothing if the result is not affine.
std::optional<Affine> apply_operation(spv::Op op, const Affine& a, const Affine& b);

}  // namespace pumice::spirv
