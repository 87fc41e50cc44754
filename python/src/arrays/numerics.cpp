#include "pumice/numpy/numerics.hpp"

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "arrays/bindings.hpp"
#include "arrays/operands.hpp"
#include "arrays/sequences.hpp"
#include "gil.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

AnyObject gradient(const ArrayLike& f, const nb::args& spacing, const AxesLike& axis,
                   std::int64_t edge_order) {
    const Buffer values = to_buffer(f);
    numpy::GradientOptions options{.axis = to_axes(axis), .edge_order = edge_order};
    for (const nb::handle item : spacing) options.spacing.push_back(to_array_like(item));
    const BufferTuple all =
        to_buffer_tuple(without_gil([&] { return numpy::gradient(values, options); }));
    return AnyObject(nb::len(all) == 1 ? nb::object(all[0]) : nb::object(all));
}

Buffer trapezoid(const ArrayLike& y, const ArrayLike& x, const ArrayLike& dx, std::int64_t axis) {
    const Buffer values = to_buffer(y, buffer_in(x));
    const numpy::TrapezoidOptions options{to_optional_buffer(x, values), to_array_like(dx), axis};
    return without_gil([&] { return numpy::trapezoid(values, options); });
}

Buffer polyval(const ArrayLike& p, const ArrayLike& x) {
    const auto both = to_buffer_pair(p, x);
    return without_gil([&] { return numpy::polyval(both.first, both.second); });
}

Buffer unwrap(const ArrayLike& p, std::optional<double> discont, std::int64_t axis,
              const ArrayLike& period) {
    const Buffer phases = to_buffer(p);
    const numpy::UnwrapOptions options{discont, axis, to_optional_number(period, "period")};
    return without_gil([&] { return numpy::unwrap(phases, options); });
}

}  // namespace

void bind_numerics(nb::module_& xp) {
    xp.def("gradient", gradient, nb::arg(), "varargs"_a, "axis"_a = nb::none(), "edge_order"_a = 1,
           "The derivative along each axis, given the distances or coordinates of the samples.")
        .def("trapezoid", trapezoid, "y"_a, "x"_a = nb::none(), "dx"_a = 1.0, "axis"_a = -1,
             "Integrates along an axis by the trapezoidal rule.")
        .def("polyval", polyval, "p"_a, "x"_a,
             "Evaluates a polynomial, whose coefficients start with the highest power's.")
        .def("unwrap", unwrap, "p"_a, "discont"_a = nb::none(), "axis"_a = -1, nb::kw_only(),
             "period"_a = nb::none(), "Removes the jumps by whole periods, of 2 pi by default.");
    for (const auto& [name, function, doc] :
         {std::tuple{"bartlett", &numpy::bartlett, "The triangular window."},
          std::tuple{"blackman", &numpy::blackman, "Blackman's window."},
          std::tuple{"hamming", &numpy::hamming, "Hamming's window."},
          std::tuple{"hanning", &numpy::hanning, "Hann's window."}}) {
        xp.def(
            name,
            [window = function](std::int64_t length, const DTypeLike& dtype,
                                const DeviceLike& device) {
                const std::optional<Scalar> type = to_optional_scalar(dtype);
                return without_gil([&] { return window(length, {type, to_device(device)}); });
            },
            "M"_a, nb::kw_only(), "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
    }
}

}  // namespace pumice::python
