// Moves data into, out of and between Buffers.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "layout/types/shapes.hpp"
#include "pumice/buffer.hpp"
#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "runtime/buffers/buffer_contents.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/buffers/small_transfers.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/future_state.hpp"
#include "support/parallel.hpp"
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
using runtime::StridedCopy;

/// A strided view that spans up to this many bytes is downloaded with its gaps, which is as quick
/// as gathering it on the device, and compiles no shader.
constexpr std::int64_t largest_span_to_download = 64 << 10;
/// A thread converts this many bytes of such a view at a time.
constexpr std::uint64_t piece_size = 256 << 10;

bool is_untyped(const BufferState& state) {
    return state.origin == Buffer::Origin::bytes && state.is_dense();
}

/// Returns whether the Buffer's bytes are those of the array that reading it gives.
bool is_stored_as_on_host(const BufferState& state) {
    return state.element->kind == Type::Kind::scalar && same_type(*state.element, *state.dtype) &&
           state.is_packed() && state.is_dense() &&
           state.size() == product(state.view.shape) * state.element->size;
}

/// Returns the type of the bytes that a transfer moves: those of a strided view are packed.
TypePtr transferred_type(const BufferState& state) {
    return state.is_dense() ? state.place().type()
                            : layout::packed_type(state.view.shape, state.element);
}

