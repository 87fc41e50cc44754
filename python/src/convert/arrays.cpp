// NumPy arrays and other libraries' tensors as Arrays, and back.

#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "runtime/dlpack.hpp"

namespace pumice::python {
namespace {

Numpy load_numpy() {
    // Positions in NumPy's table of C functions.
    constexpr std::size_t new_from_descr = 94;
    constexpr std::size_t set_base_object = 282;

    const nb::handle module = nb::module_::import_("numpy").release();
    const nb::object capsule =
        nb::module_::import_("numpy._core._multiarray_umath").attr("_ARRAY_API");
    void** table = static_cast<void**>(PyCapsule_GetPointer(capsule.ptr(), nullptr));
    if (table == nullptr) throw nb::python_error();
    const auto type = [&](const char* name) {
        return reinterpret_cast<PyTypeObject*>(nb::object(module.attr(name)).release().ptr());
    };
    return {.module = module,
            .ndarray = type("ndarray"),
            .boolean = type("bool"),
            .integer = type("integer"),
            .floating = type("floating"),
            .new_array = reinterpret_cast<decltype(Numpy::new_array)>(table[new_from_descr]),
            .set_base = reinterpret_cast<decltype(Numpy::set_base)>(table[set_base_object])};
}

const ArrayObject* as_ndarray(PyObject* object) {
    const bool is = object != nullptr && PyObject_TypeCheck(object, numpy().ndarray) != 0;
    return is ? reinterpret_cast<const ArrayObject*>(object) : nullptr;
}

Array view_of(nb::handle ndarray) {
    const ArrayObject& fields = *reinterpret_cast<const ArrayObject*>(ndarray.ptr());
    return {.data = reinterpret_cast<std::byte*>(fields.data),
            .element = to_type(fields.dtype),
            .shape = {fields.shape, fields.shape + fields.rank},
            .strides = {fields.strides, fields.strides + fields.rank},
            .writable = (fields.flags & ArrayObject::writable) != 0,
            .owner = keep_alive(ndarray)};
}

/// The base of the arrays that `to_numpy` makes is a capsule of this.
using Owner = std::shared_ptr<void>;
constexpr const char* owner_name = "pumice.owner";

/// Whether nothing but the caller's one reference leads to the array's memory.
bool is_private_copy(PyObject* object) {
    if (object == nullptr || Py_REFCNT(object) != 1) return false;
    if (PyCapsule_IsValid(object, owner_name) != 0)
        return static_cast<Owner*>(PyCapsule_GetPointer(object, owner_name))->use_count() == 1;
    const ArrayObject* array = as_ndarray(object);
    return array != nullptr &&
           ((array->flags & ArrayObject::owns_data) != 0 || is_private_copy(array->base));
}

Array through_numpy(nb::handle object) {
    const nb::object converted = numpy().module.attr("asarray")(object);
    // A result written to a copy would never reach the caller.
    const bool copied = is_private_copy(converted.ptr());
    Array array = view_of(converted);
    array.writable = array.writable && !copied;
    return array;
}

}  // namespace

const Numpy& numpy() {
    // Not a guarded static: importing lets go of the GIL, and a second thread would then wait for
    // the guard while holding it.
    static constinit Numpy api{};
    if (api.ndarray == nullptr) api = load_numpy();
    return api;
}

std::shared_ptr<void> keep_alive(nb::handle object) {
    return {object.inc_ref().ptr(), drop_reference};
}

std::optional<Array> try_array(nb::handle object) {
    if (Py_TYPE(object.ptr()) == numpy().ndarray) return view_of(object);
    if (as_ndarray(object.ptr()) != nullptr) {
        if (nb::cast<bool>(numpy().module.attr("ma").attr("is_masked")(object))) {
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
        return through_numpy(nb::steal(PyMemoryView_FromObject(object.ptr())));
    if (PyObject_CheckBuffer(object.ptr()) != 0 || nb::hasattr(object.type(), "__array__") ||
        nb::hasattr(object, "__array_interface__")) {
        return through_numpy(object);
    }
    return std::nullopt;
}

Array to_array(nb::handle object) {
    std::optional<Array> array = try_array(object);
    return array ? std::move(*array) : through_numpy(object);
}

nb::object to_numpy(const Array& array) {
    if (!array.owner) return to_numpy(array.copy());
    nb::capsule base(new Owner(array.owner), owner_name,
                     [](void* owner) noexcept { delete static_cast<Owner*>(owner); });

    static_assert(sizeof(Py_ssize_t) == sizeof(std::uint64_t));
    const Numpy& api = numpy();
    nb::object result = nb::steal(api.new_array(
        api.ndarray, to_dtype(array.element).release().ptr(), static_cast<int>(array.shape.size()),
        reinterpret_cast<const Py_ssize_t*>(array.shape.data()),
        reinterpret_cast<const Py_ssize_t*>(array.strides.data()), array.data,
        array.writable ? ArrayObject::writable : 0, nullptr));
    if (!result.is_valid() || api.set_base(result.ptr(), base.release().ptr()) != 0) {
        throw nb::python_error();
    }
    return result;
}

}  // namespace pumice::python
