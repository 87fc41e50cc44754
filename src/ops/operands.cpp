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
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

/// Whether the value is another library's tensor on a GPU.
bool is_tensor(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr && !Buffer::from(*resource) && !Texture::from(*resource) &&
           !Sampler::from(*resource);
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
    std::vector<std::string> names;
    for (const Scalar scalar : allowed) {
        if (dtype()->kind == Type::Kind::scalar && dtype()->scalar == scalar) return scalar;
        names.emplace_back(name_of(scalar));
    }
    const bool has_members = buffer_ && dtype()->kind == Type::Kind::structure;
    throw BindingError(text::cat(
        operation_, ": ", describe(), " must be one of ", text::join(names),
        has_members ? ". Pass one of its members, with Buffer.member." : ". Convert it first."));
}

void Operand::require_one_binding() const {
    const std::uint64_t bytes = checked_multiply(count(), stored_element()->size);
    if (bytes <= device_.info().limits.max_storage_binding) return;
    ops::require_one_binding(text::cat(operation_, ": ", describe()), bytes, device_);
}

bool Operand::untranspose() {
    if (shape().size() < 2) return false;
    const std::size_t last = shape().size() - 1;
    if (buffer_) {
        const runtime::BufferState& state = runtime::description_of(*buffer_);
        layout::Strided swapped = state.view;
        std::swap(swapped.shape[last - 1], swapped.shape[last]);
        std::swap(swapped.strides[last - 1], swapped.strides[last]);
        if (state.is_packed() || !layout::is_packed(swapped, state.element->size)) return false;
        buffer_ = runtime::strided_view_of(*buffer_, std::move(swapped));
        return true;
    }
    if (array_->contiguous()) return false;
    if (array_->strides[last - 1] != static_cast<std::int64_t>(dtype()->size)) return false;
    std::swap(array_->shape[last - 1], array_->shape[last]);
    std::swap(array_->strides[last - 1], array_->strides[last]);
    return true;
}

TypePtr Operand::stored_element() const {
    return array_ ? array_->element : ops::stored_element(*buffer_);
}

Buffer Operand::empty_like() const { return Buffer::empty(shape(), stored_element(), device_); }

Buffer Operand::buffer() const {
    if (array_) return Buffer(*array_, device_);
    return is_bindable(*buffer_) ? *buffer_ : runtime::packed_copy(*buffer_);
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

bool is_bindable(const Buffer& buffer) {
    // The kernels read whole words, and up to four at a time.
    const std::uint32_t alignment = std::max(buffer.device().info().limits.storage_alignment, 16U);
    const runtime::BufferState& state = runtime::description_of(buffer);
    return state.is_dense() && state.is_packed() && buffer.offset() % alignment == 0 &&
           state.size() == buffer.count() * state.element->size && state.size() % 4 == 0;
}

void require_one_binding(std::string_view what, std::uint64_t bytes, const Device& device) {
    const std::uint64_t limit = device.info().limits.max_storage_binding;
    if (bytes <= limit) return;
    throw LimitError(
        text::cat(what, " is ", text::byte_count(bytes), ", but ", device.name(), " binds at most ",
                  text::byte_count(limit),
                  " (maxStorageBufferRange). Work in parts, or choose another device."));
}

Buffer scratch_words(std::uint64_t count, const Device& device) {
    return Buffer::empty({count}, type_of<std::uint32_t>(), device).as_bytes();
}

std::uint64_t max_words_per_binding(std::uint64_t tile, const DeviceInfo& device) {
    return device.limits.max_storage_binding / 4 / tile * tile;
}

}  // namespace pumice::ops
