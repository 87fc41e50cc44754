#include "pumice/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cuda/interop.hpp"
#include "layout/packing/axes.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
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

/// Numbers is a Buffer as a tensor sees it, with the dimensions inside any struct of one member
/// added to its own.
struct Numbers {
    Numbers(const Type& element, layout::Strided outer) : view(std::move(outer)) {
        const layout::Elements inner = layout::open({&element, 0, {}}, std::nullopt);
        type = inner.type;
        view.offset += static_cast<std::int64_t>(inner.offset);
        for (const layout::Axis& axis : inner.axes) {
            view.shape.push_back(axis.count);
            view.strides.push_back(static_cast<std::int64_t>(axis.stride));
        }
    }
    explicit Numbers(const Buffer& buffer)
        : Numbers(*runtime::description_of(buffer).element, runtime::description_of(buffer).view) {}

    const Type* type;
    layout::Strided view;
};

/// Returns whether a DLPack tensor can have this Buffer's layout. DLPack counts strides in whole
/// elements, and its booleans take one byte.
bool dlpack_can_describe(const Buffer& buffer) {
    const auto [type, view] = Numbers(buffer);
    if (type->kind != Type::Kind::scalar || type->size != size_of(type->scalar)) return false;
    const auto whole = [size = static_cast<std::int64_t>(type->size)](std::int64_t bytes) {
        return bytes % size == 0;
    };
    return whole(view.offset) && std::ranges::all_of(view.strides, whole);
}

/// Returns whether an axis runs backwards. DLPack can say so, but PyTorch and JAX cannot take it.
bool is_reversed(const Buffer& buffer) {
    for (std::size_t axis = 0; axis < buffer.shape().size(); ++axis) {
        if (buffer.shape()[axis] > 1 && buffer.strides()[axis] < 0) return buffer.count() > 0;
    }
    return false;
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
    if (is_reversed(buffer)) return "This view runs backwards, which most libraries cannot take";
    if (runtime::description_of(buffer).memory->is_wrapped())
        return "This Buffer wraps an application's, whose memory pumice does not know";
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

DLManagedTensorVersioned* make_tensor(std::uintptr_t start, const Numbers& numbers,
                                      DlpackDevice device, std::shared_ptr<void> owner) {
    auto made = std::make_unique<OwnedTensor>();
    made->owner = std::move(owner);
    made->shape.assign(numbers.view.shape.begin(), numbers.view.shape.end());
    // Only a stride that is never applied can be negative here.
    for (const std::int64_t stride : numbers.view.strides)
        made->strides.push_back(std::abs(stride) / static_cast<std::int64_t>(numbers.type->size));
    if (layout::repeats_elements(numbers.view)) made->tensor.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    made->tensor.version = {DLPACK_MAJOR_VERSION, 1};
    made->tensor.manager_ctx = made.get();
    made->tensor.deleter = [](DLManagedTensorVersioned* self) {
        delete static_cast<OwnedTensor*>(self->manager_ctx);
    };
    // The offset is added to `data`, since some libraries ignore `byte_offset`.
    made->tensor.dl_tensor = {
        .data = std::bit_cast<void*>(start + static_cast<std::uintptr_t>(numbers.view.offset)),
        .device = {static_cast<DLDeviceType>(device.type), device.id},
        .ndim = static_cast<std::int32_t>(made->shape.size()),
        .dtype = data_type_of(numbers.type->scalar),
        .shape = made->shape.data(),
        .strides = made->strides.data()};
    return &made.release()->tensor;
}

DLManagedTensorVersioned* export_without_copy(const Buffer& buffer) {
    const auto exported = runtime::MemoryExport::make(state_of(buffer).memory);
    return make_tensor(exported->address(), Numbers(buffer), dlpack_device(buffer), exported);
}

DLManagedTensorVersioned* copy_on_host(const Buffer& buffer) {
    const Array copy = buffer.read();
    return make_tensor(reinterpret_cast<std::uintptr_t>(copy.data),
                       Numbers(*copy.element, {copy.shape, copy.strides}), cpu, copy.owner);
}

DLManagedTensorVersioned* copy_on_device(const Buffer& buffer) {
    vulkan::Recording::forbid("copy a Buffer for another library");
    return export_without_copy(runtime::packed_copy(buffer));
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
    const Type& element = *Numbers(buffer).type;
    if (element.kind != Type::Kind::scalar) {
        throw BindingError(text::cat("A tensor holds numbers, but the Buffer holds ", element.name,
                                     ".\n  Share one member of it, or its bytes."));
    }
    const ExportTarget target = target_of(buffer);
    const bool shares =
        target == ExportTarget::host || (target == ExportTarget::cuda && !options.on_host);
    if (shares && !is_reversed(buffer) && options.copy != true) return export_without_copy(buffer);
    if (options.copy == false) {
        throw BindingError(text::cat(
            "A Buffer of ", buffer.type()->name, " on ", buffer.device().name(), " cannot be seen ",
            options.on_host ? "by the host" : "by another library", " without a copy. Allow one.",
            target == ExportTarget::none || is_reversed(buffer)
                ? text::cat("\n  ", why_not_shared(buffer), ".")
                : ""));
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
    if (const auto* resource = data.get_if<Resource>()) {
        if (std::optional<Buffer> buffer = Buffer::from(*resource)) return buffer;
    }
    const auto* tensor = runtime::CudaTensor::in(data);
    const Array* array = tensor != nullptr ? &tensor->array : data.get_if<Array>();
    if (array == nullptr) return {};
    layout::require_element(*array);
    const auto address = reinterpret_cast<std::uintptr_t>(array->data);
    const auto exported = runtime::MemoryExport::find(address);
    if (!exported) return {};
    const TypePtr element = layout::buffer_type({}, array->element);
    if (!same_type(*element, *array->element)) return {};
    // A Buffer's elements share memory only by broadcasting, so a sliding window is not a view.
    Array distinct = *array;
    for (std::size_t axis = 0; axis < distinct.shape.size(); ++axis) {
        if (distinct.strides[axis] == 0) distinct.shape[axis] = 1;
    }
    layout::Strided view{array->shape, array->strides,
                         static_cast<std::int64_t>(address - exported->address())};
    const auto [begin, end] = layout::span_of(view, element->size);
    if (begin < 0 || std::cmp_greater(end, exported->memory()->size()) ||
        layout::overlaps_itself(distinct)) {
        return {};
    }
    return Buffer(std::make_shared<runtime::BufferState>(exported->memory(), element,
                                                         std::move(view), Buffer::Origin::array));
}

}  // namespace pumice
