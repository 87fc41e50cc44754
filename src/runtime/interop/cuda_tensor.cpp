#include "runtime/interop/cuda_tensor.hpp"

#include <bit>
#include <optional>
#include <vector>

#include "cuda/interop.hpp"
#include "layout/packing/axes.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "runtime/interop/memory_export.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// A Placement says where a tensor's elements go within a value of some shader type.
struct Placement {
    /// The shader type. If it ends in a runtime-sized array, the tensor has fixed that length.
    TypePtr type;
    std::uint64_t offset = 0;
    layout::Axes axes;
    /// This is set for booleans, which take one byte in a tensor and four on the device.
    bool widens = false;
};

/// Works out where each element of a tensor lies in a value of a shader's type. Returns nothing
/// unless the type has the tensor's scalar type, and a shape that fits as for a host array.
std::optional<Placement> place_in(const TypePtr& type, const Array& tensor) {
    const layout::Elements elements = layout::open({type.get(), 0, {}}, std::nullopt);
    const TypePtr stored = layout::buffer_type({}, tensor.element);
    if (elements.type->kind != Type::Kind::scalar || !layout::same_scalar(*elements.type, *stored))
        return {};
    std::optional<std::uint64_t> length;
    std::optional<layout::Axes> axes = layout::fit(elements.axes, tensor.shape, length);
    if (!axes) return {};
    return Placement{length ? layout::with_length(type, *length) : type, elements.offset,
                     std::move(*axes), stored->size != tensor.element->size};
}

Placement packed(const Array& tensor) {
    return place_in(layout::buffer_type(tensor.shape, tensor.element), tensor).value();
}

/// Returns whether the placement starts at offset 0 and has the tensor's own strides.
bool keeps_layout(const Placement& placement, const Array& tensor) {
    for (std::size_t i = 0; i < tensor.shape.size(); ++i) {
        const auto stride = static_cast<std::int64_t>(placement.axes[i].stride);
        if (tensor.shape[i] > 1 && stride != tensor.strides[i]) return false;
    }
    return placement.offset == 0;
}

void require_same_gpu(const CudaTensor& tensor, vulkan::Context& context, std::string_view name) {
    const int ordinal = cuda::Interop::of(context).ordinal();
    if (tensor.ordinal == ordinal) return;
    throw BindingError(text::cat("'", name, "' is given a tensor on cuda:", tensor.ordinal,
                                 ", but ", context.info().name, " is cuda:", ordinal,
                                 ".\n  Move the tensor, or choose its device."));
}

[[noreturn]] void throw_narrow_booleans(std::string_view name) {
    throw BindingError(text::cat("'", name,
                                 "' is written by the shader, in words that a tensor of "
                                 "booleans cannot hold.\n  Bind one of int32, or a Buffer."));
}

/// Copies between a tensor and its placement in `memory`, from byte `start` on, and waits.
void copy(const Array& tensor, const Placement& placement, vulkan::Memory& memory,
          std::uint64_t start, bool to_tensor) {
    std::uint64_t target = cuda_address_of(memory) + start + placement.offset;
    auto source = reinterpret_cast<std::uint64_t>(tensor.data);
    if (to_tensor) std::swap(target, source);
    std::vector<cuda::CopyAxis> axes;
    for (std::size_t i = 0; i < tensor.shape.size(); ++i) {
        const auto stride = static_cast<std::int64_t>(placement.axes[i].stride);
        auto& axis = axes.emplace_back(cuda::CopyAxis{tensor.shape[i], stride, tensor.strides[i]});
        if (to_tensor) std::swap(axis.target_stride, axis.source_stride);
    }
    memory.wait_until_unused();
    cuda::Interop::of(*memory.context())
        .copy(target, source, axes, static_cast<std::uint32_t>(tensor.element->size));
}

/// Returns a new device buffer that holds a copy of the tensor.
vulkan::MemoryPtr copy_of(const Array& tensor, const Placement& placement, const Device& device) {
    auto memory =
        vulkan::Memory::make(device.context(), vulkan::MemoryKind::device, placement.type->size);
    if (placement.widens) vulkan::clear({memory.get(), 0, memory->size()});
    vulkan::clear_partial_word(*memory);
    copy(tensor, placement, *memory, 0, false);
    return memory;
}

