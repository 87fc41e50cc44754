#include "runtime/dlpack.hpp"

#include <dlpack/dlpack.h>
#include <nanobind/stl/pair.h>

#include <memory>
#include <utility>

#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using IntPair = std::pair<std::int32_t, std::int32_t>;

PUMICE_TYPE_HINT(Capsule, "typing.Any");

/// The names of a capsule that no consumer has claimed, in DLPack 1 and in earlier versions.
constexpr const char* versioned_name = "dltensor_versioned";
constexpr const char* legacy_name = "dltensor";

nb::object capsule_of(nb::handle tensor) {
    try {
        return tensor.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 1));
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_TypeError)) throw;
        return tensor.attr("__dlpack__")();  // A library before DLPack 1 takes no max_version.
    }
}

/// Returns a copy of the capsule's tensor that holds a reference to the capsule. The capsule is not
/// claimed, so its own destructor frees the original tensor.
DLManagedTensorVersioned* borrow_from_capsule(const nb::object& capsule) {
    const bool versioned = PyCapsule_IsValid(capsule.ptr(), versioned_name) != 0;
    void* content = PyCapsule_GetPointer(capsule.ptr(), versioned ? versioned_name : legacy_name);
    if (content == nullptr) throw nb::python_error();
    auto* tensor = new DLManagedTensorVersioned{.version = {DLPACK_MAJOR_VERSION, 0}};
    if (versioned) {
        *tensor = *static_cast<DLManagedTensorVersioned*>(content);
    } else {
        tensor->dl_tensor = static_cast<DLManagedTensor*>(content)->dl_tensor;
    }
    tensor->manager_ctx = capsule.inc_ref().ptr();
    tensor->deleter = [](DLManagedTensorVersioned* self) {
        drop_reference(static_cast<PyObject*>(self->manager_ctx));
        delete self;
    };
    return tensor;
}

/// Puts a tensor in a capsule, which frees it unless a consumer claims it by renaming the capsule.
template <class Tensor, const char* const& name>
Capsule wrap_in_capsule(Tensor* tensor) {
    PyObject* capsule = PyCapsule_New(tensor, name, [](PyObject* self) {
        if (PyCapsule_IsValid(self, name) == 0) return;
        auto* unclaimed = static_cast<Tensor*>(PyCapsule_GetPointer(self, name));
        unclaimed->deleter(unclaimed);
    });
    if (capsule == nullptr) {
        tensor->deleter(tensor);
        throw nb::python_error();
    }
    return nb::steal<Capsule>(capsule);
}

DLManagedTensor* as_legacy(DLManagedTensorVersioned* tensor) {
    if ((tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
        tensor->deleter(tensor);
        throw nb::buffer_error(
            "This Buffer can only be given as a read-only copy or view, which DLPack before 1.0 "
            "cannot "
            "mark. Use numpy().");
    }
    return new DLManagedTensor{tensor->dl_tensor, tensor, [](DLManagedTensor* self) {
                                   auto* held =
                                       static_cast<DLManagedTensorVersioned*>(self->manager_ctx);
                                   held->deleter(held);
                                   delete self;
                               }};
}

IntPair device_of(const Buffer& buffer) {
    const DlpackDevice device = without_gil([&] { return dlpack_device(buffer); });
    return {device.type, device.id};
}

/// Implements `__dlpack__`. It waits for the work on the Buffer, so it can ignore the consumer's
/// stream.
Capsule export_buffer(const Buffer& buffer, const AnyObject& /*stream*/,
                      std::optional<IntPair> max_version, std::optional<IntPair> device,
                      std::optional<bool> copy) {
    const bool on_host = device && device->first == kDLCPU;
    if (device && !on_host && *device != device_of(buffer)) {
        throw nb::buffer_error(text::cat("A Buffer on ", buffer.device().name(),
                                         " cannot be seen on DLPack device (", device->first, ", ",
                                         device->second, ").")
                                   .c_str());
    }
    DLManagedTensorVersioned* tensor = nullptr;
    try {
        tensor = without_gil([&] { return to_dlpack(buffer, {on_host, copy}); });
    } catch (const BindingError& error) {
        throw nb::buffer_error(error.what());
    }
    if (max_version && max_version->first >= DLPACK_MAJOR_VERSION)
        return wrap_in_capsule<DLManagedTensorVersioned, versioned_name>(tensor);
    return wrap_in_capsule<DLManagedTensor, legacy_name>(as_legacy(tensor));
}

Buffer import_buffer(const AnyObject& tensor, const DeviceLike& device, std::optional<bool> copy) {
    if (!nb::hasattr(tensor, "__dlpack__")) {
        throw nb::type_error(text::cat("from_dlpack takes a tensor, an array or a Buffer, not ",
                                       type_name_of(tensor), ".")
                                 .c_str());
    }
    const Value data = to_value(tensor, "tensor");
    const WithoutGil released;
    const std::optional<Buffer> shared = buffer_under(data);
    const Device target = shared && !device ? shared->device() : to_device(device);
    const bool can_share = shared && shared->device() == target;
    if (can_share && copy != true) return *shared;
    if (copy == false) {
        throw nb::buffer_error(
            "Only a tensor that came from a Buffer of that device can become a Buffer "
            "without a copy.");
    }
    if (!shared) return Buffer(data, target);
    return Buffer(can_share ? Value(*shared) : Value(shared->read()), target);
}

}  // namespace

bool is_foreign_tensor(nb::handle object) {
    return nb::hasattr(object, "__dlpack_device__") && !nb::isinstance<Resource>(object) &&
           PyObject_TypeCheck(object.ptr(), numpy().ndarray) == 0 &&
           !nb::isinstance(object, numpy().module.attr("generic"));
}

std::optional<Value> try_tensor(nb::handle object) {
    if (!is_foreign_tensor(object)) return {};
    return from_dlpack(borrow_from_capsule(capsule_of(object)));
}

void bind_dlpack(nb::module_& module, nb::class_<Buffer, Resource>& buffer) {
    buffer.def("__dlpack_device__", device_of)
        .def("__dlpack__", export_buffer, nb::kw_only(), "stream"_a = nb::none(),
             "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none(),
             "Lets `torch.from_dlpack` and its like see this memory: in CUDA on an NVIDIA GPU, "
             "and otherwise on the CPU.");
    module.def("from_dlpack", import_buffer, "tensor"_a, nb::kw_only(), "device"_a = nb::none(),
               "copy"_a = nb::none(),
               "A tensor or array as a Buffer. One that came from a Buffer shares that memory; any "
               "other is copied, which for a CUDA tensor happens on the device. `copy=True` always "
               "copies, and `copy=False` never does.");
}

}  // namespace pumice::python
