#pragma once

// Operators for Buffers, which work on the elements as NumPy's do. That includes `==`: to ask
// whether two handles are the same, compare them as Resources.

#include <concepts>

#include "pumice/numpy/elementwise.hpp"

namespace pumice {
namespace detail {

template <class A, class B>
concept BufferOperands =
    (std::same_as<A, Buffer> && std::convertible_to<const B&, numpy::ArrayLike>) ||
    (std::same_as<B, Buffer> && std::convertible_to<const A&, numpy::ArrayLike>);

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators.
#define PUMICE_OPERATOR(symbol, ufunc)               \
    template <class A, class B>                      \
        requires detail::BufferOperands<A, B>        \
    Buffer operator symbol(const A& a, const B& b) { \
        return numpy::ufunc(a, b);                   \
    }
// The second form takes a view that is made on the spot, as in `x.slice(0, 4) += 1`.
#define PUMICE_ARITHMETIC(symbol, assigning, ufunc)                                           \
    PUMICE_OPERATOR(symbol, ufunc)                                                            \
    inline Buffer& operator assigning(Buffer& target, const numpy::ArrayLike& operand) {      \
        return target = numpy::call_in_place(numpy::Ufunc::ufunc, target, operand);           \
    }                                                                                         \
    inline Buffer operator assigning(const Buffer& target, const numpy::ArrayLike& operand) { \
        return numpy::ufunc(target, operand, {.out = target});                                \
    }
// NOLINTEND(bugprone-macro-parentheses)

PUMICE_ARITHMETIC(+, +=, add)
PUMICE_ARITHMETIC(-, -=, subtract)
PUMICE_ARITHMETIC(*, *=, multiply)
PUMICE_ARITHMETIC(/, /=, divide)
PUMICE_ARITHMETIC(%, %=, remainder)
PUMICE_ARITHMETIC(&, &=, bitwise_and)
PUMICE_ARITHMETIC(|, |=, bitwise_or)
PUMICE_ARITHMETIC(^, ^=, bitwise_xor)
PUMICE_ARITHMETIC(<<, <<=, bitwise_left_shift)
PUMICE_ARITHMETIC(>>, >>=, bitwise_right_shift)
PUMICE_OPERATOR(==, equal)
PUMICE_OPERATOR(!=, not_equal)
PUMICE_OPERATOR(<, less)
PUMICE_OPERATOR(<=, less_equal)
PUMICE_OPERATOR(>, greater)
PUMICE_OPERATOR(>=, greater_equal)
#undef PUMICE_ARITHMETIC
#undef PUMICE_OPERATOR

inline Buffer operator+(const Buffer& x) { return numpy::positive(x); }
inline Buffer operator-(const Buffer& x) { return numpy::negative(x); }
inline Buffer operator~(const Buffer& x) { return numpy::bitwise_invert(x); }
inline Buffer operator!(const Buffer& x) { return numpy::logical_not(x); }

}  // namespace pumice
