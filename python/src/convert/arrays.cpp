// Views NumPy arrays and other libraries' tensors as Arrays, and Arrays as NumPy arrays.

#include <nanobind/nanobind.h>

// Use only the API of NumPy 2.0, so that a module built with a later NumPy still runs with that.
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarrayobject.h>

#include <memory>

#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "runtime/dlpack.hpp"

namespace pumice::python {
namespace {

Numpy load_numpy() {
    nb::module_ module = nb::module_::import_("numpy");
    // This checks NumPy's ABI and API versions. The `import_array` macros call it too, but print
    // the reason for a failure instead of raising it.
    if (_import_array() != 0) {
        nb::python_error cause;
        if (!cause.matches(PyExc_RuntimeError)) throw std::move(cause);
        nb::raise_from(cause, PyExc_ImportError,
                       "pumice was built for the binary interface of NumPy 2, which NumPy %s does "
                       "not have. Install 'numpy>=2,<3', or build pumice again with this NumPy.",
                       nb::str(module.attr("__version__")).c_str());
    }
    return {.module = module.release(),
            .ndarray = &PyArray_Type,
            .boolean = &PyBoolArrType_Type,
            .integer = &PyIntegerArrType_Type,
            .floating = &PyFloatingArrType_Type};
}

/// Returns the object as an ndarray, or null if it is not one.
PyArrayObject* as_ndarray(PyObject* object) {
    const bool is_array = object != nullptr && PyObject_TypeCheck(object, numpy().ndarray) != 0;
    return is_array ? reinterpret_cast<PyArrayObject*>(object) : nullptr;
}

/// Views an ndarray's memory. The Array holds a reference to it, which any thread may drop.
Array view_of(nb::handle ndarray) {
    auto* array = reinterpret_cast<PyArrayObject*>(ndarray.ptr());
    const int rank = PyArray_NDIM(array);
    return {.data = static_cast<std::byte*>(PyArray_DATA(array)),
            .element = to_type(reinterpret_cast<PyObject*>(PyArray_DESCR(array))),
            .shape = {PyArray_DIMS(array), PyArray_DIMS(array) + rank},
            .strides = {PyArray_STRIDES(array), PyArray_STRIDES(array) + rank},
            .writable = PyArray_ISWRITEABLE(array) != 0,
            .owner = std::shared_ptr<void>(ndarray.inc_ref().ptr(), drop_reference)};
}

/// Each array that `to_numpy` makes has, as its `base`, a capsule that holds the Array's owner.
using Owner = std::shared_ptr<void>;
constexpr const char* owner_name = "pumice.owner";

/// Returns whether the caller's one reference is the only way to reach the array's memory, which
/// means that the array is a fresh copy.
bool is_private_copy(PyObject* object) {
    if (object == nullptr || Py_REFCNT(object) != 1) return false;
    if (PyCapsule_IsValid(object, owner_name) != 0)
        return static_cast<Owner*>(PyCapsule_GetPointer(object, owner_name))->use_count() == 1;
    PyArrayObject* array = as_ndarray(object);
    return array != nullptr && (PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA) != 0 ||
                                is_private_copy(PyArray_BASE(array)));
}

/// Tests the mask byte by byte, since `numpy.ma.is_masked` fails on that of a structured array.
bool has_masked_values(nb::handle ndarray) {
    const nb::handle module = numpy().module;
    const nb::object mask = module.attr("ravel")(module.attr("ma").attr("getmask")(ndarray));
    return PyObject_IsTrue(mask.attr("view")("u1").attr("any")().ptr()) == 1;
}

Array convert_with_asarray(nb::handle object) {
    const nb::object converted = numpy().module.attr("asarray")(object);
    // A result written to a copy would never reach the caller.
    const bool copied = is_private_copy(converted.ptr());
    Array array = view_of(converted);
    array.writable = array.writable && !copied;
    return array;
}

}  // namespace

const Numpy& numpy() {
    // A static with a dynamic initializer could deadlock: importing releases the GIL, and a second
    // thread would then hold the GIL while it waits for the initializer.
    static constinit Numpy api{};
    if (api.ndarray == nullptr) api = load_numpy();
    return api;
}

std::optional<Array> try_array(nb::handle object) {
    if (Py_TYPE(object.ptr()) == numpy().ndarray) return view_of(object);
    if (as_ndarray(object.ptr()) != nullptr) {
        if (has_masked_values(object)) {
            throw BindingError(
                "A shader would not see the array's mask. Give array.filled(value).");
        }
        return view_of(object);
    }
    if (const std::optional<Value> tensor = try_tensor(object)) {
        if (const auto* array = tensor->get_if<Array>()) return *array;
        throw BindingError(
            "Host data is needed here, but the tensor is in CUDA's memory. Move it "
            "to the CPU first.");
    }
    if (nb::isinstance<nb::bytes>(object))
        return convert_with_asarray(nb::steal(PyMemoryView_FromObject(object.ptr())));
    if (PyObject_CheckBuffer(object.ptr()) != 0 || nb::hasattr(object.type(), "__array__") ||
        nb::hasattr(object, "__array_interface__")) {
        return convert_with_asarray(object);
    }
    return std::nullopt;
}

Array to_array(nb::handle object) {
    std::optional<Array> array = try_array(object);
    return array ? std::move(*array) : convert_with_asarray(object);
}

nb::object to_numpy(const Array& array) {
    if (!array.owner) return to_numpy(array.copy());
    nb::capsule base(new Owner(array.owner), owner_name,
                     [](void* owner) noexcept { delete static_cast<Owner*>(owner); });

    static_assert(sizeof(npy_intp) == sizeof(std::uint64_t));
    PyTypeObject* ndarray = numpy().ndarray;  // Loads the C API before the calls below.
    // These two calls steal the references to the dtype and to the base.
    nb::object result = nb::steal(PyArray_NewFromDescr(
        ndarray, reinterpret_cast<PyArray_Descr*>(to_dtype(array.element).release().ptr()),
        static_cast<int>(array.shape.size()), reinterpret_cast<const npy_intp*>(array.shape.data()),
        reinterpret_cast<const npy_intp*>(array.strides.data()), array.data,
        array.writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
    if (!result.is_valid() ||
        PyArray_SetBaseObject(as_ndarray(result.ptr()), base.release().ptr()) != 0) {
        throw nb::python_error();
    }
    return result;
}

}  // namespace pumice::python
