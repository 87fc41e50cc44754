#include "spirv/passes/threads/affine.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <functional>

namespace pumice::spirv {
namespace {

using enum spv::Op;

constexpr std::int64_t magnitude_bits = 30;

/// Combines the corresponding numbers of two functions. Returns nothing if a result is too large.
template <class Operation>
std::optional<Affine> combined(const Affine& a, const Affine& b, const Operation& operation) {
    const auto is_small = [](std::int64_t it) { return std::abs(it) >> magnitude_bits == 0; };
    Affine result{operation(a.constant, b.constant)};
    std::ranges::transform(a.steps, b.steps, result.steps.begin(), operation);
    if (!is_small(result.constant) || !std::ranges::all_of(result.steps, is_small)) return {};
    return result;
}

std::optional<Affine> scaled(const Affine& a, std::int64_t factor) {
    return combined(a, {factor, {factor, factor, factor}}, std::multiplies());
}

/// Divides by the size of a scalar, as a byte-address buffer does to find an element. With a larger
/// divisor, the shader may be relying on an overflow to drop high bits.
std::optional<Affine> divided(const Affine& a, std::int64_t divisor) {
    constexpr std::int64_t largest_scalar = 8;
    if (divisor < 1 || (divisor > largest_scalar && !a.is_constant()) || !a.is_never_negative() ||
        std::ranges::any_of(a.steps, [&](std::int64_t step) { return step % divisor != 0; })) {
        return {};
    }
    return combined(a, {divisor, {divisor, divisor, divisor}}, std::divides());
}

}  // namespace

bool Affine::is_never_negative() const { return constant >= 0 && std::ranges::min(steps) >= 0; }

std::uint64_t Affine::maximum(const std::array<std::uint64_t, 3>& threads) const {
    std::uint64_t sum = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (steps[axis] > 0) sum += static_cast<std::uint64_t>(steps[axis]) * (threads[axis] - 1);
    }
    const auto shift = static_cast<std::uint64_t>(std::abs(constant));
    return constant >= 0 ? sum + shift : sum - std::min(sum, shift);
}

std::optional<Affine> affine_constant(const Module& module, Id constant) {
    const std::optional<std::uint64_t> bits = module.literal(constant);
    if (!bits) return {};
    const Instruction& type = module.type_of(constant);
    if (type.op != OpTypeInt || type[0] < 32) return {};
    const auto low = static_cast<std::int32_t>(*bits);
    if (type[0] == 64 && static_cast<std::int64_t>(*bits) != low) return {};
    return scaled({low}, 1);
}

std::optional<Affine> apply_operation(spv::Op op, const Affine& a, const Affine& b) {
    if (op == OpIAdd) return combined(a, b, std::plus());
    if (op == OpISub) return combined(a, b, std::minus());
    if (op == OpIMul && a.is_constant()) return scaled(b, a.constant);
    if (!b.is_constant()) return {};
    if (op == OpIMul) return scaled(a, b.constant);
    if (op == OpUDiv || op == OpSDiv) return divided(a, b.constant);
    if (b.constant < 0 || b.constant >= magnitude_bits) return {};
    const std::int64_t power = std::int64_t{1} << b.constant;
    if (op == OpShiftLeftLogical) return scaled(a, power);
    if (op == OpShiftRightLogical || op == OpShiftRightArithmetic) return divided(a, power);
    return {};
}

}  // namespace pumice::spirv
