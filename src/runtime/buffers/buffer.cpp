// Makes Buffers, and views of them. buffer_transfer.cpp reads and writes their contents.

#include "pumice/buffer.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "layout/types/padding.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_contents.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/buffers/small_transfers.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/texture_buffers.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using runtime::BufferContents;
using runtime::BufferState;
using runtime::bytes_type;
using runtime::CudaTensor;
using runtime::description_of;
using runtime::inferred_type;
using runtime::state_of;
using runtime::unnamed_buffer;
using StatePtr = std::shared_ptr<BufferState>;

/// Returns whether a shader could keep a device address in `type`: as a pointer, a 64-bit integer
/// or a pair of 32-bit integers.
bool has_room_for_address(const Type& type) {
    if (type.kind == Type::Kind::scalar) {
        return type.scalar == Scalar::pointer || type.scalar == Scalar::u64 ||
               type.scalar == Scalar::i64;
    }
    if (type.kind == Type::Kind::structure) {
        return std::ranges::any_of(
            type.members, [](const Member& member) { return has_room_for_address(*member.type); });
    }
    const Type& element = *type.element;
    const bool is_word = element.kind == Type::Kind::scalar &&
                         (element.scalar == Scalar::u32 || element.scalar == Scalar::i32);
    return (type.count == 2 && is_word) || has_room_for_address(element);
}

StatePtr allocate(const TypePtr& type, const std::string& name, Buffer::Origin origin,
                  const Device& device) {
    using vulkan::HoldsPointers;
    const bool holds = origin == Buffer::Origin::bytes || has_room_for_address(*type);
    auto memory = vulkan::Memory::make(device.context(), vulkan::MemoryKind::device, type->size,
                                       holds ? HoldsPointers::yes : HoldsPointers::no);
    vulkan::Recording::note_new_resource(*memory);
    return std::make_shared<BufferState>(std::move(memory), Layout(type, name), origin);
}

StatePtr zeroed(StatePtr state) {
    const auto clear = [all = state->region()] { vulkan::clear(all); };
    vulkan::Recording::note_new_resource(*state->memory, clear);
    const vulkan::Recording::Pause outside_graph;
    clear();
    return state;
}

/// Has a graph that writes a new Buffer restore its present contents at the start of each replay.
void reset_in_replays(const BufferState& state) {
    vulkan::Recording::note_new_resource(*state.memory, [all = state.region()] {
        const auto saved =
            vulkan::Memory::make(all.memory->context(), vulkan::MemoryKind::device, all.size);
        {
            const vulkan::Recording::Pause outside_graph;
            vulkan::copy(all, {saved.get(), 0, all.size});
        }
        vulkan::copy({saved.get(), 0, all.size}, all);
    });
}

/// Uploads a new Buffer's contents. Shaders read whole words, so the rest of the last word is
/// zeroed.
StatePtr filled(StatePtr state, const BufferContents& contents) {
    if (vulkan::Recording::active() != nullptr) reset_in_replays(*state);
    const vulkan::Recording::Pause outside_graph;
    runtime::write_region({state->memory.get(), 0, round_up(state->place().size(), 4)},
                          contents.producer());
    return state;
}

StatePtr copy_of(const Buffer& source, const Device& device) {
    const BufferState& from = state_of(source);
    runtime::require_same_device(from, device, "data");
    if (!from.is_dense()) {
        return std::static_pointer_cast<BufferState>(runtime::packed_copy(source).state());
    }
    StatePtr state = allocate(source.type(), from.place().path(), from.origin, device);
    vulkan::clear_partial_word(*state->memory);
    runtime::copy_bytes(from.region(), state->region());
    return state;
}

