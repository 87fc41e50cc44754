#pragma once

#include <cstdint>

#include "spirv/passes/pass_builder.hpp"

namespace pumice::spirv {

/// A Wide is a 64-bit integer in a shader, held as two words so that it needs no shaderInt64.
struct Wide {
    Id low = 0, high = 0;

    bool operator==(const Wide&) const = default;
};

/// A WideBuilder is a PassBuilder that also emits arithmetic on Wides, modulo 2^64.
class WideBuilder : public PassBuilder {
public:
    using PassBuilder::PassBuilder;

    /// Returns the constant with this value.
    Wide wide(std::uint64_t value) const { return {number(value), number(value >> 32U)}; }
    /// Converts an integer of any width. One of a signed type is sign-extended.
    Wide widen(Id integer);
    /// Extracts the components `first` and `first + 1` of a vector of words.
    Wide wide_at(Id words, std::uint32_t first);
    /// Emits the vector of the low and the high word, which can be cast to a device address.
    Id pair(const Wide& value) { return vector({value.low, value.high}); }

    Wide add(const Wide& a, const Wide& b);
    Wide subtract(const Wide& a, const Wide& b);
    Wide multiply(const Wide& a, std::uint32_t factor);
    /// Emits the unsigned comparison `a < b`.
    Id is_less(const Wide& a, const Wide& b);

    /// Emits the logical and of two booleans.
    Id both(Id a, Id b) { return calculate(spv::Op::OpLogicalAnd, a, b); }
    /// Emits the logical not of a boolean.
    Id negation(Id a) { return emit(spv::Op::OpLogicalNot, module().bool_type(), {a}); }

private:
    /// Emits OpIAddCarry, OpISubBorrow or OpUMulExtended, and extracts both of its results.
    Wide extended(spv::Op op, Id a, Id b);
};

}  // namespace pumice::spirv
