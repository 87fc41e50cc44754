#include "convert/indexing.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "arrays/arguments.hpp"
#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/graph.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

std::uint64_t length_of(const Buffer& buffer) {
    if (buffer.shape().empty()) {
        const std::vector<Member>& members = buffer.type()->members;
        const std::string remedy = members.empty() ? ""
                                                   : text::cat(" Name a member, as in buffer[\"",
                                                               members.back().name, "\"].");
        throw nb::index_error(
            text::cat("A ", buffer.type()->name, " has no elements to index.", remedy).c_str());
    }
    return buffer.shape()[0];
}

std::int64_t to_integer(nb::handle index) {
    const Py_ssize_t number = PyNumber_AsSsize_t(index.ptr(), PyExc_IndexError);
    if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    return number;
}

[[noreturn]] void refuse_index(std::string_view given) {
    const std::string message = text::cat(
        "A Buffer is indexed by integers, slices and member paths, None, ..., and arrays of "
        "integers or booleans, not by ",
        given, ".");
    PyErr_SetString(nb::module_::import_("pumice._errors").attr("IndexTypeError").ptr(),
                    message.c_str());
    throw nb::python_error();
}

/// Converts one item of a key. The commonest kinds are tested first.
numpy::Index to_index(nb::handle item) {
    PyObject* raw = item.ptr();
    if (PyLong_CheckExact(raw)) return to_integer(item);
    if (PySlice_Check(raw)) {
        // A bound that is None becomes an extreme number, which stands for the same end.
        Py_ssize_t start = 0, stop = 0, step = 0;
        if (PySlice_Unpack(raw, &start, &stop, &step) < 0) throw nb::python_error();
        return numpy::Slice{start, stop, step};
    }
    if (raw == Py_None) return numpy::NewAxis{};
    if (raw == Py_Ellipsis) return numpy::Ellipsis{};
    if (PyBool_Check(raw)) return raw == Py_True;
    if (const Buffer* buffer = buffer_in(item)) return *buffer;
    if (PyUnicode_Check(raw)) return std::string(utf8_of(item));
    const bool is_sequence = PySequence_Check(raw) != 0;
    if (!is_sequence && PyIndex_Check(raw) != 0 &&
        !nb::isinstance(item, nb::handle(reinterpret_cast<PyObject*>(python::numpy().boolean)))) {
        return to_integer(item);
    }
    if (PyBytes_Check(raw) || (!is_sequence && !nb::hasattr(item, "__array__")))
        refuse_index(type_name_of(item));
    nb::object array = python::numpy().module.attr("asarray")(item);
    // NumPy gives an empty list the type float64.
    if (!nb::hasattr(item, "dtype") && nb::cast<std::size_t>(array.attr("size")) == 0)
        array = array.attr("astype")("int64");
    const nb::object kind = array.attr("dtype").attr("kind");
    if (std::string_view("biu").find(utf8_of(kind)) == std::string_view::npos)
        refuse_index(
            text::cat("an array of ", utf8_of(nb::object(array.attr("dtype").attr("name")))));
    return to_array(array);
}

/// Returns whether a key is sure to select a view, which needs no device and so keeps the GIL.
bool selects_view(const Buffer& buffer, const numpy::Key& key) {
    std::size_t integers = 0;
    for (const numpy::Index& index : key) {
        if (std::holds_alternative<std::int64_t>(index)) {
            ++integers;
        } else if (!std::holds_alternative<numpy::Slice>(index) &&
                   !std::holds_alternative<numpy::NewAxis>(index) &&
                   !std::holds_alternative<numpy::Ellipsis>(index)) {
            return false;
        }
    }
    return integers < buffer.shape().size();
}

/// Returns the one pointer in `array` as a `numpy.uint64`. It is of a subclass that refers to the
/// array, so that like the array it keeps the pointer's target alive.
nb::object address_in(const nb::object& array) {
    static nb::handle address_type;  // The GIL guards it.
    if (!address_type) {
        nb::dict members;
        members["__module__"] = "pumice";
        const nb::tuple bases = nb::make_tuple(array.attr("dtype").attr("type"));
        address_type = nb::builtins()["type"]("uint64", bases, members).release();
    }
    nb::object address = address_type(array.attr("item")());
    address.attr("_array") = array;
    return address;
}

}  // namespace

std::uint64_t resolve_index(const Buffer& buffer, nb::handle index) {
    const auto length = static_cast<Py_ssize_t>(length_of(buffer));
    const std::int64_t position = to_integer(index);
    if (position < -length || position >= length) {
        throw nb::index_error(
            text::cat("Index ", position, " is out of range for a length of ", length, ".")
                .c_str());
    }
    return static_cast<std::uint64_t>(position < 0 ? position + length : position);
}

nb::object read_array(const Buffer& buffer) {
    return to_numpy(without_gil([&] { return buffer.read(); }));
}

nb::object as_original_kind(Buffer::Origin origin, nb::object array) {
    if (origin == Buffer::Origin::array) return array;
    const bool as_bytes = origin == Buffer::Origin::bytes && nb::cast<int>(array.attr("ndim")) > 0;
    return array.attr(as_bytes ? "tobytes" : "tolist")();
}

numpy::Key to_key(nb::handle key) {
    numpy::Key result;
    if (!PyTuple_Check(key.ptr())) {
        result.push_back(to_index(key));
        return result;
    }
    const Py_ssize_t count = PyTuple_Size(key.ptr());
    result.reserve(static_cast<std::size_t>(count));
    for (Py_ssize_t i = 0; i < count; ++i)
        result.push_back(to_index(PyTuple_GetItem(key.ptr(), i)));
    return result;
}

nb::object get_item(const Buffer& buffer, nb::handle key) {
    const numpy::Key indices = to_key(key);
    if (selects_view(buffer, indices)) return to_object(numpy::get_item(buffer, indices));
    numpy::Item item = without_gil([&] { return numpy::read_item(buffer, indices); });
    if (!item.number) return to_object(std::move(item.buffer));
    const nb::object array = to_numpy(*item.number);
    if (item.buffer.type()->scalar == Scalar::pointer) return address_in(array);
    return as_original_kind(buffer.origin(), array[nb::tuple()]);
}

void set_item(const Buffer& buffer, nb::handle key, nb::handle value) {
    const numpy::Key indices = to_key(key);
    PyObject* raw = value.ptr();
    if (buffer_in(value) != nullptr || PyLong_Check(raw) || PyFloat_Check(raw) ||
        PyComplex_Check(raw)) {
        const numpy::ArrayLike source = to_array_like(value);
        without_gil([&] { numpy::set_item(buffer, indices, source); });
    } else {
        const Value source = to_value(value);
        without_gil([&] { numpy::write_item(buffer, indices, source); });
    }
}

nb::object iterate(nb::handle buffer) {
    const auto& self = nb::cast<const Buffer&>(buffer);
    const bool has_structs = self.dtype()->kind != Type::Kind::scalar;
    if (self.shape().empty() && !has_structs)
        throw nb::type_error("A Buffer of one number has no dimension to iterate over.");
    if (self.shape().size() > 1 || (self.shape().size() == 1 && Graph::recording())) {
        const nb::dict builtins = nb::builtins();
        return builtins["map"](buffer.attr("__getitem__"), builtins["range"](self.shape()[0]));
    }
    const nb::object array = read_array(self);
    // NumPy's structs are views of the host copy, in which a write would be lost.
    if (has_structs) array.attr("setflags")(false);
    return nb::iter(as_original_kind(self.origin(), array[nb::tuple()]));
}

}  // namespace pumice::python