/// Returns the layout in which `shape` only regroups the elements along the first dimension of
/// `buffer`, so that they keep their padding. Returns null if it does more than that.
TypePtr regrouped(const Buffer& buffer, const Shape& shape, const TypePtr& element) {
    const Shape& own = buffer.shape();
    const Type* outer = buffer.type().get();
    while (outer->members.size() == 1 && outer->members[0].offset == 0)
        outer = outer->members[0].type.get();
    if (own.empty() || outer->kind != Type::Kind::array || shape.size() + 1 < own.size() ||
        !same_type(*element, *buffer.dtype())) {
        return nullptr;
    }
    const auto inner = shape.end() - static_cast<std::ptrdiff_t>(own.size() - 1);
    const Shape leading(shape.begin(), inner);
    if (!std::equal(inner, shape.end(), own.begin() + 1) || product(leading) > outer->count)
        return nullptr;
    TypePtr type = outer->element;
    std::uint64_t stride = outer->stride;
    for (auto count = leading.rbegin(); count != leading.rend(); stride *= *count++)
        type = array_type(type, *count, stride);
    return layout::trim_padding(type, buffer.size());
}

/// Finds a member in a packed array of the view's elements, and moves it to where the view has it.
Buffer strided_member(const BufferState& state, std::string_view path) {
    const layout::Strided& view = state.view;
    const Layout found =
        Layout(layout::packed_type(view.shape, state.element), unnamed_buffer)[path];
    layout::Dimensions member = layout::dimensions_of(found.type());
    // Each index in the path removes the outermost axis that is left.
    const std::ptrdiff_t removed =
        std::min(std::ranges::count(path, '['), std::ssize(view.strides));
    std::copy(view.strides.begin() + removed, view.strides.end(), member.strides.begin());

    std::int64_t offset = view.offset;
    if (const std::uint64_t size = state.element->size; size > 0 && product(view.shape) > 0) {
        offset += static_cast<std::int64_t>(found.offset() % size);
        std::uint64_t position = found.offset() / size;
        for (std::size_t axis = view.shape.size(); axis-- > 0;) {
            offset += static_cast<std::int64_t>(position % view.shape[axis]) * view.strides[axis];
            position /= view.shape[axis];
        }
    }
    return Buffer(std::make_shared<BufferState>(
        state.memory, std::move(member.element),
        layout::Strided{std::move(member.shape), std::move(member.strides), offset}, state.origin));
}

StatePtr from_value(const Value& data, const Device& device) {
    if (const CudaTensor* tensor = CudaTensor::in(data)) {
        StatePtr state = allocate(layout::buffer_type(tensor->array), unnamed_buffer,
                                  Buffer::Origin::array, device);
        reset_in_replays(*state);
        const vulkan::Recording::Pause outside_graph;
        vulkan::clear_partial_word(*state->memory);
        tensor->copy_to(*state);
        return state;
    }
    if (const auto* resource = data.get_if<Resource>()) {
        if (const std::optional<Buffer> source = Buffer::from(*resource))
            return copy_of(*source, device);
        if (const std::optional<Texture> source = Texture::from(*resource))
            return std::static_pointer_cast<BufferState>(
                runtime::buffer_from(*source, device).state());
        throw BindingError(
            text::cat("A Buffer cannot be made from ", resource->state()->noun(), "."));
    }
    if (data.get_if<List>() != nullptr && runtime::has_buffers(data))
        return from_value(runtime::with_buffers_read(data), device);
    using enum Buffer::Origin;
    const Buffer::Origin origin = data.get_if<Bytes>() != nullptr  ? bytes
                                  : data.get_if<List>() != nullptr ? list
                                                                   : array;
    StatePtr state = allocate(inferred_type(data), unnamed_buffer, origin, device);
    return filled(state, BufferContents(state->place(), data, device));
}

}  // namespace

Buffer::Buffer(const Value& data, const Device& device) : Resource(from_value(data, device)) {}

Buffer Buffer::bytes(std::uint64_t size, const Device& device) {
    return Buffer(zeroed(allocate(bytes_type(size), unnamed_buffer, Origin::bytes, device)));
}

Buffer Buffer::zeros(const Shape& shape, const TypePtr& element, const Device& device) {
    return Buffer(zeroed(
        allocate(layout::buffer_type(shape, element), unnamed_buffer, Origin::array, device)));
}

