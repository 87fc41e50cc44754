#include "pumice/buffer.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "pumice/error.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/buffer_state.hpp"
#include "runtime/resources/future_state.hpp"
#include "runtime/resources/readback.hpp"
#include "support/checked.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using runtime::BufferState;
using runtime::CudaTensor;
using runtime::state_of;
using runtime::unnamed_buffer;
using StatePtr = std::shared_ptr<BufferState>;

TypePtr bytes_type(std::uint64_t size) { return array_type(scalar_type(Scalar::u8), size, 1); }

TypePtr own_type(const Value& value) {
    const auto* raw = value.get_if<Bytes>();
    return raw != nullptr ? bytes_type(raw->data.count()) : layout::buffer_type(value);
}

bool is_untyped(const BufferState& state) {
    return state.origin == Buffer::Origin::bytes && !state.place.type()->interleaved;
}

/// Whether the array is a view of the Buffer's own memory, which DLPack has shared with the host.
bool lies_in(const Array& array, const BufferState& state) {
    const std::byte* start = state.memory->mapped();
    return start != nullptr && array.data >= start && array.data < start + state.memory->size();
}

/// Whether any part of the value is.
bool lies_in(const Value& value, const BufferState& state) {
    if (const auto* array = value.get_if<Array>()) return lies_in(*array, state);
    if (const auto* raw = value.get_if<Bytes>()) return lies_in(raw->data, state);
    if (const auto* list = value.get_if<List>())
        return std::ranges::any_of(*list, [&](const Value& it) { return lies_in(it, state); });
    const auto* record = value.get_if<Record>();
    return record != nullptr &&
           std::ranges::any_of(*record, [&](const auto& it) { return lies_in(it.second, state); });
}

/// Gives bytes that must outlive it.
vulkan::Producer from_bytes(std::span<const std::byte> bytes) {
    return [bytes](std::uint64_t at, std::span<std::byte> out) {
        std::ranges::copy(bytes.subspan(at, out.size()), out.begin());
    };
}

/// A value that is ready to be written, and the memory that its pointers lead to.
struct Contents {
    Contents(const Layout& place, const Value& value, const Device& device)
        : packing(place.type(), value, place.path(),
                  runtime::addresses(device, [this](auto path, const auto& memory) {
                      pointees.emplace_back(path, memory);
                  })) {}

    vulkan::Producer producer() const {
        return [this](std::uint64_t at, std::span<std::byte> out) { packing.write(at, out); };
    }

    void hand_pointees_to(vulkan::Memory& memory) const {
        for (const auto& [path, pointee] : pointees) memory.hold(path, pointee);
    }

    std::vector<std::pair<std::string, vulkan::MemoryPtr>> pointees;
    layout::Packing packing;
};

StatePtr allocate(const TypePtr& type, const std::string& name, Buffer::Origin origin,
                  const Device& device) {
    return std::make_shared<BufferState>(
        vulkan::Memory::make(device.context(), vulkan::MemoryKind::device, type->size),
        Layout(type, name), origin);
}

StatePtr zeroed(StatePtr state) {
    const vulkan::Recording::Pause now;
    vulkan::clear(state->region());
    return state;
}

/// A shader sees bytes as whole words, so the last word's spare bytes are zeroed too.
StatePtr filled(StatePtr state, const Contents& contents) {
    const vulkan::Recording::Pause now;
    vulkan::upload({state->memory.get(), 0, round_up(state->place.size(), 4)}, contents.producer());
    contents.hand_pointees_to(*state->memory);
    return state;
}

StatePtr copy_of(const Buffer& source, const Device& device) {
    const BufferState& from = state_of(source);
    runtime::require_same_device(from, device, "data");
    from.require_contiguous("copy");
    StatePtr state = allocate(source.type(), from.place.path(), from.origin, device);
    const vulkan::Recording::Pause now;
    vulkan::clear_partial_word(*state->memory);
    vulkan::copy(from.region(), state->region());
    state->memory->hold_pointees_of(*from.memory);
    return state;
}

