#include "pumice/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <string>
#include <vector>

#include "cuda/interop.hpp"
#include "layout/packing/axes.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/interop/memory_export.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using runtime::ExportTarget;
using runtime::state_of;

constexpr DlpackDevice cpu{kDLCPU, 0};

constexpr auto type_codes = std::to_array<std::pair<Scalar, DLDataTypeCode>>({
    {Scalar::boolean, kDLBool},
    {Scalar::i8, kDLInt},
    {Scalar::i16, kDLInt},
    {Scalar::i32, kDLInt},
    {Scalar::i64, kDLInt},
    {Scalar::u8, kDLUInt},
    {Scalar::u16, kDLUInt},
    {Scalar::u32, kDLUInt},
    {Scalar::u64, kDLUInt},
    {Scalar::pointer, kDLUInt},
    {Scalar::f16, kDLFloat},
    {Scalar::f32, kDLFloat},
    {Scalar::f64, kDLFloat},
    {Scalar::bf16, kDLBfloat},
    {Scalar::f8e4m3, kDLFloat8_e4m3fn},
    {Scalar::f8e5m2, kDLFloat8_e5m2},
    {Scalar::c64, kDLComplex},
    {Scalar::c128, kDLComplex},
});

DLDataType data_type_of(Scalar scalar) {
    const auto code = std::ranges::find(type_codes, scalar, [](auto row) { return row.first; });
    return {static_cast<std::uint8_t>(code->second), static_cast<std::uint8_t>(8 * size_of(scalar)),
            1};
}

Scalar scalar_of(DLDataType type) {
    for (const auto& [scalar, code] : type_codes) {
        if (type.code == code && type.bits == 8 * size_of(scalar) && type.lanes == 1) return scalar;
    }
    throw BindingError(text::cat("No shader has the tensor's element type (DLPack code ", type.code,
                                 ", ", type.bits,
                                 " bits). Use booleans, integers, floats or complex numbers."));
}

layout::Elements elements_of(const Type& type, std::uint64_t offset = 0) {
    return layout::open({&type, offset, {}}, std::nullopt);
}

/// Returns whether a DLPack tensor can have this Buffer's layout. DLPack counts strides in whole
/// elements, and its booleans take one byte.
bool dlpack_can_describe(const Buffer& buffer) {
    const layout::Elements elements = elements_of(*buffer.type(), buffer.offset());
    const std::uint64_t size = elements.type->size;
    const auto whole = [&](const layout::Axis& axis) { return axis.stride % size == 0; };
    return elements.type->kind == Type::Kind::scalar && size == size_of(elements.type->scalar) &&
           elements.offset % size == 0 && std::ranges::all_of(elements.axes, whole);
}

ExportTarget target_of(const Buffer& buffer) {
    return dlpack_can_describe(buffer) ? runtime::export_target_of(*state_of(buffer).memory)
                                       : ExportTarget::none;
}

/// Returns the sentence that says why a Buffer cannot be shared, without its full stop.
std::string why_not_shared(const Buffer& buffer) {
    if (!dlpack_can_describe(buffer)) {
        return text::cat("No tensor is laid out as this Buffer of ", buffer.type()->name,
                         " is: one has booleans of one byte, and strides of whole elements");
    }
    const bool integrated = buffer.device().info().kind == DeviceKind::integrated;
    return text::cat("No other library can reach the memory of ", buffer.device().name(),
                     integrated ? ": it is mapped only where the host can cache it coherently, "
                                  "and staging is not forced"
                                : "");
}

/// An OwnedTensor is a DLPack tensor together with all that it points to. Its deleter frees this.
struct OwnedTensor {
    DLManagedTensorVersioned tensor{};
    std::vector<std::int64_t> shape, strides;
    std::shared_ptr<void> owner;
};

DLManagedTensorVersioned* make_tensor(std::uintptr_t start, const layout::Elements& elements,
                                      DlpackDevice device, std::shared_ptr<void> owner) {
    auto made = std::make_unique<OwnedTensor>();
    made->owner = std::move(owner);
    for (const layout::Axis& axis : elements.axes) {
        made->shape.push_back(static_cast<std::int64_t>(axis.count));
        made->strides.push_back(static_cast<std::int64_t>(axis.stride / elements.type->size));
    }
    made->tensor.version = {DLPACK_MAJOR_VERSION, 1};
    made->tensor.manager_ctx = made.get();
    made->tensor.deleter = [](DLManagedTensorVersioned* self) {
        delete static_cast<OwnedTensor*>(self->manager_ctx);
    };
    // The offset is added to `data`, since some libraries ignore `byte_offset`.
    made->tensor.dl_tensor = {.data = std::bit_cast<void*>(start + elements.offset),
                              .device = {static_cast<DLDeviceType>(device.type), device.id},
                              .ndim = static_cast<std::int32_t>(made->shape.size()),
                              .dtype = data_type_of(elements.type->scalar),
                              .shape = made->shape.data(),
                              .strides = made->strides.data()};
    return &made.release()->tensor;
}

DLManagedTensorVersioned* export_without_copy(const Buffer& buffer) {
    const auto exported = runtime::MemoryExport::make(state_of(buffer).memory);
    return make_tensor(exported->address(), elements_of(*buffer.type(), buffer.offset()),
                       dlpack_device(buffer), exported);
}

DLManagedTensorVersioned* copy_on_host(const Buffer& buffer) {
    const Array copy = buffer.read();
    return make_tensor(reinterpret_cast<std::uintptr_t>(copy.data),
                       elements_of(*layout::packed_type(copy.shape, copy.element)), cpu,
                       copy.owner);
}

