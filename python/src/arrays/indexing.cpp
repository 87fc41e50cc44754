#include "pumice/numpy/indexing.hpp"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "arrays/bindings.hpp"
#include "arrays/operands.hpp"
#include "arrays/sequences.hpp"
#include "convert/indexing.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/editing.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

PUMICE_TYPE_HINT(Elements, "collections.abc.Iterator[typing.Any]");

numpy::IndexMode to_mode(std::string_view name) {
    return static_cast<numpy::IndexMode>(position_among("mode", name, {"raise", "wrap", "clip"}));
}

BufferObject take(const ArrayLike& x, const ArrayLike& indices, const AxisLike& axis,
                  const ArrayLike& out, std::string_view mode) {
    const Buffer source = to_buffer(x, buffer_in(indices));
    const numpy::ArrayLike chosen = to_array_like(indices);
    const auto along = to_optional_integer(axis);
    const numpy::IndexMode how = to_mode(mode);
    return deliver(out, [&] { return numpy::take(source, chosen, along, how); });
}

void put(const Buffer& x, const ArrayLike& indices, const ArrayLike& values,
         std::string_view mode) {
    const numpy::ArrayLike chosen = to_array_like(indices), source = to_array_like(values);
    const numpy::IndexMode how = to_mode(mode);
    without_gil([&] { numpy::put(x, chosen, source, how); });
}

Buffer take_along_axis(const ArrayLike& x, const ArrayLike& indices, const AxisLike& axis) {
    const std::vector<Buffer> arrays = to_buffers(nb::make_tuple(x, indices));
    const auto along = to_optional_integer(axis);
    return without_gil([&] { return numpy::take_along_axis(arrays[0], arrays[1], along); });
}

void put_along_axis(const Buffer& x, const ArrayLike& indices, const ArrayLike& values,
                    const AxisLike& axis) {
    const Buffer chosen = to_buffer(indices, &x);
    const numpy::ArrayLike source = to_array_like(values);
    const auto along = to_optional_integer(axis);
    without_gil([&] { numpy::put_along_axis(x, chosen, source, along); });
}

Buffer compress(const ArrayLike& condition, const ArrayLike& x, const AxisLike& axis) {
    const std::vector<Buffer> arrays = to_buffers(nb::make_tuple(condition, x));
    const auto along = to_optional_integer(axis);
    return without_gil([&] { return numpy::compress(arrays[0], arrays[1], along); });
}

Buffer erase(const ArrayLike& x, const AnyObject& index, const AxisLike& axis) {
    const Buffer source = to_buffer(x, buffer_in(index));
    // A tuple lists positions here, and is not a key for several axes.
    const numpy::Key key = to_key(nb::make_tuple(index));
    const auto along = to_optional_integer(axis);
    return without_gil([&] { return numpy::erase(source, key.at(0), along); });
}

Buffer insert(const ArrayLike& x, const ArrayLike& positions, const ArrayLike& values,
              const AxisLike& axis) {
    const Buffer source = to_buffer(x, buffer_in(values));
    const numpy::ArrayLike places = to_array_like(positions);
    const numpy::ArrayLike added = to_array_like(values, source.dtype()->scalar);
    const auto along = to_optional_integer(axis);
    return without_gil([&] { return numpy::insert(source, places, added, along); });
}

Buffer choose(const ArrayLike& indices, const Arrays& choices, std::string_view mode) {
    nb::list all;
    all.extend(choices);
    all.append(indices);
    std::vector<Buffer> arrays = to_buffers(all);
    const numpy::IndexMode how = to_mode(mode);
    return without_gil(
        [&] { return numpy::choose(arrays.back(), {arrays.begin(), arrays.end() - 1}, how); });
}

Buffer select(const Arrays& conditions, const Arrays& choices, const ArrayLike& otherwise) {
    const std::vector<Buffer> masks = to_buffers(conditions);
    std::vector<numpy::ArrayLike> values;
    for (const nb::handle choice : choices) values.push_back(to_array_like(choice));
    const numpy::ArrayLike rest = to_array_like(otherwise);
    return without_gil([&] { return numpy::select(masks, values, rest); });
}

Buffer diagonal(const ArrayLike& x, std::int64_t offset, std::int64_t axis1, std::int64_t axis2) {
    return numpy::diagonal(to_buffer(x), offset, axis1, axis2);
}

Buffer diag(const ArrayLike& x, std::int64_t offset) {
    const Buffer source = to_buffer(x);
    return without_gil([&] { return numpy::diag(source, offset); });
}

