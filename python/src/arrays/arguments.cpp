#include "arrays/arguments.hpp"

#include <complex>
#include <cstdint>
#include <utility>
#include <vector>

#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/texture.hpp"
#include "runtime/dlpack.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using text::cat;

nb::handle buffer_class() {
    static const nb::handle type = nb::type<Buffer>();
    return type;
}

bool is_instance(nb::handle object, nb::handle type) {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
}

bool is_list(nb::handle object) {
    return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

bool is_numpy_scalar(nb::handle object) {
    static constinit PyObject* generic = nullptr;
    if (generic == nullptr) generic = nb::object(numpy().module.attr("generic")).release().ptr();
    return is_instance(object, generic);
}

template <class T>
T checked(T value) {
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    return value;
}

numpy::Number integer(nb::handle object) {
    int overflow = 0;
    const std::int64_t value = checked(PyLong_AsLongLongAndOverflow(object.ptr(), &overflow));
    if (overflow == 0) return {value};
    const nb::int_ whole(object);
    if (std::uint64_t large = 0; nb::try_cast(whole, large)) return {large};
    return {.value = checked(PyLong_AsDouble(whole.ptr())), .is_huge_integer = true};
}

std::complex<double> complex(nb::handle object) {
    return {nb::cast<double>(object.attr("real")), nb::cast<double>(object.attr("imag"))};
}

numpy::Number numpy_scalar(nb::handle object) {
    const Scalar type = to_scalar(object.type());
    if (type == Scalar::boolean) return {PyObject_IsTrue(object.ptr()) == 1, type};
    if (is_integer(type)) return {integer(object).value, type};
    if (is_complex(type)) return {complex(object), type};
    return {checked(PyFloat_AsDouble(object.ptr())), type};
}

/// Returns the first Buffer in nested lists, or null.
const Buffer* find_buffer(nb::handle object, std::uint32_t depth = 0) {
    if (!is_list(object)) return buffer_in(object);
    if (depth == max_type_depth)
        throw ValueError(cat("An array has at most ", max_type_depth, " axes."));
    for (const nb::handle item : object) {
        if (PyFloat_CheckExact(item.ptr()) || PyLong_CheckExact(item.ptr())) continue;
        if (const Buffer* found = find_buffer(item, depth + 1)) return found;
    }
    return nullptr;
}

/// Joins the items of a list, some of which are on `device`, without reading those.
Buffer stacked(nb::handle list, std::optional<Scalar> dtype, const Device& device) {
    nb::list items;
    for (const nb::handle item : list) {
        const numpy::ArrayLike values = to_array_like(item, dtype);
        items.append(without_gil([&] { return numpy::asarray(values, {dtype, device}); }));
    }
    return nb::cast<Buffer>(array_function("stack")(items));
}

/// Calls `convert`, and makes a BindingError about a dtype the TypeError that NumPy's users expect.
template <class Convert>
auto with_type_errors(Convert convert) {
    try {
        return convert();
    } catch (const BindingError& error) {
        throw TypeError(error.what());
    }
}

}  // namespace

const Buffer* buffer_in(nb::handle object) {
    const bool is_buffer = is_instance(object, buffer_class()) && nb::inst_ready(object);
    return is_buffer ? nb::inst_ptr<Buffer>(object) : nullptr;
}

BufferObject same_or_new(nb::handle given, Buffer buffer) {
    const Buffer* held = buffer_in(given);
    if (held != nullptr && held->state() == buffer.state()) return nb::borrow<BufferObject>(given);
    return BufferObject(to_object(std::move(buffer)));
}

std::optional<numpy::Number> try_number(nb::handle object) {
    PyObject* raw = object.ptr();
    if (PyFloat_CheckExact(raw)) return numpy::Number{PyFloat_AsDouble(raw)};
    if (PyBool_Check(raw)) return numpy::Number{raw == Py_True};
    if (PyLong_Check(raw)) return integer(object);
    if (is_numpy_scalar(object)) {
        // Strings, records and the like are NumPy scalars too.
        if (PySequence_Check(raw) != 0 && nb::hasattr(object, "__len__")) return {};
        return numpy_scalar(object);
    }
    if (PyFloat_Check(raw)) return numpy::Number{PyFloat_AsDouble(raw)};
    if (PyComplex_Check(raw)) return numpy::Number{complex(object)};
    return {};
}

numpy::ArrayLike to_array_like(nb::handle object) { return to_array_like(object, {}); }

numpy::ArrayLike to_array_like(nb::handle object, std::optional<Scalar> dtype) {
    if (const Buffer* buffer = buffer_in(object)) return *buffer;
    if (const std::optional<numpy::Number> number = try_number(object)) return *number;
    if (nb::isinstance<Texture>(object)) {
        const auto texture = nb::cast<Texture>(object);
        return without_gil([&] { return Buffer(texture, texture.device()); });
    }
    nb::object host = nb::borrow(object);
    if (is_list(object)) {
        if (const Buffer* found = find_buffer(object))
            return stacked(object, dtype, found->device());
    } else if (is_foreign_tensor(object)) {
        return nb::cast<Buffer>(array_function("from_dlpack")(object));
    } else if (object.is_none() || PyUnicode_Check(object.ptr())) {
        throw TypeError(cat("An array or a number is needed, not ", type_name_of(object), "."));
    }
    if (dtype) host = numpy().module.attr("asanyarray")(host, to_dtype(scalar_type(*dtype)));
    return with_type_errors([&] { return to_array(host); });
}

Buffer to_buffer(nb::handle object, const Buffer* beside) {
    if (const Buffer* buffer = buffer_in(object)) return *buffer;
    const numpy::ArrayLike values = to_array_like(object);
    numpy::ArrayOptions options;
    if (beside != nullptr) options.device = beside->device();
    return without_gil([&] { return numpy::asarray(values, options); });
}

numpy::Axes to_axes(nb::handle object) {
    if (object.is_none()) return {};
    const auto axis = [](nb::handle number) -> std::int64_t {
        return checked(PyNumber_AsSsize_t(number.ptr(), nullptr));
    };
    if (is_single_index(object)) return axis(object);
    std::vector<std::int64_t> axes;
    for (const nb::handle item : object) axes.push_back(axis(item));
    return axes;
}

Scalar to_scalar(nb::handle dtype) {
    const TypePtr type = with_type_errors([&] { return to_type(dtype); });
    if (type->kind != Type::Kind::scalar)
        throw TypeError(cat("A dtype of numbers is needed, not ", type->name, "."));
    return type->scalar;
}

std::optional<Scalar> to_optional_scalar(nb::handle dtype) {
    return dtype.is_none() ? std::nullopt : std::optional(to_scalar(dtype));
}

numpy::Casting to_casting(std::string_view name) {
    if (name == "no" || name == "equiv") return numpy::Casting::no;
    if (name == "safe") return numpy::Casting::safe;
    if (name == "same_kind") return numpy::Casting::same_kind;
    if (name == "unsafe") return numpy::Casting::unsafe;
    throw ValueError(
        cat("casting is 'no', 'equiv', 'safe', 'same_kind' or 'unsafe', not '", name, "'."));
}

nb::object array_function(const char* name) {
    return nb::module_::import_("pumice._core.numpy").attr(name);
}

}  // namespace pumice::python
