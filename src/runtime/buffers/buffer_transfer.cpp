// Moves data into, out of and between Buffers.

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <variant>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_contents.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/readback.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/future_state.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/pointee_collector.hpp"
#include "vulkan/stream/command_scopes.hpp"

namespace pumice {
namespace {

using runtime::BufferContents;
using runtime::BufferState;
using runtime::CudaTensor;
using runtime::inferred_type;
using runtime::state_of;

bool is_untyped(const BufferState& state) {
    return state.origin == Buffer::Origin::bytes && !state.place().type()->interleaved;
}

/// Returns whether the array views the Buffer's mapped memory, as one from DLPack may.
bool aliases(const Array& array, const BufferState& state) {
    const std::byte* start = state.memory->mapped();
    return start != nullptr && array.data >= start && array.data < start + state.memory->size();
}

/// Returns whether any array inside `value` views the Buffer's mapped memory.
bool aliases(const Value& value, const BufferState& state) {
    if (const auto* array = value.get_if<Array>()) return aliases(*array, state);
    if (const auto* raw = value.get_if<Bytes>()) return aliases(raw->data, state);
    if (const auto* list = value.get_if<List>())
        return std::ranges::any_of(*list, [&](const Value& it) { return aliases(it, state); });
    const auto* record = value.get_if<Record>();
    return record != nullptr &&
           std::ranges::any_of(*record, [&](const auto& it) { return aliases(it.second, state); });
}

/// Returns a Producer that copies from `bytes`, which must outlive it.
vulkan::Producer producer_for(std::span<const std::byte> bytes) {
    return [bytes](std::uint64_t at, std::span<std::byte> out) {
        std::ranges::copy(bytes.subspan(at, out.size()), out.begin());
    };
}

/// Returns an array of the shape and element type in `form`, whose elements all equal `number`.
Array broadcast(const Value& number, const layout::HostArrayType& form, std::string_view path) {
    Array array = Array::empty(form.element, {});
    layout::Packing(form.element, number, path).write(0, {array.data, form.element->size});
    array.shape = form.shape;
    array.strides.assign(form.shape.size(), 0);
    return array;
}

/// Uploads the Buffer's first `size` bytes. A strided view is uploaded compactly and then
/// scattered, which leaves the data among its elements alone.
void upload_elements(const BufferState& state, std::uint64_t size,
                     const vulkan::Producer& produce) {
    const Layout& place = state.place();
    if (!place.type()->interleaved) {
        vulkan::upload({state.memory.get(), place.offset(), size}, produce);
        return;
    }
    std::vector<vulkan::CopyRange> moves;
    std::vector<std::byte> packed;
    for (const layout::ByteRun& run : layout::data_runs(*place.type())) {
        if (run.size == 0) continue;
        moves.push_back({packed.size(), place.offset() + run.offset, run.size});
        packed.resize(packed.size() + run.size);
        produce(run.offset, std::span(packed).last(run.size));
    }
    const auto compact =
        vulkan::Memory::make(state.context(), vulkan::MemoryKind::device, packed.size());
    vulkan::upload({compact.get(), 0, packed.size()}, producer_for(packed));
    vulkan::copy(*compact, *state.memory, moves);
}

/// Downloads the Buffer's bytes. A strided view is downloaded with its gaps, unless it is so
/// sparse that gathering its elements on the device is quicker.
void download_elements(const BufferState& state, const vulkan::Consumer& consume) {
    constexpr std::uint64_t sparse_ratio = 256;
    const Layout& place = state.place();
    const std::uint64_t element_bytes = product(state.view.shape) * state.dtype->size;
    if (!place.type()->interleaved || element_bytes == 0 ||
        vulkan::Recording::active() != nullptr || place.size() / sparse_ratio < element_bytes) {
        return runtime::read_back(state.region(), consume);
    }
    std::vector<vulkan::CopyRange> moves;
    std::uint64_t size = 0;
    for (const layout::ByteRun& run : layout::data_runs(*place.type())) {
        moves.push_back({place.offset() + run.offset, size, run.size});
        size += run.size;
    }
    const auto compact = vulkan::Memory::make(state.context(), vulkan::MemoryKind::device, size);
    vulkan::copy(*state.memory, *compact, moves);
    std::vector<std::byte> packed(size);
    runtime::read_back({compact.get(), 0, size},
                       [&](std::uint64_t at, std::span<const std::byte> in) {
                           std::memcpy(packed.data() + at, in.data(), in.size());
                       });
    for (const vulkan::CopyRange& move : moves) {
        consume(move.from - place.offset(), std::span(packed).subspan(move.to, move.size));
    }
}

vulkan::Consumer consumer_for(const layout::Unpacking& unpacking) {
    return
        [&unpacking](std::uint64_t at, std::span<const std::byte> in) { unpacking.read(at, in); };
}

/// Makes a new array, and every view of it, keep alive the Buffers whose addresses it holds.
void hold_pointees(Array& array, vulkan::Context& context) {
    std::shared_ptr<void> held =
        context.stream().collector().hold({array.data, array.count() * array.element->size});
    if (held)
        array.owner = std::make_shared<std::array<std::shared_ptr<void>, 2>>(
            std::array{std::move(array.owner), std::move(held)});
}

}  // namespace

void Buffer::write(const Value& value) const {
    const BufferState& self = state_of(*this);
    if (const CudaTensor* tensor = CudaTensor::in(value)) {
        tensor->copy_to(self);
        self.memory->note_write();
        if (self.region().is_whole() && !type()->interleaved)
            self.memory->set_contents(vulkan::Contents::defined);
        return;
    }
    const auto* resource = value.get_if<Resource>();
    if (resource != nullptr && type()->scalar != Scalar::pointer) {
        if (const std::optional<Buffer> source = from(*resource)) return copy_from(*source);
    }
    const auto* raw = value.get_if<Bytes>();
    if (raw != nullptr && origin() == Origin::bytes && type()->interleaved) return write(raw->data);
    // Bytes are written without conversion, and so is an array if the Buffer is untyped.
    Layout place = self.place();
    if (raw != nullptr || (value.get_if<Array>() != nullptr && is_untyped(self))) {
        self.require_contiguous("write bytes to");
        place = Layout(inferred_type(value), place.path());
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
    const BufferContents contents(
        place,
        fills ? broadcast(value, layout::HostArrayType{self.dtype, self.view.shape}, place.path())
              : value,
        device());
    const std::uint64_t stored = std::min(contents.packing.size(), size());
    if (self.memory->mapped() != nullptr && aliases(value, self)) {
        // Pack the whole value first, or the upload would overwrite data that it has yet to read.
        std::vector<std::byte> packed(stored);
        contents.packing.write(0, packed);
        upload_elements(self, stored, producer_for(packed));
    } else {
        upload_elements(self, stored, contents.producer());
    }
}

void Buffer::update(const std::function<void(const Array&)>& change) const {
    vulkan::Recording::forbid("write from the host");
    state_of(*this).memory->before_write();
    const vulkan::ExclusiveAccess exclusive(state()->context()->stream());
    const Array contents = read();
    change(contents);
    write(contents);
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
        layout::check_same_layout(type(), source.type(), self.place().path());
    }
    vulkan::copy(other.region(), self.region());
}

void Buffer::clear() const {
    const BufferState& self = state_of(*this);
    if (!type()->interleaved) return vulkan::clear(self.region());
    std::vector<vulkan::CopyRange> moves;
    std::uint64_t longest = 0;
    for (const layout::ByteRun& run : layout::data_runs(*type())) {
        if (run.size > 0) moves.push_back({0, offset() + run.offset, run.size});
        longest = std::max(longest, run.size);
    }
    const auto zeros = vulkan::Memory::make(self.context(), vulkan::MemoryKind::device, longest);
    vulkan::clear({zeros.get(), 0, longest});
    vulkan::copy(*zeros, *self.memory, moves);
}

Array Buffer::read() const {
    Array result = Array::empty(dtype(), shape());
    read_into(result);
    const vulkan::Memory& memory = *state_of(*this).memory;
    if (memory.holds_pointers()) hold_pointees(result, *memory.context());
    return result;
}

void Buffer::read_into(const Array& destination) const {
    const BufferState& self = state_of(*this);
    if (aliases(destination, self)) {
        const Array copy = Array::empty(destination.element, destination.shape);
        read_into(copy);
        return copy.copy_to(destination);
    }
    // An untyped Buffer is read as if it had the destination's type.
    const bool raw = is_untyped(self) && destination.element->size > 1;
    const TypePtr seen = raw ? layout::buffer_type(destination.shape, destination.element) : type();
    if (raw && seen->size != size()) {
        throw BindingError(text::cat("Cannot read ", text::byte_count(size()), " into ",
                                     layout::describe(destination), ", which has ",
                                     text::byte_count(seen->size), "."));
    }
    const layout::Unpacking unpacking(seen, destination, self.place().path());
    download_elements(self, consumer_for(unpacking));
}

Future Buffer::read_async() const {
    const BufferState& self = state_of(*this);
    return Future(std::make_shared<runtime::FutureState>(
        vulkan::snapshot(self.region()),
        [place = self.place(), form = layout::HostArrayType{self.dtype, self.view.shape},
         holds = self.memory->holds_pointers(),
         observe = vulkan::noting_addresses(self.region(), [](auto /*at*/, auto /*in*/) {})](
            const vulkan::Snapshot& snapshot) {
            Array result = Array::empty(form.element, form.shape);
            const layout::Unpacking unpacking(place.type(), result, place.path());
            snapshot.read([&](std::uint64_t at, std::span<const std::byte> in) {
                observe(at, in);
                unpacking.read(at, in);
            });
            if (holds) hold_pointees(result, *snapshot.context());
            return result;
        }));
}

}  // namespace pumice
