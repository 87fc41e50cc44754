// Calls ufuncs: chooses their types as NumPy does, and maps the library's routine of each name.

#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <variant>

#include "numpy/arguments.hpp"
#include "numpy/promotion.hpp"
#include "pumice/error.hpp"
#include "pumice/graph.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using array::Term;
using text::cat;

/// A Rule says in which type a ufunc computes, given the common type of its operands.
enum class Rule : std::uint8_t {
    any,        ///< The common type itself.
    rounding,   ///< Any but a complex type.
    magnitude,  ///< Any type, and a complex one gives a real result.
    numeric,    ///< Any but booleans.
    counting,   ///< Booleans become int8.
    real,       ///< As `counting`, but no complex type.
    bitwise,    ///< Only booleans and integers.
    shifting,   ///< As `bitwise`, but booleans become int8.
    dividing,   ///< Booleans and integers become float64.
    inexact,    ///< Booleans and integers become the smallest float that holds them.
    floating,   ///< As `inexact`, but no complex type.
    // The rest give booleans.
    comparing,    ///< Any type, and integers are compared exactly.
    classifying,  ///< Any type.
    sign_test,    ///< Any but a complex type.
    logical,      ///< Everything becomes a boolean.
};

struct Row {
    std::string_view name;
    Rule rule;
    std::size_t arity;
};

#define PUMICE_UNARY(name, rule) Row{#name, Rule::rule, 1},
#define PUMICE_BINARY(name, rule) Row{#name, Rule::rule, 2},
constexpr std::array table{PUMICE_UNARY_UFUNCS(PUMICE_UNARY) PUMICE_BINARY_UFUNCS(PUMICE_BINARY)};
#undef PUMICE_UNARY
#undef PUMICE_BINARY

const Row& row_of(Ufunc ufunc) { return table.at(static_cast<std::size_t>(ufunc)); }

std::string_view routine_of(Ufunc ufunc) {
    switch (ufunc) {
        case Ufunc::fabs:
            return "abs";
        case Ufunc::rint:
            return "round";
        case Ufunc::logical_not:
            return "bitwise_invert";
        case Ufunc::logical_and:
            return "bitwise_and";
        case Ufunc::logical_or:
            return "bitwise_or";
        case Ufunc::logical_xor:
            return "bitwise_xor";
        default:
            return row_of(ufunc).name;
    }
}

bool accepts(Rule rule, Scalar type) {
    using enum Rule;
    if (rule == numeric) return type != Scalar::boolean;
    if (rule == bitwise || rule == shifting) return kind_of(type) <= Kind::integer;
    return !is_complex(type) ||
           !(rule == rounding || rule == real || rule == floating || rule == sign_test);
}

Scalar loop_type(const Row& row, Scalar common) {
    using enum Rule;
    if (!accepts(row.rule, common)) {
        throw TypeError(cat(row.name, " does not take ", name_of(common), ".",
                            common == Scalar::boolean
                                ? " Use the logical operators, or convert with astype."
                                : ""));
    }
    if (row.rule == logical) return Scalar::boolean;
    if (kind_of(common) >= Kind::real) return common;
    if (row.rule == dividing) return Scalar::f64;
    if (row.rule == inexact || row.rule == floating) return inexact_type_of(common);
    const bool counts = row.rule == counting || row.rule == real || row.rule == shifting;
    return counts && common == Scalar::boolean ? Scalar::i8 : common;
}

bool is_weak(const ArrayLike& operand) {
    const auto* number = operand.get_if<Number>();
    return number != nullptr && !number->dtype;
}

void require_cast(std::string_view function, Scalar from, Scalar to, Casting casting) {
    if (can_cast(from, to, casting)) return;
    throw TypeError(cat(function, ": the casting rule does not let ", name_of(from), " become ",
                        name_of(to), ". Convert with astype, or give casting=\"unsafe\"."));
}

/// Returns the type to which a call converts its operands.
Scalar choose_type(const Row& row, Operands operands, const UfuncOptions& options) {
    if (row.rule >= Rule::comparing && options.dtype.value_or(Scalar::boolean) != Scalar::boolean)
        throw TypeError(cat(row.name, " gives only booleans."));
    Scalar common = common_type(row.name, operands);
    if (!options.dtype || row.rule >= Rule::comparing) {
        // int8 and uint8 each fit in float16, although their common type does not.
        const ArrayLike &a = **operands.begin(), &b = **(operands.end() - 1);
        if (row.rule == Rule::floating && is_integer(common) && !is_weak(a) && !is_weak(b)) {
            common = promote_types(inexact_type_of(type_of(row.name, a)),
                                   inexact_type_of(type_of(row.name, b)));
        }
        return loop_type(row, common);
    }
    Scalar type = *options.dtype;
    if (row.rule == Rule::magnitude && is_complex(common) && is_float(type))
        type = promote_types(type, Scalar::c64);
    if (loop_type(row, type) != type)
        throw TypeError(cat(row.name, " cannot compute in ", name_of(type), "."));
    for (const ArrayLike* operand : operands) {
        const Scalar own = type_of(row.name, *operand);
        if (!is_weak(*operand) || kind_of(own) > kind_of(type))
            require_cast(row.name, own, type, options.casting);
    }
    return type;
}

