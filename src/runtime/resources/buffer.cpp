// Makes Buffers, and views of them. buffer_transfer.cpp reads and writes their contents.

#include "pumice/buffer.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "pumice/error.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/buffer_contents.hpp"
#include "runtime/resources/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using runtime::BufferContents;
using runtime::BufferState;
using runtime::bytes_type;
using runtime::CudaTensor;
using runtime::inferred_type;
using runtime::state_of;
using runtime::unnamed_buffer;
using StatePtr = std::shared_ptr<BufferState>;

StatePtr allocate(const TypePtr& type, const std::string& name, Buffer::Origin origin,
                  const Device& device) {
    return std::make_shared<BufferState>(
        vulkan::Memory::make(device.context(), vulkan::MemoryKind::device, type->size),
        Layout(type, name), origin);
}

StatePtr zeroed(StatePtr state) {
    const vulkan::Recording::Pause outside_graph;
    vulkan::clear(state->region());
    return state;
}

/// Uploads a new Buffer's contents. Shaders read whole words, so the rest of the last word is
/// zeroed.
StatePtr filled(StatePtr state, const BufferContents& contents) {
    const vulkan::Recording::Pause outside_graph;
    vulkan::upload({state->memory.get(), 0, round_up(state->place.size(), 4)}, contents.producer());
    contents.keep_pointees_alive(*state->memory);
    return state;
}

StatePtr copy_of(const Buffer& source, const Device& device) {
    const BufferState& from = state_of(source);
    runtime::require_same_device(from, device, "data");
    from.require_contiguous("copy");
    StatePtr state = allocate(source.type(), from.place.path(), from.origin, device);
    const vulkan::Recording::Pause outside_graph;
    vulkan::clear_partial_word(*state->memory);
    vulkan::copy(from.region(), state->region());
    state->memory->retain_pointees_of(*from.memory);
    return state;
}

StatePtr from_value(const Value& data, const Device& device) {
    if (const CudaTensor* tensor = CudaTensor::in(data)) {
        StatePtr state = allocate(layout::buffer_type(tensor->array), unnamed_buffer,
                                  Buffer::Origin::array, device);
        const vulkan::Recording::Pause outside_graph;
        vulkan::clear_partial_word(*state->memory);
        tensor->copy_to(*state);
        return state;
    }
    if (const auto* resource = data.get_if<Resource>()) {
        if (const std::optional<Buffer> source = Buffer::from(*resource))
            return copy_of(*source, device);
        throw BindingError(
            text::cat("A Buffer cannot be made from ", resource->state()->noun(), "."));
    }
    using enum Buffer::Origin;
    const Buffer::Origin origin = data.get_if<Bytes>() != nullptr  ? bytes
                                  : data.get_if<List>() != nullptr ? list
                                                                   : array;
    StatePtr state = allocate(inferred_type(data), unnamed_buffer, origin, device);
    return filled(state, BufferContents(state->place, data, device));
}

}  // namespace

void runtime::BufferState::require_contiguous(std::string_view action) const {
    if (!place.type()->interleaved) return;
    throw BindingError(
        text::cat("Cannot ", action, " '", place.path(),
                  "': other data lies between its elements. Use a part with no step."));
}

Buffer::Buffer(const Value& data, const Device& device) : Resource(from_value(data, device)) {}

Buffer Buffer::bytes(std::uint64_t size, const Device& device) {
    return Buffer(zeroed(allocate(bytes_type(size), unnamed_buffer, Origin::bytes, device)));
}

Buffer Buffer::zeros(const Shape& shape, const TypePtr& element, const Device& device) {
    return Buffer(zeroed(
        allocate(layout::buffer_type(shape, element), unnamed_buffer, Origin::array, device)));
}

Buffer Buffer::empty(const Shape& shape, const TypePtr& element, const Device& device) {
    return Buffer(
        allocate(layout::buffer_type(shape, element), unnamed_buffer, Origin::array, device));
}

Buffer Buffer::with_layout(const Layout& block, const std::optional<Value>& value,
                           std::optional<std::uint64_t> count, const Device& device) {
    const std::optional<Layout> open_ended = layout::runtime_array(block);
    if (count && !open_ended) {
        throw BindingError(text::cat("'", block.path(), "' has no run-time array for a count of ",
                                     *count, " to size. Leave the count out."));
    }
    if (open_ended && !count && !value) {
        throw BindingError(
            text::cat("'", open_ended->path(),
                      "' is a run-time array. Give its length as a count, or a value."));
    }
    TypePtr type = count ? layout::with_length(block.type(), *count) : block.type();
    if (!value) return Buffer(zeroed(allocate(type, block.path(), Origin::array, device)));
    const BufferContents contents(Layout(type, block.path()), *value, device);
    if (const auto length = contents.packing.count()) type = layout::with_length(type, *length);
    return Buffer(filled(allocate(type, block.path(), Origin::array, device), contents));
}

std::optional<Buffer> Buffer::from(const Resource& resource) {
    if (dynamic_cast<const BufferState*>(resource.state().get()) == nullptr) return {};
    return Buffer(resource.state());
}

Device Buffer::device() const { return Device(state()->context()); }
Buffer::Origin Buffer::origin() const { return state_of(*this).origin; }
std::uint64_t Buffer::size() const { return state_of(*this).place.size(); }
const Shape& Buffer::shape() const { return state_of(*this).form.shape; }
const TypePtr& Buffer::dtype() const { return state_of(*this).form.element; }
const TypePtr& Buffer::type() const { return state_of(*this).place.type(); }

std::uint64_t Buffer::offset() const { return state_of(*this).place.offset(); }

bool Buffer::overlaps(const Buffer& other) const {
    return state_of(*this).memory == state_of(other).memory &&
           std::max(offset(), other.offset()) <
               std::min(offset() + size(), other.offset() + other.size());
}

std::uint64_t Buffer::address() const {
    const BufferState& self = state_of(*this);
    return self.memory->address() + self.place.offset();
}

Buffer Buffer::part(const Layout& place, Origin origin) const {
    return Buffer(std::make_shared<BufferState>(state_of(*this).memory, place, origin));
}

Buffer Buffer::at(std::uint64_t index) const {
    return part(state_of(*this).place[index], origin());
}

Buffer Buffer::slice(std::uint64_t first, std::uint64_t count, std::uint64_t step) const {
    return part(state_of(*this).place.slice(first, count, step), origin());
}

Buffer Buffer::member(std::string_view path) const {
    return part(state_of(*this).place[path], origin());
}

Buffer Buffer::view(const Shape& shape, const TypePtr& element) const {
    const BufferState& self = state_of(*this);
    self.require_contiguous("take a view of");
    const TypePtr seen = layout::buffer_type(shape, element);
    if (seen->size > size()) {
        throw BindingError(text::cat("A view as ", seen->name, " takes ",
                                     text::byte_count(seen->size), ", but '", self.place.path(),
                                     "' has ", text::byte_count(size()), "."));
    }
    return part(Layout(seen, self.place.path(), self.place.offset()), Origin::array);
}

Buffer Buffer::as_bytes() const {
    const BufferState& self = state_of(*this);
    self.require_contiguous("take the bytes of");
    return part(Layout(bytes_type(size()), self.place.path(), self.place.offset()), Origin::bytes);
}

}  // namespace pumice