StatePtr from_value(const Value& data, const Device& device) {
    if (const CudaTensor* tensor = CudaTensor::in(data)) {
        StatePtr state = allocate(layout::buffer_type(tensor->array), unnamed_buffer,
                                  Buffer::Origin::array, device);
        const vulkan::Recording::Pause now;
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
    StatePtr state = allocate(own_type(data), unnamed_buffer, origin, device);
    return filled(state, Contents(state->place, data, device));
}

/// An array of this shape that holds one number, converted to `element`.
Array repeated(const Value& number, const layout::HostForm& form, std::string_view path) {
    Array array = Array::empty(form.element, {});
    layout::Packing(form.element, number, path).write(0, {array.data, form.element->size});
    array.shape = form.shape;
    array.strides.assign(form.shape.size(), 0);
    return array;
}

/// Writes the first `size` bytes of the Buffer, but none that belong to its neighbours.
void store(const BufferState& state, std::uint64_t size, const vulkan::Producer& produce) {
    const Layout& place = state.place;
    if (!place.type()->interleaved) {
        vulkan::upload({state.memory.get(), place.offset(), size}, produce);
        return;
    }
    std::vector<vulkan::Move> moves;
    std::vector<std::byte> packed;
    for (const layout::ByteRun& run : layout::data_runs(*place.type())) {
        if (run.size == 0) continue;
        moves.push_back({packed.size(), place.offset() + run.offset, run.size});
        packed.resize(packed.size() + run.size);
        produce(run.offset, std::span(packed).last(run.size));
    }
    const auto between =
        vulkan::Memory::make(state.context(), vulkan::MemoryKind::device, packed.size());
    vulkan::upload({between.get(), 0, packed.size()}, from_bytes(packed));
    vulkan::copy(*between, *state.memory, moves);
}

/// Reads the Buffer's bytes. What lies between its parts comes too, unless there is so much of it
/// that a copy command for each part is quicker.
void load(const BufferState& state, const vulkan::Consumer& consume) {
    constexpr std::uint64_t sparse = 256;
    const Layout& place = state.place;
    const std::uint64_t own = product(state.form.shape) * state.form.element->size;
    if (!place.type()->interleaved || own == 0 || vulkan::Recording::active() != nullptr ||
        place.size() / sparse < own) {
        return runtime::read_back(state.region(), consume);
    }
    std::vector<vulkan::Move> moves;
    std::uint64_t size = 0;
    for (const layout::ByteRun& run : layout::data_runs(*place.type())) {
        moves.push_back({place.offset() + run.offset, size, run.size});
        size += run.size;
    }
    const auto between = vulkan::Memory::make(state.context(), vulkan::MemoryKind::device, size);
    vulkan::copy(*state.memory, *between, moves);
    std::vector<std::byte> packed(size);
    runtime::read_back({between.get(), 0, size},
                       [&](std::uint64_t at, std::span<const std::byte> in) {
                           std::memcpy(packed.data() + at, in.data(), in.size());
                       });
    for (const vulkan::Move& move : moves) {
        consume(move.from - place.offset(), std::span(packed).subspan(move.to, move.size));
    }
}

vulkan::Consumer into(const layout::Unpacking& unpacking) {
    return
        [&unpacking](std::uint64_t at, std::span<const std::byte> in) { unpacking.read(at, in); };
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
    const Contents contents(Layout(type, block.path()), *value, device);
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

void Buffer::write(const Value& value) const {
    const BufferState& self = state_of(*this);
    if (const CudaTensor* tensor = CudaTensor::in(value)) return tensor->copy_to(self);
    const auto* resource = value.get_if<Resource>();
    if (resource != nullptr && type()->scalar != Scalar::pointer) {
        if (const std::optional<Buffer> source = from(*resource)) return copy_from(*source);
    }
    const auto* raw = value.get_if<Bytes>();
    if (raw != nullptr && origin() == Origin::bytes && type()->interleaved) return write(raw->data);
    // Bytes, and an array for a Buffer that has no type, keep their own layout.
    Layout place = self.place;
    if (raw != nullptr || (value.get_if<Array>() != nullptr && is_untyped(self))) {
        self.require_contiguous("write bytes to");
        place = Layout(own_type(value), place.path());
        if (place.size() > size()) {
            throw BindingError(text::cat("Cannot write ", text::byte_count(place.size()), " to '",
                                         place.path(), "', which has ", text::byte_count(size()),
                                         "."));
        }
    }
    const bool number = std::visit(
        [](const auto& held) { return std::is_arithmetic_v<std::decay_t<decltype(held)>>; },
        value.variant());
    const bool fills = number && !shape().empty() && dtype()->kind == Type::Kind::scalar;
    const Contents contents(place, fills ? repeated(value, self.form, place.path()) : value,
                            device());
    const std::uint64_t stored = std::min(contents.packing.size(), size());
    if (self.memory->mapped() != nullptr && lies_in(value, self)) {
        std::vector<std::byte> packed(stored);
        contents.packing.write(0, packed);
        store(self, stored, from_bytes(packed));
    } else {
        store(self, stored, contents.producer());
    }
    contents.hand_pointees_to(*self.memory);
}

void Buffer::copy_from(const Buffer& source) const {
    const BufferState& self = state_of(*this);
    const BufferState& other = state_of(source);
    runtime::require_same_device(other, device(), "source");
    self.require_contiguous("copy to");
    other.require_contiguous("copy from");
    if (source.size() != size()) {
        throw BindingError(text::cat(
            "Cannot copy ", source.type()->name, " (", text::byte_count(source.size()), ") to ",
            type()->name, " (", text::byte_count(size()), "). Copy between slices of one size."));
    }
    if (origin() != Origin::bytes && source.origin() != Origin::bytes &&
        !same_type(*type(), *source.type())) {
        layout::check_same_layout(type(), source.type(), self.place.path());
    }
    vulkan::copy(other.region(), self.region());
    self.memory->hold_pointees_of(*other.memory);
}

void Buffer::clear() const {
    const BufferState& self = state_of(*this);
    if (!type()->interleaved) return vulkan::clear(self.region());
    store(self, size(), [](std::uint64_t, std::span<std::byte> out) {
        std::fill(out.begin(), out.end(), std::byte{});
    });
}

Array Buffer::read() const {
    Array result = Array::empty(dtype(), shape());
    read_into(result);
    return result;
}

void Buffer::read_into(const Array& destination) const {
    const BufferState& self = state_of(*this);
    if (lies_in(destination, self)) {
        const Array copy = Array::empty(destination.element, destination.shape);
        read_into(copy);
        return copy.copy_to(destination);
    }
    // With no type of its own, it takes that of the destination.
    const bool raw = is_untyped(self) && destination.element->size > 1;
    const TypePtr seen = raw ? layout::buffer_type(destination.shape, destination.element) : type();
    if (raw && seen->size != size()) {
        throw BindingError(text::cat("Cannot read ", text::byte_count(size()), " into ",
                                     layout::describe(destination), ", which has ",
                                     text::byte_count(seen->size), "."));
    }
    const layout::Unpacking unpacking(seen, destination, self.place.path());
    load(self, into(unpacking));
}

Future Buffer::read_async() const {
    const BufferState& self = state_of(*this);
    return Future(std::make_shared<runtime::FutureState>(
        vulkan::snapshot(self.region()),
        [place = self.place, form = self.form](const vulkan::Snapshot& snapshot) {
            Array result = Array::empty(form.element, form.shape);
            const layout::Unpacking unpacking(place.type(), result, place.path());
            snapshot.read(into(unpacking));
            return result;
        }));
}

}  // namespace pumice
