#include "pumice/numpy/statistics.hpp"

#include <nanobind/stl/optional.h>

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "arrays/operands.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/searching.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using numpy::ReduceOptions;

/// A Reduction is one row of the table of functions.
struct Reduction {
    /// The parameters after the axis, whose order differs between NumPy's functions.
    enum class Form : std::uint8_t { total, extreme, spread };

    const char* name;
    Buffer (*function)(const Buffer&, const ReduceOptions&);
    Form form;
    bool is_method;
    const char* doc;

    BufferObject call(nb::handle array, ReduceOptions options, nb::handle out, nb::handle initial,
                      nb::handle where) const {
        const Buffer x = to_buffer(array, buffer_in(out));
        // `numpy.sum(buffer, out=array)` and the like call the method with their own `out`.
        if (PyObject_TypeCheck(out.ptr(), python::numpy().ndarray) != 0) {
            const nb::object staged = array_function("empty_like")(out, "device"_a = x.device());
            call(array, std::move(options), staged, initial, where).attr("numpy")(out);
            return nb::borrow<BufferObject>(out);
        }
        options.out = to_out(out);
        if (where.ptr() != Py_True) options.where = to_optional_buffer(where, x);
        options.initial = to_optional_number(initial, "initial");
        return same_or_new(out, without_gil([&] { return function(x, options); }));
    }
};

using enum Reduction::Form;

constexpr auto reductions = std::to_array<Reduction>({
    {"sum", numpy::sum, total, true, "Sums along axes."},
    {"prod", numpy::prod, total, true, "Multiplies along axes."},
    {"mean", numpy::mean, total, true, "Returns the means along axes."},
    {"var", numpy::var, spread, true, "Returns the variances along axes."},
    {"std", numpy::std, spread, true, "Returns the standard deviations along axes."},
    {"min", numpy::min, extreme, true, "Returns the minima along axes. A NaN wins."},
    {"max", numpy::max, extreme, true, "Returns the maxima along axes. A NaN wins."},
    {"amin", numpy::min, extreme, false, "The same as `min`."},
    {"amax", numpy::max, extreme, false, "The same as `max`."},
    {"ptp", numpy::ptp, extreme, false, "Returns the maxima minus the minima along axes."},
    {"argmin", numpy::argmin, extreme, true, "Returns the first positions of the minima."},
    {"argmax", numpy::argmax, extreme, true, "Returns the first positions of the maxima."},
    {"all", numpy::all, extreme, true, "Returns whether all elements along axes are true."},
    {"any", numpy::any, extreme, true, "Returns whether any element along axes is true."},
    {"count_nonzero", numpy::count_nonzero, extreme, false, "Counts the elements that are not 0."},
    {"nansum", numpy::nansum, total, false, "Does as `sum`, without the NaNs."},
    {"nanprod", numpy::nanprod, total, false, "Does as `prod`, without the NaNs."},
    {"nanmean", numpy::nanmean, total, false, "Does as `mean`, without the NaNs."},
    {"nanvar", numpy::nanvar, spread, false, "Does as `var`, without the NaNs."},
    {"nanstd", numpy::nanstd, spread, false, "Does as `std`, without the NaNs."},
    {"nanmin", numpy::nanmin, extreme, false, "Does as `min`, without the NaNs."},
    {"nanmax", numpy::nanmax, extreme, false, "Does as `max`, without the NaNs."},
    {"nanargmin", numpy::nanargmin, extreme, false, "Does as `argmin`, without the NaNs."},
    {"nanargmax", numpy::nanargmax, extreme, false, "Does as `argmax`, without the NaNs."},
});

/// Defines a reduction as a function, and as a method if NumPy has one.
template <class Function, class... Parameters>
void define(nb::module_& xp, BufferClass& buffer, const Reduction& row, const Function& function,
            const Parameters&... parameters) {
    xp.def(row.name, Function(function), "a"_a, "axis"_a = nb::none(), parameters..., row.doc);
    if (row.is_method)
        buffer.def(row.name, Function(function), "axis"_a = nb::none(), parameters..., row.doc);
}