/// A Call holds what has been decided about one call of a ufunc.
struct Call {
    Call(Ufunc called, Operands operands, const UfuncOptions& given)
        : row(row_of(called)),
          options(given),
          type(choose_type(row, operands, given)),
          shape(common_shape(row.name, operands)),
          device(given.out ? given.out->device() : common_device(row.name, operands)) {
        if (operands.size() == row.arity) return;
        throw TypeError(
            cat(row.name, " takes ", row.arity == 1 ? "one operand." : "two operands."));
    }

    Term term(const ArrayLike& operand) const { return to_term(row.name, operand, type, device); }

    template <class... Terms>
    Buffer map(std::string_view routine, Terms... terms) const {
        Scalar result = row.rule >= Rule::comparing ? Scalar::boolean : type;
        if (row.rule == Rule::magnitude) result = real_type_of(type);
        return array::map({routine, type, result}, std::array{std::move(terms)...}, shape, device);
    }

    /// Applies the options `where` and `out` to the result.
    Buffer finish(Buffer result) const;

    const Row& row;
    const UfuncOptions& options;
    Scalar type;
    Shape shape;
    Device device;
};

Buffer Call::finish(Buffer result) const {
    std::optional<Buffer> mask;
    if (options.where) {
        require_cast(row.name, type_of(row.name, *options.where), Scalar::boolean, Casting::safe);
        mask = to_buffer(row.name, *options.where, Scalar::boolean, device);
    }
    if (!options.out) return mask ? where(*mask, result, false) : std::move(result);

    const Buffer& out = *options.out;
    require_cast(row.name, result.dtype()->scalar, scalar_of(row.name, out), options.casting);
    if (mask || shape != out.shape()) {
        Shape all = shape;
        if (mask) broadcast_with(row.name, all, mask->shape());
        broadcast_with(row.name, all, out.shape());
        if (all != out.shape()) {
            throw ValueError(cat(row.name, ": a result of shape ", shape_text(all),
                                 " cannot be stored in an array of shape ", shape_text(out.shape()),
                                 "."));
        }
    }
    runtime::description_of(out).require_writable();
    if (mask) {
        array::scatter(out, {}, astype(result, out.dtype()->scalar, false), array::Combine::replace,
                       mask);
    } else {
        array::assign(out, std::move(result));
    }
    return out;
}

/// Multiplies by a constant that a 16-bit float would hold too coarsely.
Buffer scaled(const Call& call, const ArrayLike& x, double factor) {
    const Buffer wide = multiply(to_buffer(call.row.name, x, call.type, call.device), factor,
                                 {.dtype = promote_types(call.type, Scalar::f32)});
    return astype(wide, call.type, false);
}

Buffer step_function(const Call& call, const ArrayLike& x, const ArrayLike& at_zero) {
    const Buffer values = to_buffer(call.row.name, x, call.type, call.device);
    return where(equal(values, 0), to_buffer(call.row.name, at_zero, call.type, call.device),
                 maximum(sign(values), 0));
}

Buffer raised(const Call& call, const ArrayLike& x, const ArrayLike& exponent) {
    Term base = call.term(x), power = call.term(exponent);
    if (const auto* number = exponent.get_if<Number>()) {
        const std::complex<double> value = value_of(*number);
        if (is_integer(call.type) && value.real() < 0) {
            throw ValueError(
                "pow: integers cannot be raised to a negative integer power. Make one of the two "
                "a float.");
        }
        if (value == 2.0) return call.map("square", std::move(base));
        if (value == 1.0) return call.map("positive", std::move(base));
        if (!is_integer(call.type) && value == 0.5) return call.map("sqrt", std::move(base));
        if (value == -1.0) return call.map("reciprocal", std::move(base));
    }
    return call.map("pow", std::move(base), std::move(power));
}

/// Returns the comparison that gives the same answer with its operands exchanged.
Ufunc mirrored(Ufunc comparison) {
    using enum Ufunc;
    if (comparison == less || comparison == greater) return comparison == less ? greater : less;
    if (comparison == less_equal) return greater_equal;
    return comparison == greater_equal ? less_equal : comparison;
}

