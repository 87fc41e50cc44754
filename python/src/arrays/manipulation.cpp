#include "pumice/numpy/manipulation.hpp"

#include <nanobind/stl/vector.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "arrays/bindings.hpp"
#include "arrays/operands.hpp"
#include "arrays/sequences.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "support/shapes.hpp"

// Functions that only make views use no device, and so keep the GIL.

namespace pumice::python {
namespace {

using namespace nb::literals;
namespace np = pumice::numpy;

np::Order to_order(std::string_view name) {
    return static_cast<np::Order>(position_among("order", name, {"C", "F"}));
}

/// Returns the one argument of a method that takes a sequence or its items, or else all of them.
nb::object one_or_all(const nb::args& arguments) {
    return arguments.size() == 1 ? nb::object(arguments[0]) : nb::object(arguments);
}

Buffer reshape(const ArrayLike& x, const ShapeLike& shape, std::string_view order,
               std::optional<bool> copy) {
    const Buffer source = to_buffer(x);
    const std::vector<std::int64_t> lengths = to_integers(shape);
    const np::Order how = to_order(order);
    return without_gil([&] { return np::reshape(source, lengths, copy, how); });
}

template <Buffer (*flatten)(const Buffer&, np::Order)>
Buffer flattened(const ArrayLike& x, std::string_view order) {
    const Buffer source = to_buffer(x);
    const np::Order how = to_order(order);
    return without_gil([&] { return flatten(source, how); });
}

template <Buffer (*view)(const Buffer&, const np::Axes&)>
Buffer along_axes(const ArrayLike& x, const AxesLike& axes) {
    return view(to_buffer(x), to_axes(axes));
}

Buffer swapaxes(const ArrayLike& x, std::int64_t axis1, std::int64_t axis2) {
    return np::swapaxes(to_buffer(x), axis1, axis2);
}

Buffer repeat(const ArrayLike& x, const ArrayLike& repeats, const AxisLike& axis) {
    const Buffer source = to_buffer(x);
    const np::ArrayLike counts = to_array_like(repeats);
    const auto along = to_optional_integer(axis);
    return without_gil([&] { return np::repeat(source, counts, along); });
}

Buffer tile(const ArrayLike& x, const ShapeLike& repetitions) {
    const Buffer source = to_buffer(x);
    const Shape counts = to_shape(repetitions, "reps");
    return without_gil([&] { return np::tile(source, counts); });
}

Buffer roll(const ArrayLike& x, const ShapeLike& shift, const AxesLike& axis) {
    const Buffer source = to_buffer(x);
    const std::vector<std::int64_t> shifts = to_integers(shift);
    const np::Axes axes = to_axes(axis);
    return without_gil([&] { return np::roll(source, shifts, axes); });
}

/// Converts a value, a pair of values, or a pair for each axis.
template <class T>
std::vector<std::array<T, 2>> to_pairs(nb::handle given, T (*convert)(nb::handle)) {
    const nb::handle host = python::numpy().module;
    const nb::object rows = host.attr("atleast_2d")(given);
    std::vector<std::array<T, 2>> pairs;
    for (const nb::handle pair : host.attr("broadcast_to")(rows, nb::make_tuple(nb::len(rows), 2)))
        pairs.push_back({convert(nb::object(pair[0])), convert(nb::object(pair[1]))});
    return pairs;
}

Buffer pad(const ArrayLike& x, const AnyObject& width, std::string_view mode,
           const AnyObject& constants) {
    const Buffer source = to_buffer(x);
    const auto how = static_cast<np::PadMode>(
        position_among("mode", mode, {"constant", "edge", "reflect", "symmetric", "wrap"}));
    const auto widths = to_pairs<std::uint64_t>(
        width, [](nb::handle number) { return to_count(number, "pad_width"); });
    const auto values = to_pairs<np::Number>(constants, [](nb::handle number) {
        const np::ArrayLike value = to_array_like(number);
        if (const auto* plain = value.get_if<np::Number>()) return *plain;
        throw TypeError("pad: constant_values must be numbers.");
    });
    return without_gil([&] { return np::pad(source, widths, how, values); });
}

BufferObject concat(const Arrays& arrays, const AxisLike& axis, const ArrayLike& out,
                    const DTypeLike& dtype) {
    const std::vector<Buffer> parts = to_buffers(arrays, buffer_in(out));
    const auto along = to_optional_integer(axis);
    const auto type = to_optional_scalar(dtype);
    return deliver(out, [&] { return np::concat(parts, along, type); });
}

BufferObject stack(const Arrays& arrays, std::int64_t axis, const ArrayLike& out,
                   const DTypeLike& dtype) {
    const std::vector<Buffer> parts = to_buffers(arrays, buffer_in(out));
    const auto type = to_optional_scalar(dtype);
    return deliver(out, [&] { return np::stack(parts, axis, type); });
}

Buffer append(const ArrayLike& x, const ArrayLike& values, const AxisLike& axis) {
    const std::vector<Buffer> parts = to_buffers(nb::make_tuple(x, values));
    const auto along = to_optional_integer(axis);
    return without_gil([&] { return np::append(parts[0], parts[1], along); });
}

Buffer diff(const ArrayLike& x, std::int64_t n, std::int64_t axis, const ArrayLike& prepend,
            const ArrayLike& append) {
    const Buffer source = to_buffer(x);
    const auto before = to_optional_buffer(prepend, source);
    const auto after = to_optional_buffer(append, source);
    return without_gil([&] { return np::diff(source, n, axis, before, after); });
}

void copyto(const Buffer& target, const ArrayLike& source, std::string_view casting,
            const ArrayLike& where) {
    const np::ArrayLike values = to_array_like(source);
    const np::Casting rule = to_casting(casting);
    const auto mask = where.ptr() == Py_True ? std::nullopt : to_optional_buffer(where, target);
    without_gil([&] { np::copyto(target, values, mask, rule); });
}

Shape shape_of(nb::handle x) {
    if (const Buffer* buffer = buffer_in(x)) return buffer->shape();
    return to_shape(python::numpy().module.attr("shape")(x), "shape");
}

np::Sections to_sections(nb::handle parts) {
    const std::vector<std::int64_t> numbers = to_integers(parts);
    return shape_of(parts).empty() ? np::Sections(numbers[0]) : numbers;
}

void bind_reshaping(nb::module_& xp, BufferClass& buffer) {
    const auto* doc = "The elements in another shape: a view if the strides allow it.";
    xp.def("reshape", reshape, nb::arg(), "shape"_a, "order"_a = "C", nb::kw_only(),
           "copy"_a = nb::none(), doc);
    buffer.def(
        "reshape",
        [](const ArrayLike& self, const nb::args& shape, std::string_view order,
           std::optional<bool> copy) {
            return reshape(self, ShapeLike(one_or_all(shape)), order, copy);
        },
        "shape"_a, "order"_a = "C", "copy"_a = nb::none(), doc);

    doc = "The elements in one dimension: a view if they lie in that order with no gaps.";
    xp.def("ravel", flattened<np::ravel>, nb::arg(), "order"_a = "C", doc);
    buffer.def("ravel", flattened<np::ravel>, "order"_a = "C", doc)
        .def("flatten", flattened<np::flatten>, "order"_a = "C", "A copy in one dimension.");

    doc = "A view without axes of length 1.";
    xp.def("squeeze", along_axes<np::squeeze>, nb::arg(), "axis"_a = nb::none(), doc);
    buffer.def("squeeze", along_axes<np::squeeze>, "axis"_a = nb::none(), doc);
    xp.def("expand_dims", along_axes<np::expand_dims>, nb::arg(), "axis"_a = 0,
           "A view with more axes of length 1.");
    for (const auto& [name, function] :
         {std::pair{"atleast_1d", &np::atleast_1d}, std::pair{"atleast_2d", &np::atleast_2d},
          std::pair{"atleast_3d", &np::atleast_3d}}) {
        xp.def(
            name,
            [widen = function](const nb::args& arrays) {
                std::vector<Buffer> views = to_buffers(arrays);
                for (Buffer& view : views) view = widen(view);
                return AnyObject(one_or_all(nb::borrow<nb::args>(to_buffer_tuple(views))));
            },
            "Views with axes of length 1 added, up to that many dimensions.");
    }

    xp.def(
          "broadcast_to",
          [](const ArrayLike& x, const ShapeLike& shape) {
              return np::broadcast_to(to_buffer(x), to_shape(shape, "shape"));
          },
          nb::arg(), "shape"_a, "A read-only view that repeats the array to fill a shape.")
        .def(
            "broadcast_arrays",
            [](const nb::args& arrays) {
                return to_buffer_tuple(np::broadcast_arrays(to_buffers(arrays)));
            },
            "Views of the arrays that all have one shape.")
        .def(
            "broadcast_shapes",
            [](const nb::args& shapes) {
                std::vector<Shape> all;
                for (const nb::handle shape : shapes) all.push_back(to_shape(shape, "shape"));
                return to_tuple(np::broadcast_shapes(all));
            },
            "The shape to which all of these shapes broadcast.")
        .def(
            "sliding_window_view",
            [](const ArrayLike& x, const ShapeLike& window, const AxesLike& axis) {
                return np::sliding_window_view(to_buffer(x), to_shape(window, "window_shape"),
                                               to_axes(axis));
            },
            nb::arg(), "window_shape"_a, "axis"_a = nb::none(),
            "A read-only view of every window of a shape, whose axes come last.");
    xp.def_submodule("lib", "NumPy's path to `stride_tricks`.")
        .def_submodule("stride_tricks", "NumPy's path to `sliding_window_view`.")
        .attr("sliding_window_view") = xp.attr("sliding_window_view");
}

void bind_reordering(nb::module_& xp, BufferClass& buffer) {
    const auto* doc = "A view with the axes in another order: by default, reversed.";
    for (const char* name : {"permute_dims", "transpose"})
        xp.def(name, along_axes<np::permute_dims>, nb::arg(), "axes"_a = nb::none(), doc);
    buffer
        .def(
            "transpose",
            [](const Buffer& self, const nb::args& axes) {
                return np::permute_dims(self,
                                        axes.empty() ? np::Axes() : to_axes(one_or_all(axes)));
            },
            doc)
        .def_prop_ro(
            "T", [](const Buffer& self) { return np::permute_dims(self); },
            "A view with the axes reversed.")
        .def_prop_ro("mT", np::matrix_transpose, "A view with the last two axes swapped.");
    doc = "A view with two axes swapped.";
    xp.def("swapaxes", swapaxes, nb::arg(), "axis1"_a, "axis2"_a, doc);
    buffer.def("swapaxes", swapaxes, "axis1"_a, "axis2"_a, doc);

    xp.def(
          "matrix_transpose", [](const ArrayLike& x) { return np::matrix_transpose(to_buffer(x)); },
          "A view with the last two axes swapped.")
        .def(
            "moveaxis",
            [](const ArrayLike& x, const ShapeLike& source, const ShapeLike& destination) {
                return np::moveaxis(to_buffer(x), to_integers(source), to_integers(destination));
            },
            nb::arg(), "source"_a, "destination"_a, "A view with axes moved to new positions.")
        .def("flip", along_axes<np::flip>, nb::arg(), "axis"_a = nb::none(),
             "A view with the elements reversed along axes.")
        .def(
            "flipud", [](const ArrayLike& x) { return np::flip(to_buffer(x), 0); },
            "A view with the rows reversed.")
        .def(
            "fliplr", [](const ArrayLike& x) { return np::flip(to_buffer(x), 1); },
            "A view with the columns reversed.")
        .def(
            "rot90",
            [](const ArrayLike& x, std::int64_t k, const AxesLike& axes) {
                return np::rot90(to_buffer(x), k, to_axes(axes));
            },
            nb::arg(), "k"_a = 1, "axes"_a = nb::make_tuple(0, 1),
            "A view that is rotated by quarter turns.")
        .def("roll", roll, nb::arg(), "shift"_a, "axis"_a = nb::none(),
             "Shifts elements along axes, so that those that leave one end enter at the other.");
}

void bind_joining(nb::module_& xp) {
    for (const char* name : {"concat", "concatenate"}) {
        xp.def(name, concat, nb::arg(), "axis"_a.none() = 0, "out"_a = nb::none(), nb::kw_only(),
               "dtype"_a = nb::none(), "Joins arrays along an existing axis.");
    }
    xp.def("stack", stack, "arrays"_a, "axis"_a = 0, "out"_a = nb::none(), nb::kw_only(),
           "dtype"_a = nb::none(), "Joins arrays of one shape along a new axis.")
        .def("append", append, nb::arg(), "values"_a, "axis"_a = nb::none(),
             "Joins values to the end of an axis, or of the flattened array.")
        .def(
            "unstack",
            [](const ArrayLike& x, std::int64_t axis) {
                const Buffer source = to_buffer(x);
                return to_buffer_tuple(without_gil([&] { return np::unstack(source, axis); }));
            },
            nb::arg(), nb::kw_only(), "axis"_a = 0, "The slices along an axis.");
    for (const auto& [name, function, doc] :
         {std::tuple{"hstack", &np::hstack, "Joins arrays side by side."},
          std::tuple{"vstack", &np::vstack, "Joins arrays as rows."},
          std::tuple{"dstack", &np::dstack, "Joins arrays along the third axis."},
          std::tuple{"column_stack", &np::column_stack, "Joins vectors as columns."}}) {
        xp.def(
            name,
            [join = function](const Arrays& arrays, const DTypeLike& dtype) {
                const std::vector<Buffer> parts = to_buffers(arrays);
                const auto type = to_optional_scalar(dtype);
                return without_gil([&] { return join(parts, type); });
            },
            "tup"_a, nb::kw_only(), "dtype"_a = nb::none(), doc);
    }
    for (const auto& [name, function, doc] :
         {std::tuple{"split", &np::split, "Views of equal parts, or of those between indices."},
          std::tuple{"array_split", &np::array_split,
                     "Like `split`, with parts that may differ."}}) {
        xp.def(
            name,
            [split = function](const ArrayLike& x, const ShapeLike& parts, std::int64_t axis) {
                return split(to_buffer(x), to_sections(parts), axis);
            },
            nb::arg(), "indices_or_sections"_a, "axis"_a = 0, doc);
    }
    for (const auto& [name, axis, doc] :
         {std::tuple{"vsplit", 0, "Splits into groups of rows."},
          std::tuple{"hsplit", 1, "Splits into groups of columns, or a vector into parts."},
          std::tuple{"dsplit", 2, "Splits along the third axis."}}) {
        xp.def(
            name,
            [along = axis](const ArrayLike& x, const ShapeLike& parts) {
                const Buffer source = to_buffer(x);
                const bool is_row = along == 1 && source.shape().size() == 1;
                return np::split(source, to_sections(parts), is_row ? 0 : along);
            },
            nb::arg(), "indices_or_sections"_a, doc);
    }
}

void bind_queries(nb::module_& xp) {
    xp.def(
          "shape", [](const ArrayLike& x) { return to_tuple(shape_of(x)); },
          "The length of each dimension.")
        .def(
            "ndim", [](const ArrayLike& x) { return shape_of(x).size(); },
            "The number of dimensions.")
        .def(
            "size",
            [](const ArrayLike& x, const AxisLike& axis) {
                const Shape shape = shape_of(x);
                return axis.is_none() ? product(shape)
                                      : nb::cast<std::uint64_t>(to_tuple(shape)[axis]);
            },
            nb::arg(), "axis"_a = nb::none(), "The number of elements, in all or along an axis.");
    xp.def(
        "isscalar",
        [](const ArrayLike& x) {
            if (const Buffer* buffer = buffer_in(x)) return buffer->is_scalar();
            return nb::cast<bool>(python::numpy().module.attr("isscalar")(x));
        },
        nb::arg().none(), "Whether this is a number, or a Buffer that stands for one.");
    for (const char* name : {"shares_memory", "may_share_memory"}) {
        xp.def(
            name,
            [](const ArrayLike& a, const ArrayLike& b) {
                const Buffer *first = buffer_in(a), *second = buffer_in(b);
                return first != nullptr && second != nullptr && np::shares_memory(*first, *second);
            },
            "Whether two Buffers have a byte in common.");
    }
}

}  // namespace

void bind_manipulation(nb::module_& xp, BufferClass& buffer) {
    bind_reshaping(xp, buffer);
    bind_reordering(xp, buffer);
    bind_joining(xp);
    bind_queries(xp);
    const auto* doc = "Repeats each element along an axis, by one count or by a count for each.";
    xp.def("repeat", repeat, nb::arg(), "repeats"_a, "axis"_a = nb::none(), doc);
    buffer.def("repeat", repeat, "repeats"_a, "axis"_a = nb::none(), doc);
    xp.def("tile", tile, nb::arg(), "reps"_a, "Repeats the whole array along each axis.")
        .def("pad", pad, nb::arg(), "pad_width"_a, "mode"_a = "constant", nb::kw_only(),
             "constant_values"_a = 0, "Adds elements before and after each axis.")
        .def("diff", diff, nb::arg(), "n"_a = 1, "axis"_a = -1, "prepend"_a = nb::none(),
             "append"_a = nb::none(), "The differences between neighbours along an axis, n times.")
        .def("copyto", copyto, "dst"_a, "src"_a, "casting"_a = "same_kind", "where"_a = true,
             "Assigns values to an array, wherever `where` is true.");
}

}  // namespace pumice::python
