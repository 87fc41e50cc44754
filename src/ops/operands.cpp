#include "ops/operands.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "pumice/graph.hpp"
#include "pumice/texture.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

/// Whether the value is another library's tensor on a GPU.
bool is_tensor(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr && !Buffer::from(*resource) && !Texture::from(*resource) &&
           !Sampler::from(*resource);
}

/// Returns whether a Buffer is packed, with an aligned offset and size.
bool is_bindable(const Buffer& buffer) {
    // The kernels read whole words, and up to four at a time.
    const std::uint32_t alignment = std::max(buffer.device().info().limits.storage_alignment, 16U);
    const runtime::BufferState& state = runtime::description_of(buffer);
    return state.is_dense() && state.is_packed() && buffer.offset() % alignment == 0 &&
           state.size() == buffer.count() * state.element->size && state.size() % 4 == 0;
}

}  // namespace

Operand::Operand(std::string_view operation, std::string_view name, const Value& value,
                 const Device& device)
    : operation_(operation), name_(name), device_(device), buffer_(buffer_in(value)) {
    if (!buffer_ && Graph::recording() && (value.get_if<Array>() != nullptr || is_tensor(value))) {
        throw Error(text::cat(operation, ": '", name,
                              "' would be copied once while a graph is being recorded, and no "
                              "replay would see it change. Keep it in a Buffer."));
    }
    if (const auto* array = value.get_if<Array>()) {
        array_ = *array;
    } else if (value.get_if<List>() != nullptr || (!buffer_ && is_tensor(value))) {
        buffer_ = Buffer(value, device);
    } else if (!buffer_) {
        throw BindingError(
            text::cat(operation, ": '", name, "' must be an array, a list or a Buffer."));
    } else if (buffer_->device() != device) {
        throw BindingError(text::cat(operation, ": '", name, "' is on another Device (",
                                     buffer_->device().name(), ") than the rest (", device.name(),
                                     "). Make all of them on one."));
    }
}

std::uint64_t Operand::count() const { return product(shape()); }

std::string Operand::describe() const {
    const Type& type = *dtype();
    return text::cat("'", name_, "' (",
                     type.kind == Type::Kind::scalar ? name_of(type.scalar) : "structs", ", shape ",
                     shape_text(shape()), ")");
}

Scalar Operand::require_type(std::initializer_list<Scalar> allowed) const {
    if (dtype()->kind == Type::Kind::scalar && std::ranges::count(allowed, dtype()->scalar) > 0)
        return dtype()->scalar;
    std::vector<std::string> names;
    for (const Scalar scalar : allowed) names.emplace_back(name_of(scalar));
    const bool has_members = buffer_ && dtype()->kind == Type::Kind::structure;
    throw BindingError(text::cat(
        operation_, ": ", describe(), " must be one of ", text::join(names),
        has_members ? ". Pass one of its members, with Buffer.member." : ". Convert it first."));
}

TypePtr Operand::stored_element() const {
    return array_ ? array_->element : ops::stored_element(*buffer_);
}

Buffer Operand::empty_like() const { return Buffer::empty(shape(), stored_element(), device_); }

Buffer Operand::buffer() const {
    if (array_) return Buffer(*array_, device_);
    return is_bindable(*buffer_) ? *buffer_ : runtime::packed_copy(*buffer_);
}

Buffer Operand::strided_buffer() const {
    if (!array_) return *buffer_;
    const std::size_t ndim = shape().size();
    if (ndim < 2 || array_->contiguous() ||
        array_->strides[ndim - 2] != static_cast<std::int64_t>(dtype()->size)) {
        return Buffer(*array_, device_);
    }
    Array by_rows = *array_;
    std::swap(by_rows.shape[ndim - 2], by_rows.shape[ndim - 1]);
    std::swap(by_rows.strides[ndim - 2], by_rows.strides[ndim - 1]);
    const Buffer uploaded(by_rows, device_);
    return runtime::strided_view_of(uploaded,
                                    with_last_axes_swapped(runtime::description_of(uploaded).view));
}

std::optional<Buffer> buffer_in(const Value& value) {
    return value.get_if<Resource>() != nullptr ? buffer_under(value) : std::nullopt;
}

Device device_for(std::span<const Value> values, const std::optional<Device>& chosen) {
    if (chosen) return *chosen;
    for (const Value& value : values) {
        if (const std::optional<Buffer> buffer = buffer_in(value)) return buffer->device();
    }
    return {};
}

TypePtr stored_element(const Buffer& buffer) { return runtime::description_of(buffer).element; }

layout::Strided with_last_axes_swapped(layout::Strided view) {
    const std::size_t last = view.shape.size() - 1;
    std::swap(view.shape[last - 1], view.shape[last]);
    std::swap(view.strides[last - 1], view.strides[last]);
    return view;
}

Buffer scratch_words(std::uint64_t count, const Device& device) {
    return Buffer::empty({count}, type_of<std::uint32_t>(), device).as_bytes();
}

std::uint64_t max_words_per_binding(std::uint64_t tile, const DeviceInfo& device) {
    return device.limits.max_storage_binding / 4 / tile * tile;
}

}  // namespace pumice::ops
