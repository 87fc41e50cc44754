#include "pumice/numpy/dtypes.hpp"

#include <cmath>
#include <string_view>
#include <vector>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

NumpyDType dtype_of(Scalar scalar) { return NumpyDType(to_dtype(scalar_type(scalar))); }

/// Converts a dtype, or the dtype of an array.
Scalar scalar_in(nb::handle object) {
    const bool is_array = !PyType_Check(object.ptr()) && nb::hasattr(object, "dtype");
    return to_scalar(is_array ? nb::object(object.attr("dtype")) : nb::borrow(object));
}

NumpyDType result_type(const nb::args& arrays_and_dtypes) {
    std::vector<numpy::ArrayLike> operands;
    for (const nb::handle item : arrays_and_dtypes) {
        const std::optional<numpy::Number> number = try_number(item);
        operands.emplace_back(number ? *number : numpy::Number{false, scalar_in(item)});
    }
    return dtype_of(numpy::result_type(operands));
}

bool can_cast(const AnyObject& from, const DTypeLike& to, std::string_view casting) {
    return numpy::can_cast(scalar_in(from), to_scalar(to), to_casting(casting));
}

Buffer astype(const ArrayLike& x, const DTypeLike& dtype, bool copy, const DeviceLike& device,
              std::string_view casting) {
    const Buffer source = to_buffer(x);
    const Scalar type = to_scalar(dtype);
    if (!numpy::can_cast(source.dtype()->scalar, type, to_casting(casting))) {
        throw TypeError(text::cat("astype: the rule '", casting, "' does not let ",
                                  source.dtype()->name, " become ", name_of(type), "."));
    }
    const WithoutGil released;
    if (!device || to_device(device) == source.device()) return numpy::astype(source, type, copy);
    return numpy::asarray(source, {type, to_device(device)});
}

/// Returns the argument itself if nothing was converted, as NumPy does.
BufferObject astype_object(const ArrayLike& x, const DTypeLike& dtype, bool copy,
                           const DeviceLike& device, std::string_view casting) {
    return same_or_new(x, astype(x, dtype, copy, device, casting));
}

int decimal_digits(const numpy::FloatInfo& type) { return static_cast<int>(-std::log10(type.eps)); }

void bind_limits(nb::module_& xp) {
    using F = numpy::FloatInfo;
    nb::class_<F>(xp, "finfo", "The limits of a floating-point type.")
        .def("__init__",
             [](F* self, const AnyObject& type) { new (self) F(numpy::finfo(scalar_in(type))); })
        .def_prop_ro("dtype", [](const F& self) { return dtype_of(self.dtype); })
        .def_ro("bits", &F::bits)
        .def_ro("eps", &F::eps)
        .def_ro("max", &F::max)
        .def_ro("min", &F::min)
        .def_ro("smallest_normal", &F::smallest_normal)
        .def_ro("tiny", &F::smallest_normal)
        .def_prop_ro("smallest_subnormal",
                     [](const F& self) { return self.smallest_normal * self.eps; })
        .def_prop_ro("nmant", [](const F& self) { return -std::ilogb(self.eps); })
        .def_prop_ro("precision", decimal_digits)
        .def_prop_ro("resolution",
                     [](const F& self) { return std::pow(10.0, -decimal_digits(self)); })
        .def("__repr__", repr_of_properties);
    using I = numpy::IntegerInfo;
    nb::class_<I>(xp, "iinfo", "The limits of an integer type.")
        .def("__init__",
             [](I* self, const AnyObject& type) { new (self) I(numpy::iinfo(scalar_in(type))); })
        .def_prop_ro("dtype", [](const I& self) { return dtype_of(self.dtype); })
        .def_ro("bits", &I::bits)
        .def_ro("max", &I::max)
        .def_ro("min", &I::min)
        .def("__repr__", repr_of_properties);
}

}  // namespace

void bind_dtypes(nb::module_& xp, BufferClass& buffer) {
    bind_limits(xp);
    const auto* doc = "The values, converted to a dtype.";
    xp.def("astype", astype_object, nb::arg(), nb::arg(), nb::kw_only(), "copy"_a = true,
           "device"_a = nb::none(), "casting"_a = "unsafe", doc);
    buffer.def("astype", astype_object, "dtype"_a, nb::kw_only(), "copy"_a = true,
               "device"_a = nb::none(), "casting"_a = "unsafe", doc);
    xp.def("result_type", result_type,
           "The dtype of arithmetic on these arrays, dtypes and numbers.")
        .def(
            "promote_types",
            [](const DTypeLike& a, const DTypeLike& b) {
                return dtype_of(numpy::promote_types(to_scalar(a), to_scalar(b)));
            },
            "The smallest dtype that holds the values of both.")
        .def("can_cast", can_cast, nb::arg(), nb::arg(), "casting"_a = "safe",
             "Whether the rule lets the first dtype, or that of an array, become the second.")
        .def(
            "is_supported",
            [](const DTypeLike& dtype, const DeviceLike& device) {
                const Scalar type = to_scalar(dtype);
                return without_gil([&] { return numpy::is_supported(type, to_device(device)); });
            },
            "dtype"_a, "device"_a = nb::none(), "Whether a device can compute with a dtype.");
}

}  // namespace pumice::python
