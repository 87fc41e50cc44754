// The element-wise functions that are not ufuncs.

#include "pumice/numpy/elementwise.hpp"

#include <nanobind/stl/pair.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

PUMICE_TYPE_HINT(Out, "pumice.Buffer | None");

/// Returns the result, or stores it in `out` as a ufunc would and returns that.
BufferObject delivered(Buffer result, nb::handle out) {
    const nb::object values = to_object(std::move(result));
    if (out.is_none()) return BufferObject(values);
    array_function("copyto")(out, values);
    return nb::borrow<BufferObject>(out);
}

AnyObject where(const ArrayLike& condition, const ArrayLike& x1, const ArrayLike& x2) {
    if (x1.is_none() && x2.is_none()) return AnyObject(array_function("nonzero")(condition));
    if (x1.is_none() || x2.is_none()) throw ValueError("where takes both choices, or neither.");
    const numpy::ArrayLike mask = to_array_like(condition);
    const numpy::ArrayLike a = to_array_like(x1), b = to_array_like(x2);
    return AnyObject(to_object(without_gil([&] { return numpy::where(mask, a, b); })));
}

std::optional<numpy::ArrayLike> to_bound(nb::handle bound, nb::handle alias) {
    if (!bound.is_none() && !alias.is_none()) throw ValueError("clip: a bound is given twice.");
    if (bound.is_none() && alias.is_none()) return {};
    return to_array_like(bound.is_none() ? alias : bound);
}

BufferObject clip(const ArrayLike& x, const ArrayLike& min, const ArrayLike& max, const Out& out,
                  const ArrayLike& a_min, const ArrayLike& a_max) {
    const numpy::ArrayLike values = to_array_like(x);
    const auto low = to_bound(min, a_min), high = to_bound(max, a_max);
    return delivered(without_gil([&] { return numpy::clip(values, low, high); }), out);
}

BufferObject round(const ArrayLike& x, std::int64_t decimals, const Out& out) {
    const numpy::ArrayLike values = to_array_like(x);
    return delivered(without_gil([&] { return numpy::round(values, decimals); }), out);
}

template <Buffer (*function)(const numpy::ArrayLike&)>
BufferObject unary(const ArrayLike& x) {
    const numpy::ArrayLike values = to_array_like(x);
    return same_or_new(x, without_gil([&] { return function(values); }));
}

void set_real(const ArrayLike& self, const ArrayLike& value) {
    unary<numpy::real>(self)[nb::ellipsis()] = value;
}

void set_imag(const ArrayLike& self, const ArrayLike& value) {
    if (!is_complex(to_buffer(self).dtype()->scalar))
        throw TypeError("Only complex numbers have imaginary parts to set.");
    unary<numpy::imag>(self)[nb::ellipsis()] = value;
}

BufferObject angle(const ArrayLike& z, bool deg) {
    const BufferObject radians = unary<numpy::angle>(z);
    return deg ? BufferObject(array_function("rad2deg")(radians)) : radians;
}

Buffer isclose(const ArrayLike& a, const ArrayLike& b, double rtol, double atol, bool equal_nan) {
    const numpy::ArrayLike x = to_array_like(a), y = to_array_like(b);
    return without_gil([&] { return numpy::isclose(x, y, {rtol, atol, equal_nan}); });
}

BufferObject nan_to_num(const ArrayLike& x, bool copy, double nan, std::optional<double> posinf,
                        std::optional<double> neginf) {
    const numpy::ArrayLike values = to_array_like(x);
    return delivered(without_gil([&] { return numpy::nan_to_num(values, nan, posinf, neginf); }),
                     copy || buffer_in(x) == nullptr ? nb::none() : nb::object(x));
}

std::pair<Buffer, Buffer> divmod(const ArrayLike& x1, const ArrayLike& x2) {
    const numpy::ArrayLike a = to_array_like(x1), b = to_array_like(x2);
    return without_gil([&] { return numpy::divmod(a, b); });
}

}  // namespace

void bind_elementwise(nb::module_& xp, BufferClass& buffer) {
    const auto out = "out"_a = nb::none();
    const auto* doc = "The values, limited to a range whose ends may be None.";
    xp.def("clip", clip, nb::arg(), "min"_a = nb::none(), "max"_a = nb::none(), out, nb::kw_only(),
           "a_min"_a = nb::none(), "a_max"_a = nb::none(), doc);
    buffer.def("clip", clip, "min"_a = nb::none(), "max"_a = nb::none(), out, nb::kw_only(),
               "a_min"_a = nb::none(), "a_max"_a = nb::none(), doc);
    doc = "The values, rounded to decimal places. Halves go to the even neighbour.";
    for (const char* name : {"round", "around"})
        xp.def(name, round, nb::arg(), "decimals"_a = 0, out, doc);
    buffer.def("round", round, "decimals"_a = 0, out, doc);
    doc = "A view of the real parts.";
    xp.def("real", unary<numpy::real>, doc);
    buffer.def_prop_rw("real", unary<numpy::real>, set_real, doc);
    doc = "A view of the imaginary parts, or zeros if the numbers are not complex.";
    xp.def("imag", unary<numpy::imag>, doc);
    buffer.def_prop_rw("imag", unary<numpy::imag>, set_imag, doc);
    for (const char* name : {"conj", "conjugate"}) {
        buffer.def(
            name, [](const Buffer& self) { return numpy::conj(self); }, ReleasesGil(),
            "The complex conjugates.");
    }
    xp.def("where", where, nb::arg(), nb::arg() = nb::none(), nb::arg() = nb::none(),
           "Chooses from the second array where the first is true, and else from the third.")
        .def("divmod", divmod, "The results of `floor_divide` and `remainder`.")
        .def("angle", angle, "z"_a, "deg"_a = false, "The arguments of complex numbers.")
        .def("sinc", unary<numpy::sinc>, "sin(pi x) / (pi x), which is 1 at 0.")
        .def("isclose", isclose, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8,
             "equal_nan"_a = false, "Where abs(a - b) <= atol + rtol * abs(b).")
        .def("nan_to_num", nan_to_num, "x"_a, "copy"_a = true, "nan"_a = 0.0,
             "posinf"_a = nb::none(), "neginf"_a = nb::none(),
             "The values, with finite numbers in the place of NaNs and infinities.");
}

}  // namespace pumice::python
