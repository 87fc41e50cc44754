#include "runtime/dlpack.hpp"

#include <dlpack/dlpack.h>
#include <nanobind/stl/pair.h>

#include <memory>
#include <utility>

#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using Pair = std::pair<std::int32_t, std::int32_t>;

PUMICE_HINTED(Capsule, "typing.Any");

/// The names of capsules that no one has claimed: of DLPack 1, and of the versions before.
constexpr const char* versioned_name = "dltensor_versioned";
constexpr const char* legacy_name = "dltensor";

nb::object capsule_of(nb::handle tensor) {
    try {
        return tensor.attr("__dlpack__")("max_version"_a = nb::make_tuple(1, 1));
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_TypeError)) throw;
        return tensor.attr("__dlpack__")();  // The protocol's way to meet an older library.
    }
}

/// A tensor that holds the capsule. That stays unclaimed, so that Python frees what is in it.
DLManagedTensorVersioned* opened(const nb::object& capsule) {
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

/// A consumer renames the capsule, and then frees the tensor itself.
template <class Tensor, const char* const& name>
Capsule enclosed(Tensor* tensor) {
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
            "This Buffer can only be given as a read-only copy, which DLPack before 1.0 cannot "
            "mark. Use numpy().");
    }
    return new DLManagedTensor{tensor->dl_tensor, tensor, [](DLManagedTensor* self) {
                                   auto* held =
                                       static_cast<DLManagedTensorVersioned*>(self->manager_ctx);
                                   held->deleter(held);
                                   delete self;
                               }};
}

Pair device_of(const Buffer& buffer) {
    const DlpackDevice device = without_gil([&] { return dlpack_device(buffer); });
    return {device.type, device.id};
}

/// The Buffer's work is waited for, so the consumer's stream is not needed.
Capsule export_buffer(const Buffer& buffer, const AnyObject& /*stream*/,
                      std::optional<Pair> max_version, std::optional<Pair> device,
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
        return enclosed<DLManagedTensorVersioned, versioned_name>(tensor);
    return enclosed<DLManagedTensor, legacy_name>(as_legacy(tensor));
}

Buffer import_buffer(const AnyObject& tensor, const DeviceLike& device, std::optional<bool> copy) {
    if (!nb::hasattr(tensor, "__dlpack__")) {
        throw nb::type_error(text::cat("from_dlpack takes a tensor, an array or a Buffer, not ",
                                       type_name_of(tensor), ".")
                                 .c_str());
    }
    const Value data = to_value(tensor, "tensor");
    const WithoutGil released;
    const std::optional<Buffer> under = buffer_under(data);
    const Device target = under && !device ? under->device() : to_device(device);
    const bool can_share = under && under->device() == target;
    if (can_share && copy != true) return *under;
    if (copy == false) {
        throw nb::buffer_error(
            "Only a contiguous tensor that came from a Buffer of that device can become a Buffer "
            "without a copy.");
    }
    if (!under) return Buffer(data, target);
    const bool on_device = can_share && !under->type()->interleaved;
    return Buffer(on_device ? Value(*under) : Value(under->read()), target);
}

}  // namespace

std::optional<Value> try_tensor(nb::handle object) {
    // NumPy's own arrays are viewed directly, and a Buffer is no other library's.
    if (!nb::hasattr(object, "__dlpack_device__") || nb::isinstance<Resource>(object) ||
        PyObject_TypeCheck(object.ptr(), numpy().ndarray) != 0) {
        return {};
    }
    return from_dlpack(opened(capsule_of(object)));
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