void bind_reduction(nb::module_& xp, BufferClass& buffer, const Reduction& row) {
    const auto dtype = "dtype"_a = nb::none(), out = "out"_a = nb::none(),
               keepdims = "keepdims"_a = false, initial = "initial"_a = nb::none(),
               where = "where"_a = true;
    if (row.form == total) {
        const auto function = [&row](const ArrayLike& x, const AxesLike& axis,
                                     const DTypeLike& dtype, const ArrayLike& out, bool keepdims,
                                     const ArrayLike& initial, const ArrayLike& where) {
            return row.call(
                x,
                {.axis = to_axes(axis), .keepdims = keepdims, .dtype = to_optional_scalar(dtype)},
                out, initial, where);
        };
        define(xp, buffer, row, function, dtype, out, keepdims, initial, where);
    } else if (row.form == extreme) {
        const auto function = [&row](const ArrayLike& x, const AxesLike& axis, const ArrayLike& out,
                                     bool keepdims, const ArrayLike& initial,
                                     const ArrayLike& where) {
            return row.call(x, {.axis = to_axes(axis), .keepdims = keepdims}, out, initial, where);
        };
        define(xp, buffer, row, function, out, keepdims, initial, where);
    } else {
        const auto function = [&row](const ArrayLike& x, const AxesLike& axis,
                                     const DTypeLike& dtype, const ArrayLike& out, double ddof,
                                     bool keepdims, const ArrayLike& where,
                                     std::optional<double> correction) {
            if (correction && ddof != 0) throw ValueError("Give 'ddof' or 'correction', not both.");
            return row.call(x,
                            {.axis = to_axes(axis),
                             .keepdims = keepdims,
                             .dtype = to_optional_scalar(dtype),
                             .correction = correction.value_or(ddof)},
                            out, nb::none(), where);
        };
        define(xp, buffer, row, function, dtype, out, "ddof"_a = 0, keepdims, where,
               "correction"_a = nb::none());
    }
}

Buffer average(const ArrayLike& a, const AxesLike& axis, const ArrayLike& weights, bool keepdims) {
    const Buffer x = to_buffer(a);
    const std::optional<Buffer> factors = to_optional_buffer(weights, x);
    const numpy::Axes axes = to_axes(axis);
    return without_gil([&] { return numpy::average(x, factors, axes, keepdims); });
}

bool allclose(const ArrayLike& a, const ArrayLike& b, double rtol, double atol, bool equal_nan) {
    const numpy::ArrayLike left = to_array_like(a), right = to_array_like(b);
    return without_gil([&] { return numpy::allclose(left, right, {rtol, atol, equal_nan}); });
}

bool array_equal(const ArrayLike& a, const ArrayLike& b, bool equal_nan) {
    const auto both = to_buffer_pair(a, b);
    return without_gil([&] { return numpy::array_equal(both.first, both.second, equal_nan); });
}

Buffer cov(const ArrayLike& m, const ArrayLike& y, bool rowvar, bool bias,
           std::optional<double> ddof, const DTypeLike& dtype) {
    const Buffer x = to_buffer(m);
    const numpy::CovarianceOptions options{to_optional_buffer(y, x), rowvar,
                                           ddof.value_or(bias ? 0 : 1), to_optional_scalar(dtype)};
    return without_gil([&] { return numpy::cov(x, options); });
}

Buffer corrcoef(const ArrayLike& m, const ArrayLike& y, bool rowvar, const DTypeLike& dtype) {
    const Buffer x = to_buffer(m);
    const numpy::CovarianceOptions options{
        .y = to_optional_buffer(y, x), .rowvar = rowvar, .dtype = to_optional_scalar(dtype)};
    return without_gil([&] { return numpy::corrcoef(x, options); });
}

}  // namespace

void bind_statistics(nb::module_& xp, BufferClass& buffer) {
    for (const Reduction& row : reductions) bind_reduction(xp, buffer, row);
    xp.def("average", average, "a"_a, "axis"_a = nb::none(), "weights"_a = nb::none(),
           nb::kw_only(), "keepdims"_a = false, "Returns the weighted means along axes.");
    xp.def("allclose", allclose, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8,
           "equal_nan"_a = false, "Waits, and returns whether `isclose` holds everywhere.");
    xp.def("array_equal", array_equal, "a1"_a, "a2"_a, "equal_nan"_a = false,
           "Waits, and returns whether two arrays have the same shape and elements.");
    xp.def("cov", cov, "m"_a, "y"_a = nb::none(), "rowvar"_a = true, "bias"_a = false,
           "ddof"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
           "Returns the covariance matrix of the rows, or else of the columns.");
    xp.def("corrcoef", corrcoef, "x"_a, "y"_a = nb::none(), "rowvar"_a = true, nb::kw_only(),
           "dtype"_a = nb::none(), "Returns Pearson's correlation coefficients.");
}

}  // namespace pumice::python