void fill_diagonal(const Buffer& x, const ArrayLike& values) {
    const numpy::ArrayLike source = to_array_like(values);
    without_gil([&] { numpy::fill_diagonal(x, source); });
}

BufferTuple ix(const nb::args& vectors) {
    const std::vector<Buffer> arrays = to_buffers(vectors);
    return to_buffer_tuple(without_gil([&] { return numpy::ix_(arrays); }));
}

Buffer ravel_multi_index(const Arrays& indices, const ShapeLike& dims, std::string_view mode) {
    const std::vector<Buffer> arrays = to_buffers(indices);
    const Shape shape = to_shape(dims, "dims");
    const numpy::IndexMode how = to_mode(mode);
    return without_gil([&] { return numpy::ravel_multi_index(arrays, shape, how); });
}

BufferTuple unravel_index(const ArrayLike& indices, const ShapeLike& shape) {
    const Buffer positions = to_buffer(indices);
    const Shape lengths = to_shape(shape, "shape");
    return to_buffer_tuple(without_gil([&] { return numpy::unravel_index(positions, lengths); }));
}

}  // namespace

void bind_indexing(nb::module_& xp, BufferClass& buffer) {
    buffer.def("__iter__", [](nb::handle self) { return Elements(iterate(self)); })
        .def(
            "__getitem__",
            [](const Buffer& self, const AnyObject& key) { return AnyObject(get_item(self, key)); },
            nb::arg().none(),
            "A view for integers, slices and member paths, and a copy for arrays and masks.")
        .def(
            "__setitem__",
            [](const Buffer& self, const AnyObject& key, const AnyObject& value) {
                set_item(self, key, value);
            },
            nb::arg().none(), nb::arg().none());

    const auto* doc = "The elements at `indices` along an axis, or of the flattened array.";
    xp.def("take", take, nb::arg(), "indices"_a, "axis"_a = nb::none(), "out"_a = nb::none(),
           "mode"_a = "raise", doc);
    buffer.def("take", take, "indices"_a, "axis"_a = nb::none(), "out"_a = nb::none(),
               "mode"_a = "raise", doc);
    doc = "Stores values, repeated as needed, at indices of the flattened array.";
    xp.def("put", put, nb::arg(), "ind"_a, "v"_a, "mode"_a = "raise", doc);
    buffer.def("put", put, "indices"_a, "values"_a, "mode"_a = "raise", doc);
    doc = "A view of a diagonal, as the last axis.";
    xp.def("diagonal", diagonal, nb::arg(), "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1, doc);
    buffer.def("diagonal", diagonal, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1, doc);

    xp.def("take_along_axis", take_along_axis, nb::arg(), "indices"_a, "axis"_a.none() = -1,
           "Looks up each line of `indices` along an axis in the matching line of the array.")
        .def("put_along_axis", put_along_axis, nb::arg(), "indices"_a, "values"_a, "axis"_a.none(),
             "Writes the elements that `take_along_axis` would read.")
        .def("compress", compress, "condition"_a, "a"_a, "axis"_a = nb::none(),
             "The slices along an axis at which `condition` is true. It waits for the device.")
        .def("delete", erase, "arr"_a, "obj"_a, "axis"_a = nb::none(),
             "A copy without some slices along an axis. It waits for the device.")
        .def("insert", insert, "arr"_a, "obj"_a, "values"_a, "axis"_a = nb::none(),
             "A copy with values inserted before positions. It waits for the device.")
        .def("choose", choose, nb::arg(), "choices"_a, nb::kw_only(), "mode"_a = "raise",
             "For each index, the element of the choice that it names.")
        .def("select", select, "condlist"_a, "choicelist"_a, "default"_a = 0,
             "For each element, that of the first choice whose condition is true.")
        .def("diag", diag, nb::arg(), "k"_a = 0,
             "The diagonal of a matrix, or a matrix with a vector on its diagonal.")
        .def("fill_diagonal", fill_diagonal, nb::arg(), "val"_a,
             "Stores values, repeated as needed, on the main diagonal.")
        .def("ix_", ix, "Reshapes vectors of indices so that they select their cross product.")
        .def("ravel_multi_index", ravel_multi_index, "multi_index"_a, "dims"_a, "mode"_a = "raise",
             "Converts indices for each axis to positions in row-major order.")
        .def("unravel_index", unravel_index, "indices"_a, "shape"_a,
             "Converts positions in row-major order to indices for each axis.");
}

}  // namespace pumice::python