vulkan::MemoryPtr scratch_memory(const BufferState& state, std::uint64_t size) {
    return vulkan::Memory::make(state.context(), vulkan::MemoryKind::device, size,
                                vulkan::HoldsPointers::no);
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

/// Copies the elements that `source` holds at `from` to the view.
void scatter(vulkan::Memory& source, const layout::Strided& from, const BufferState& state) {
    StridedCopy(from, state.view, state.element->extent, Device(state.context()))
        .record(source, *state.memory);
}

/// Returns the view's shape with strides of zero, which repeats the item at `offset`.
layout::Strided repeating(const BufferState& state, std::int64_t offset = 0) {
    return {state.view.shape, Strides(state.view.shape.size()), offset};
}

/// Uploads the Buffer's first `size` bytes. A strided view is uploaded packed and then scattered,
/// which leaves the data among its elements alone.
void upload_elements(const BufferState& state, std::uint64_t size,
                     const vulkan::Producer& produce) {
    if (state.is_dense())
        return runtime::write_region({state.memory.get(), state.region().offset, size}, produce);
    const vulkan::MemoryPtr packed = scratch_memory(state, size);
    runtime::write_region({packed.get(), 0, size}, produce);
    scatter(*packed, layout::packed_view(state.view.shape, state.element->size), state);
}

/// Gives every element of a Buffer of scalars the value `number`.
void fill(const BufferState& state, const Value& number) {
    const std::uint64_t size = state.element->size;
    std::vector<std::byte> item(size);
    layout::Packing(state.element, number, state.place().path()).write(0, item);
    vulkan::Recording::forbid("write from the host");

    // A fill command serves if all the words of the Buffer are to be equal.
    const vulkan::Region region = state.region();
    std::array<std::byte, 4> word{};
    for (std::size_t i = 0; i < word.size(); ++i) word.at((region.offset + i) % 4) = item[i % size];
    if (state.is_packed() && (size <= 4 || std::equal(item.begin() + 4, item.end(), item.begin())))
        return vulkan::fill(region, std::bit_cast<std::uint32_t>(word));
    const vulkan::MemoryPtr one = scratch_memory(state, size);
    vulkan::upload({one.get(), 0, size}, producer_for(item));
    scatter(*one, repeating(state), state);
}

/// Returns a view of the element of which a Buffer is a deferred copy, as `x[i]` is, if it is one.
/// Reading that view saves the dispatch that would make the copy.
std::optional<Buffer> original_of_element(const Buffer& buffer) {
    const BufferState& state = runtime::description_of(buffer);
    if (!state.memory->is_deferred() || state.memory->size() != state.element->size) return {};
    layout::Strided view = state.view;
    vulkan::MemoryPtr source =
        state.context()->deferred_work()->source_of_copy(*state.memory, view.offset);
    if (!source) return {};
    return Buffer(std::make_shared<BufferState>(std::move(source), state.element, std::move(view),
                                                state.origin));
}

/// Downloads the bytes of the Buffer's `transferred_type`.
void download_elements(const Buffer& buffer, const vulkan::Consumer& consume) {
    vulkan::Recording::forbid("read to the host");
    const BufferState& state = state_of(buffer);
    if (state.is_dense()) return runtime::read_back(state.region(), consume);
    const auto [begin, end] = layout::span_of(state.view, state.element->extent);
    if (begin == end) return;
    if (end - begin > largest_span_to_download || buffer.shape().size() >= max_type_depth)
        return download_elements(runtime::packed_copy(buffer), consume);

    const vulkan::Region span{state.memory.get(), static_cast<std::uint64_t>(begin),
                              static_cast<std::uint64_t>(end - begin)};
    std::vector<std::byte> stored(span.size + state.element->size);
    runtime::read_back(span, [&](std::uint64_t at, std::span<const std::byte> in) {
        std::memcpy(stored.data() + at, in.data(), in.size());
    });
    Array bytes{stored.data() + (state.view.offset - begin),
                scalar_type(Scalar::u8),
                state.view.shape,
                state.view.strides,
                false,
                {}};
    bytes.shape.push_back(state.element->size);
    bytes.strides.push_back(1);
    const layout::Packing packing(layout::packed_type(bytes.shape, bytes.element), bytes, {});
    parallel_for(packing.size(), piece_size, [&](std::uint64_t first, std::uint64_t last) {
        std::vector<std::byte> piece(last - first);
        packing.write(first, piece);
        consume(first, piece);
    });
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
    self.require_writable();
    if (const CudaTensor* tensor = CudaTensor::in(value)) {
        if (!self.is_dense()) {
            const Buffer packed = empty(shape(), self.element, device());
            packed.write(value);
            return runtime::copy_elements(packed, *this);
        }
        tensor->copy_to(self);
        self.memory->note_write();
        if (self.region().is_whole()) self.memory->set_contents(vulkan::Contents::defined);
        return;
    }
    const auto* resource = value.get_if<Resource>();
    if (resource != nullptr && type()->scalar != Scalar::pointer) {
        if (const std::optional<Texture> source = Texture::from(*resource))
            return copy_from(*source);
        if (const std::optional<Buffer> source = from(*resource)) {
            const bool as_bytes =
                (is_untyped(self) || is_untyped(state_of(*source))) && source->size() == size();
            if (!runtime::is_one_number(*source) || as_bytes) return copy_from(*source);
            if (!same_type(*self.element, *state_of(*source).element))
                return write(runtime::host_value_of(*source));
            return copy_from(
                runtime::strided_view_of(*source, repeating(self, state_of(*source).view.offset)));
        }
    }
    const auto* raw = value.get_if<Bytes>();
    if (raw != nullptr && origin() == Origin::bytes && !self.is_dense()) return write(raw->data);
    const bool number = std::visit(
        [](const auto& held) { return std::is_arithmetic_v<std::decay_t<decltype(held)>>; },
        value.variant());
    if (number && !shape().empty() && dtype()->kind == Type::Kind::scalar) return fill(self, value);

    // Bytes are written without conversion, and so is an array if the Buffer is untyped.
    Layout place(transferred_type(self), self.place().path());
    if (raw != nullptr || (value.get_if<Array>() != nullptr && is_untyped(self))) {
        self.require_contiguous("write bytes to");
        place = Layout(inferred_type(value), place.path());
        if (place.size() > size()) {
            throw BindingError(text::cat("Cannot write ", text::byte_count(place.size()), " to '",
                                         place.path(), "', which has ", text::byte_count(size()),
                                         "."));
        }
    }
    const BufferContents contents(place, value, device());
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
    const BufferState& self = state_of(*this);
    self.require_writable();
    // The scope below must not look for kernels, so a strided view's copies are planned first.
    const Buffer packed = self.is_dense() ? *this : runtime::packed_copy(*this);
    const BufferState& between = state_of(packed);
    std::optional<StridedCopy> gathering, scattering;
    if (!self.is_dense()) {
        gathering.emplace(self.view, between.view, self.element->extent, device());
        scattering.emplace(between.view, self.view, self.element->extent, device());
    }
    self.memory->before_write();
    const vulkan::ExclusiveAccess exclusive(self.context()->stream());
    if (gathering) gathering->record(*self.memory, *between.memory);
    const Array contents = packed.read();
    change(contents);
    packed.write(contents);
    if (scattering) scattering->record(*between.memory, *self.memory);
}

void Buffer::copy_from(const Buffer& source) const {
    const BufferState& self = state_of(*this);
    const BufferState& other = state_of(source);
    runtime::require_same_device(other, device(), "source");
    const bool dense = self.is_dense() && other.is_dense();
    if (!dense && shape() == source.shape() && same_type(*self.element, *other.element))
        return runtime::copy_elements(source, *this);
    self.require_writable();
    if (source.size() != size()) {
        throw BindingError(text::cat(
            "Cannot copy ", source.type()->name, " (", text::byte_count(source.size()), ") to ",
            type()->name, " (", text::byte_count(size()), "). Copy between slices of one size."));
    }
    if (origin() != Origin::bytes && source.origin() != Origin::bytes) {
        const TypePtr wanted = transferred_type(self), given = transferred_type(other);
        if (!same_type(*wanted, *given))
            layout::check_same_layout(wanted, given, self.place().path());
    }
    if (!other.is_dense()) return copy_from(runtime::packed_copy(source));
    if (self.is_dense()) return runtime::copy_bytes(other.region(), self.region());
    layout::Strided bytes = layout::packed_view(shape(), self.element->size);
    bytes.offset = other.view.offset;
    runtime::copy_elements(
        Buffer(std::make_shared<BufferState>(other.memory, self.element, bytes, origin())), *this);
}

void Buffer::clear() const {
    const BufferState& self = state_of(*this);
    self.require_writable();
    if (self.is_dense()) return vulkan::clear(self.region());
    const vulkan::MemoryPtr zeros = scratch_memory(self, self.element->size);
    vulkan::clear({zeros.get(), 0, zeros->size()});
    scatter(*zeros, repeating(self), self);
}

Array Buffer::read() const {
    if (const std::optional<Buffer> original = original_of_element(*this)) {
        Array element = original->read();
        // If another thread has written to the original meanwhile, it has made the copy first.
        if (runtime::description_of(*this).memory->is_deferred()) return element;
    }
    Array result = Array::empty(dtype(), shape());
    const BufferState& self = state_of(*this);
    if (is_stored_as_on_host(self) && self.size() <= piece_size) {
        // Planning an Unpacking would take longer than this copy.
        download_elements(*this, [&](std::uint64_t at, std::span<const std::byte> in) {
            std::ranges::copy(in, result.data + at);
        });
    } else {
        read_into(result);
    }
    const vulkan::Memory& memory = *self.memory;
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
    const TypePtr seen =
        raw ? layout::buffer_type(destination.shape, destination.element) : transferred_type(self);
    if (raw && seen->size != size()) {
        throw BindingError(text::cat("Cannot read ", text::byte_count(size()), " into ",
                                     layout::describe(destination), ", which has ",
                                     text::byte_count(seen->size), "."));
    }
    const layout::Unpacking unpacking(seen, destination, self.place().path());
    download_elements(*this, consumer_for(unpacking));
}

Future Buffer::read_async() const {
    const BufferState& self = state_of(*this);
    vulkan::Recording::forbid("read to the host");
    if (!self.is_dense()) return runtime::packed_copy(*this).read_async();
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