/// Compares integers or booleans with a number in their own type, whatever that number is.
Buffer compare_with_number(Call call, Ufunc comparison, const ArrayLike& x, Number number) {
    using enum Ufunc;
    call.type = type_of(call.row.name, x);
    const auto constant = [&](bool answer) {
        if (const auto* buffer = x.get_if<Buffer>())
            require_device(call.row.name, *buffer, call.device);
        return array::convert(array::Constant::of(Scalar::boolean, std::int64_t{answer ? 1 : 0}),
                              Scalar::boolean, call.shape, call.device, call.shape.empty());
    };
    const bool is_ordering = comparison != equal && comparison != not_equal;
    if (auto* real = std::get_if<double>(&number.value)) {
        if (std::isnan(*real) || (!is_ordering && *real != std::trunc(*real)))
            return constant(comparison == not_equal);
        const bool upward = comparison == less || comparison == greater_equal;
        *real = upward ? std::ceil(*real) : std::floor(*real);
    }
    const int side = side_of_range(number, call.type);
    if (side == 0) return call.map(name_of(comparison), call.term(x), call.term(number));
    if (!is_ordering) return constant(comparison == not_equal);
    return constant((comparison == less || comparison == less_equal) == (side > 0));
}

/// Returns whether `compare_with_number` gives NumPy's answer. It does not for 64-bit integers and
/// a float, since NumPy rounds the integers.
bool compares_exactly(const Call& call, const ArrayLike& x, const ArrayLike& other) {
    const auto* number = other.get_if<Number>();
    if (number == nullptr || is_weak(x) || is_complex(call.type)) return false;
    const Scalar type = type_of(call.row.name, x);
    return kind_of(type) <= Kind::integer &&
           (size_of(type) < 8 || kind_of(type_of(call.row.name, other)) <= Kind::integer);
}

Buffer compare(const Call& call, Ufunc comparison, const ArrayLike& a, const ArrayLike& b) {
    const std::string_view name = call.row.name;
    if (compares_exactly(call, a, b))
        return compare_with_number(call, comparison, a, *b.get_if<Number>());
    if (compares_exactly(call, b, a)) return compare(call, mirrored(comparison), b, a);
    // Only a signed integer and a uint64 have a float as their common type.
    if (call.type == Scalar::f64 && is_integer(type_of(name, a)) && is_integer(type_of(name, b))) {
        if (!is_signed_integer(type_of(name, a))) return compare(call, mirrored(comparison), b, a);
        const std::array terms{to_term(name, a, Scalar::i64, call.device),
                               to_term(name, b, Scalar::u64, call.device)};
        const array::Operation order{"compare_unsigned", Scalar::i64, Scalar::i32};
        return numpy::call(comparison, array::map(order, terms, call.shape, call.device), 0);
    }
    return call.map(name_of(comparison), call.term(a), call.term(b));
}

}  // namespace

std::string_view name_of(Ufunc ufunc) { return row_of(ufunc).name; }
std::size_t arity_of(Ufunc ufunc) { return row_of(ufunc).arity; }

Buffer call(Ufunc ufunc, const ArrayLike& x, const UfuncOptions& options) {
    const Call it(ufunc, {&x}, options);
    if (ufunc == Ufunc::deg2rad) return it.finish(scaled(it, x, std::numbers::pi / 180));
    if (ufunc == Ufunc::rad2deg) return it.finish(scaled(it, x, 180 / std::numbers::pi));
    return it.finish(it.map(routine_of(ufunc), it.term(x)));
}

Buffer call(Ufunc ufunc, const ArrayLike& a, const ArrayLike& b, const UfuncOptions& options) {
    if (const Row& row = row_of(ufunc); row.rule == Rule::comparing) {
        const ArrayLike left = narrowed_for_comparison(row.name, a, b);
        const ArrayLike right = narrowed_for_comparison(row.name, b, a);
        const Call it(ufunc, {&left, &right}, options);
        return it.finish(compare(it, ufunc, left, right));
    }
    const Call it(ufunc, {&a, &b}, options);
    if (ufunc == Ufunc::pow) return it.finish(raised(it, a, b));
    if (ufunc == Ufunc::heaviside) return it.finish(step_function(it, a, b));
    return it.finish(it.map(routine_of(ufunc), it.term(a), it.term(b)));
}

Buffer call_in_place(Ufunc ufunc, const Buffer& target, const ArrayLike& operand) {
    if (!target.is_scalar()) return call(ufunc, target, operand, {.out = target});
    if (Graph::recording() &&
        runtime::state_of(target).memory->contents() != vulkan::Contents::made_by_replay) {
        throw Error(
            "Cannot update an element or a sum from before a graph inside that graph: the update "
            "makes a new number, so every replay would start from the old one.\n  To carry it from "
            "replay to replay, keep it in an array, such as zeros(()). Otherwise write x = x + y.");
    }
    return call(ufunc, target, operand);
}

Buffer call_outer(Ufunc ufunc, const Buffer& a, const Buffer& b, const UfuncOptions& options) {
    layout::Strided view = runtime::description_of(a).view;
    view.shape.resize(view.shape.size() + b.shape().size(), 1);
    view.strides.resize(view.shape.size(), 0);
    return call(ufunc, runtime::strided_view_of(a, std::move(view)), b, options);
}

}  // namespace pumice::numpy