/// A TensorBinding copies a CUDA tensor to a new buffer before each dispatch, and back afterwards
/// if the shader writes it.
class TensorBinding final : public Binding {
public:
    TensorBinding(const Value& value, Placement placement, std::uint64_t descriptor_range,
                  bool written, Device device)
        : Binding(value, descriptor_range),
          tensor_(&CudaTensor::in(value)->array),
          placement_(std::move(placement)),
          written_(written),
          device_(std::move(device)) {}

    bool is_staged() const override { return true; }
    const Array* output() const override { return written_ ? tensor_ : nullptr; }

    Argument argument() const override {
        const vulkan::MemoryPtr memory = copy_of(*tensor_, placement_, device_);
        return {memory->descriptor(0, size()), memory};
    }

    void write_back(const Argument& argument) const override {
        if (written_)
            copy(*tensor_, placement_, static_cast<vulkan::Memory&>(*argument.resource), 0, true);
    }

private:
    const Array* tensor_;
    Placement placement_;
    bool written_;
    Device device_;
};

}  // namespace

const CudaTensor* CudaTensor::in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? dynamic_cast<const CudaTensor*>(resource->state().get()) : nullptr;
}

const std::shared_ptr<vulkan::Context>& CudaTensor::context() const {
    static const std::shared_ptr<vulkan::Context> none;
    return none;
}

void CudaTensor::copy_to(const BufferState& target) const {
    const std::string& name = target.place().path();
    require_same_gpu(*this, *target.context(), name);
    vulkan::Recording::forbid("copy a CUDA tensor");
    target.memory->before_write();
    const std::optional<Placement> placement = place_in(target.place().type(), array);
    if (!placement) {
        throw BindingError(text::cat("'", name, "' (", target.place().type()->name,
                                     ") cannot take ", layout::describe(array),
                                     " from CUDA.\n  A CUDA tensor is never converted: give it the "
                                     "Buffer's shape and element type."));
    }
    const auto exported = MemoryExport::find(reinterpret_cast<std::uintptr_t>(array.data));
    if (!placement->widens && !(exported && exported->memory() == target.memory))
        return copy(array, *placement, *target.memory, target.place().offset(), false);
    // The two may overlap, or the tensor fills only part of each element, so the copy goes through
    // a temporary buffer.
    const vulkan::MemoryPtr between = copy_of(array, packed(array), Device(target.context()));
    const Array whole = Array::view(std::bit_cast<void*>(cuda_address_of(*between)),
                                    layout::buffer_type({}, array.element), array.shape);
    copy(whole, *placement, *target.memory, target.place().offset(), false);
}

void CudaTensor::check_receives(const BufferState& source, std::string_view name) const {
    require_same_gpu(*this, *source.context(), name);
    if (packed(array).widens) throw_narrow_booleans(name);
}

void CudaTensor::copy_from(const BufferState& source) const {
    copy(array, packed(array), *source.memory, source.view.offset, true);
}

BindingPtr bind_cuda_tensor(const Parameter& parameter, std::string_view name, const Value& value,
                            const Device& device) {
    const CudaTensor& tensor = *CudaTensor::in(value);
    require_same_gpu(tensor, *device.context(), name);
    const bool written = parameter.used && !parameter.writes.empty();
    if (written && !tensor.array.writable) {
        throw BindingError(text::cat("'", name,
                                     "' is written by the shader, but the tensor is "
                                     "read-only. Bind a copy of it."));
    }
    // A tensor whose shape does not fit the block is bound as packed bytes, as a Buffer would be.
    std::optional<Placement> placement;
    if (!parameter.untyped) placement = place_in(parameter.type, tensor.array);
    if (!placement) placement = packed(tensor.array);
    if (const std::optional<Buffer> own = buffer_under(value);
        own && own->offset() % binding_alignment(parameter, device.info()) == 0 &&
        keeps_layout(*placement, tensor.array)) {
        return bind_buffer(parameter, name, *own, device);
    }
    if (written && placement->widens) throw_narrow_booleans(name);
    const std::uint64_t size = descriptor_range(
        parameter, name, {.type = placement->type, .ends_allocation = true}, device.info());
    return std::make_shared<TensorBinding>(value, std::move(*placement), size, written, device);
}

}  // namespace pumice::runtime