Buffer Buffer::empty(const Shape& shape, const TypePtr& element, const Device& device) {
    StatePtr state =
        allocate(layout::buffer_type(shape, element), unnamed_buffer, Origin::array, device);
    state->memory->set_contents(vulkan::Contents::undefined);
    return Buffer(std::move(state));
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
Buffer::Origin Buffer::origin() const { return description_of(*this).origin; }
std::uint64_t Buffer::size() const { return description_of(*this).size(); }
const Shape& Buffer::shape() const { return description_of(*this).view.shape; }
const TypePtr& Buffer::dtype() const { return description_of(*this).dtype; }
const Strides& Buffer::strides() const { return description_of(*this).view.strides; }
std::uint64_t Buffer::count() const { return product(shape()); }
bool Buffer::is_scalar() const { return description_of(*this).is_scalar; }
const TypePtr& Buffer::type() const { return description_of(*this).place().type(); }

std::uint64_t Buffer::offset() const {
    return static_cast<std::uint64_t>(description_of(*this).view.offset);
}

bool Buffer::overlaps(const Buffer& other) const {
    const BufferState &a = description_of(*this), &b = description_of(other);
    return a.memory == b.memory &&
           layout::may_overlap(a.view, a.element->extent, b.view, b.element->extent);
}

std::uint64_t Buffer::address() const {
    const BufferState& self = state_of(*this);
    self.require_contiguous("take the address of");
    return self.memory->address() + offset();
}

Buffer Buffer::part(const Layout& place, Origin origin) const {
    return Buffer(std::make_shared<BufferState>(description_of(*this).memory, place, origin));
}

Buffer Buffer::at(std::uint64_t index) const {
    const BufferState& self = description_of(*this);
    // The Layout also reports a bad index.
    if (self.has_own_layout() || shape().empty() || index >= shape()[0])
        return part(self.place()[index], origin());
    return runtime::strided_view_of(
        *this, {{shape().begin() + 1, shape().end()},
                {strides().begin() + 1, strides().end()},
                self.view.offset + (static_cast<std::int64_t>(index) * strides()[0])});
}

Buffer Buffer::slice(std::uint64_t first, std::uint64_t count, std::uint64_t step) const {
    const BufferState& self = description_of(*this);
    const Layout sliced = self.place().slice(first, count, step);
    if (self.has_own_layout() || shape().empty()) return part(sliced, origin());
    layout::Strided view = self.view;
    view.shape[0] = count;
    if (count > 0) view.offset += static_cast<std::int64_t>(first) * view.strides[0];
    if (count > 1) view.strides[0] *= static_cast<std::int64_t>(step);
    return runtime::strided_view_of(*this, std::move(view));
}

Buffer Buffer::member(std::string_view path) const {
    const BufferState& self = description_of(*this);
    if (self.has_own_layout() || self.is_packed()) return part(self.place()[path], origin());
    return strided_member(self, path);
}

Buffer Buffer::view(const Shape& shape, const TypePtr& element) const {
    const BufferState& self = description_of(*this);
    self.require_contiguous("take a view of");
    TypePtr seen = layout::buffer_type(shape, element);
    if (seen->size > size()) {
        throw BindingError(text::cat("A view as ", seen->name, " takes ",
                                     text::byte_count(seen->size), ", but '", self.place().path(),
                                     "' has ", text::byte_count(size()), "."));
    }
    if (layout::exposes_padding(*type(), *seen)) {
        TypePtr padded = regrouped(*this, shape, element);
        if (!padded) self.throw_exposed_padding(text::cat("A view as ", seen->name));
        seen = std::move(padded);
    }
    if (has_room_for_address(*seen)) self.memory->mark_as_holding_pointers();
    return part(Layout(seen, self.place().path(), self.place().offset()), Origin::array);
}

Buffer Buffer::as_bytes() const {
    const BufferState& self = description_of(*this);
    self.require_contiguous("take the bytes of");
    // The bytes bind to any block, and so to one with pointers. A Buffer of floats is taken to hold
    // none, which spares collections from reading most large arrays.
    const Type& element = *dtype();
    const bool floats =
        element.kind == Type::Kind::scalar && is_float(real_type_of(element.scalar));
    if (!floats) self.memory->mark_as_holding_pointers();
    return part(Layout(bytes_type(size()), self.place().path(), self.place().offset()),
                Origin::bytes);
}

}  // namespace pumice