/// Exports a copy in device memory. The copy keeps the Buffer's strides, so that one command makes
/// it.
DLManagedTensorVersioned* copy_on_device(const Buffer& buffer) {
    const auto copy =
        vulkan::Memory::make(buffer.state()->context(), vulkan::MemoryKind::device, buffer.size());
    vulkan::Recording::forbid("copy a Buffer for another library");
    vulkan::copy(state_of(buffer).region(), {copy.get(), 0, buffer.size()});
    return export_without_copy(
        runtime::buffer_view_of(copy, Layout(buffer.type(), {}), buffer.origin()));
}

Array view_of(const DLManagedTensorVersioned& managed) {
    if (managed.version.major != DLPACK_MAJOR_VERSION) {
        throw BindingError(text::cat("The tensor follows DLPack ", managed.version.major,
                                     ", but pumice follows DLPack 1."));
    }
    const DLTensor& tensor = managed.dl_tensor;
    if (tensor.ndim < 0 || tensor.ndim > static_cast<std::int32_t>(max_type_depth)) {
        throw LimitError(text::cat("The tensor has ", tensor.ndim, " dimensions, but the limit is ",
                                   max_type_depth, "."));
    }
    const Scalar scalar = scalar_of(tensor.dtype);
    Array array = Array::view(static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
                              scalar_type(scalar), {tensor.shape, tensor.shape + tensor.ndim});
    for (std::size_t i = 0; tensor.strides != nullptr && i < array.shape.size(); ++i) {
        array.strides[i] = tensor.strides[i] * size_of(scalar);
    }
    // A result that was written to a copy would never reach the caller.
    array.writable =
        (managed.flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) == 0;
    return array;
}

}  // namespace

DlpackDevice dlpack_device(const Buffer& buffer) {
    if (target_of(buffer) != ExportTarget::cuda) return cpu;
    return {kDLCUDA, cuda::Interop::of(*buffer.state()->context()).ordinal()};
}

DLManagedTensorVersioned* to_dlpack(const Buffer& buffer, const DlpackOptions& options) {
    const Type& element = *elements_of(*buffer.type()).type;
    if (element.kind != Type::Kind::scalar) {
        throw BindingError(text::cat("A tensor holds numbers, but the Buffer holds ", element.name,
                                     ".\n  Share one member of it, or its bytes."));
    }
    const ExportTarget target = target_of(buffer);
    const bool shares =
        target == ExportTarget::host || (target == ExportTarget::cuda && !options.on_host);
    if (shares && options.copy != true) return export_without_copy(buffer);
    if (options.copy == false) {
        throw BindingError(text::cat(
            "A Buffer of ", buffer.type()->name, " on ", buffer.device().name(), " cannot be seen ",
            options.on_host ? "by the host" : "by another library", " without a copy. Allow one.",
            target == ExportTarget::none ? text::cat("\n  ", why_not_shared(buffer), ".") : ""));
    }
    // A copy must be asked for: some libraries ignore the read-only flag, and their writes to a
    // copy would be lost silently.
    if (!options.copy && !options.on_host) {
        throw BindingError(text::cat(why_not_shared(buffer),
                                     ".\n  Ask for a copy: with copy=True, or on the CPU."));
    }
    const bool stays_on_device = shares && target == ExportTarget::cuda;
    DLManagedTensorVersioned* copy =
        stays_on_device ? copy_on_device(buffer) : copy_on_host(buffer);
    copy->flags = DLPACK_FLAG_BITMASK_IS_COPIED;
    // A caller who did not ask for a copy may expect a write to reach the Buffer.
    if (!options.copy) copy->flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
    return copy;
}

Value from_dlpack(DLManagedTensorVersioned* tensor) {
    if (tensor == nullptr) throw BindingError("The DLPack tensor is a null pointer.");
    const std::shared_ptr<void> owner(tensor, [](DLManagedTensorVersioned* self) {
        if (self->deleter != nullptr) self->deleter(self);
    });
    Array array = view_of(*tensor);
    array.owner = owner;
    const DLDevice device = tensor->dl_tensor.device;
    switch (device.device_type) {
        case kDLCPU:
        case kDLCUDAHost:
        case kDLROCMHost:
            return array;
        case kDLCUDA:
        case kDLCUDAManaged:
            break;
        default:
            throw BindingError(text::cat("The tensor is on another library's device (DLPack type ",
                                         static_cast<int>(device.device_type),
                                         "). Move it to the CPU first."));
    }
    return Resource(std::make_shared<runtime::CudaTensor>(std::move(array), device.device_id));
}

std::optional<Buffer> buffer_under(const Value& data) {
    const auto* tensor = runtime::CudaTensor::in(data);
    if (const auto* resource = data.get_if<Resource>(); resource != nullptr && tensor == nullptr)
        return Buffer::from(*resource);
    const Array* array = tensor != nullptr ? &tensor->array : data.get_if<Array>();
    if (array == nullptr || !array->contiguous()) return {};
    const auto address = reinterpret_cast<std::uintptr_t>(array->data);
    const auto exported = runtime::MemoryExport::find(address);
    if (!exported || !same_type(*layout::buffer_type({}, array->element), *array->element))
        return {};
    const Layout place(layout::buffer_type(array->shape, array->element), runtime::unnamed_buffer,
                       address - exported->address());
    if (place.offset() + place.size() > exported->memory()->size()) return {};
    return runtime::buffer_view_of(exported->memory(), place, Buffer::Origin::array);
}

}  // namespace pumice
