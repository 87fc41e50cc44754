#include "runtime/binding/host_value.hpp"

#include <algorithm>
#include <utility>

#include "pumice/error.hpp"
#include "runtime/binding/buffers/buffer_member.hpp"
#include "runtime/binding/pointers.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "support/checked.hpp"
#include "support/parallel.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/pointee_collector.hpp"

namespace pumice::runtime {
namespace {

/// `run` keeps a copy of a constant of up to this many bytes. Copying more would slow it down.
constexpr std::uint64_t largest_kept_constant = 64 << 10;
/// A thread unpacks this many bytes of a nested array at a time.
constexpr std::uint64_t piece_size = 256 << 10;

bool any_range(std::uint64_t /*begin*/, std::uint64_t /*end*/) { return true; }

/// Returns whether the array views memory that it does not keep alive.
bool is_borrowed(const Array& array) { return !array.owner && array.count() > 0; }

/// Returns read-only Bytes that own a copy of `data`.
Bytes constant_copy(const Array& data) {
    Array copy = data.copy();
    copy.writable = false;
    return {std::move(copy)};
}

/// Returns a copy of `value` that shares no host memory with it. With
/// `keep_views`, arrays and writable Bytes remain views.
Value deep_copy(const Value& value, bool keep_views = false) {
    if (const auto* array = value.get_if<Array>()) return keep_views ? *array : array->copy();
    if (const auto* raw = value.get_if<Bytes>())
        return keep_views && raw->data.writable ? *raw : constant_copy(raw->data);
    if (const auto* list = value.get_if<List>()) {
        List copy;
        for (const Value& item : *list) copy.push_back(deep_copy(item, keep_views));
        return copy;
    }
    const auto* record = value.get_if<Record>();
    if (record == nullptr) return value;
    Record copy;
    for (const auto& [name, item] : *record) copy.emplace_back(name, deep_copy(item, keep_views));
    return copy;
}

/// A byte-address buffer takes any array in the array's own layout.
TypePtr type_for(const Parameter& parameter, const Layout& place, const Value& value) {
    const bool own_layout = parameter.untyped && value.get_if<Bytes>() == nullptr;
    return own_layout ? layout::buffer_type(value) : place.type();
}

}  // namespace

bool intersects(const std::vector<ByteRange>& ranges, std::uint64_t begin, std::uint64_t end) {
    const auto next = std::ranges::upper_bound(ranges, begin, {}, &ByteRange::end);
    return next != ranges.end() && next->begin < end;
}

void throw_expired(std::string_view name) {
    throw BindingError(text::cat(
        "'", name,
        "' was bound to a variable by an earlier run(), which uses variables only until "
        "it returns.\n  Give it again, bind it with set() if the variable outlives its use, or "
        "bind a Buffer."));
}

HostValue::HostValue(const Parameter& parameter, const Layout& place, std::string_view name,
                     const Value& value, const Device& device)
    : name_(name), offset_(place.offset()), has_runtime_array_(has_runtime_array(*place.type())) {
    if (const std::optional<RuntimeArrayPlacement> open = find_runtime_array(*parameter.type);
        !has_runtime_array_ && open && offset_ >= open->offset) {
        throw BindingError(text::cat("'", name,
                                     "' lies in a run-time array, which is bound whole. To set "
                                     "single elements, bind a Buffer from shader.buffer."));
    }
    if (place.type()->interleaved) runs_ = layout::data_runs(*place.type());
    size_ = place.size();
    if (hold_buffers(parameter, place, value, device)) return;
    const auto* raw = value.get_if<Bytes>();
    const Array* array = raw != nullptr && raw->data.writable ? &raw->data : value.get_if<Array>();
    if (intersects(parameter.writes, offset_, end())) place_ = place;
    if (array == nullptr && place_) {
        receiver_ = value.receiver();
        hold_written(parameter, value, device);
        // A container is packed again later, when read-only Bytes that it views may have gone.
        if (trip_ && !receiver_) original_ = deep_copy(value, true);
        return;
    }

    const TypePtr type = type_for(parameter, place, value);
    layout::AddressOf address_of;
    if (value.get_if<Resource>() != nullptr || type->depth > 0) address_of = pointer_keeper(device);
    layout::Packing plan(type, value, place.path(), address_of);
    set_size(parameter, place, plan.size(), device);
    if (array == nullptr) {
        plan.write(0, make_room_for_copy());
        if (pointees_.empty()) {
            hold_copied_addresses(device);
        } else {
            original_ = deep_copy(value);
        }
        return;
    }
    packing_ = std::move(plan);
    original_ = value;
    hold_array(parameter, *array, raw != nullptr ? layout::buffer_type(value) : type);
}

std::span<std::byte> HostValue::make_room_for_copy() {
    if (size_ <= few_bytes_.size()) return std::span(few_bytes_).first(size_);
    many_bytes_.resize(size_);
    return many_bytes_;
}

std::span<const std::byte> HostValue::copied_bytes() const {
    if (size_ <= few_bytes_.size()) return std::span(few_bytes_).first(size_);
    return many_bytes_;
}

/// Keeps alive the targets of addresses that were read from a Buffer and are bound as numbers.
void HostValue::hold_copied_addresses(const Device& device) {
    if (size_ >= sizeof(std::uint64_t))
        held_addresses = device.context()->stream().collector().hold(copied_bytes());
}

layout::AddressOf HostValue::pointer_keeper(const Device& device) {
    return pointer_resolver(device,
                            [this](auto, const auto& memory) { pointees_.push_back(memory); });
}

void HostValue::set_size(const Parameter& parameter, const Layout& place, std::uint64_t packed,
                         const Device& device) {
    size_ = has_runtime_array_ ? packed : std::min(packed, place.size());
    if (parameter.kind != ParameterKind::push_constants)
        check_binding_size(parameter, name_, checked_add(offset_, size_), device.info());
}

void HostValue::hold_array(const Parameter& parameter, const Array& array, const TypePtr& type) {
    holding_ = Holding::array;
    if (!place_ || !intersects(parameter.writes, offset_, end())) return;
    if (!array.writable) {
        throw BindingError(
            text::cat("The shader writes to '", name_,
                      "', but the array is read-only, so the result would be lost. Bind a "
                      "writable array or a Buffer."));
    }
    const bool read = intersects(parameter.reads, offset_, end());
    output_ = Output{
        array, layout::Unpacking(type, array, place_->path(),
                                 read ? layout::Overwrite::changed : layout::Overwrite::written)};
}

/// Packs a value in which Buffers stand for data. Returns false if it has none.
bool HostValue::hold_buffers(const Parameter& parameter, const Layout& place, const Value& value,
                             const Device& device) {
    const auto add_member = [&](const Buffer& buffer, const layout::Elements& elements) {
        if (intersects(parameter.writes, offset_, end())) {
            throw BindingError(text::cat(
                "The shader writes to '", name_,
                "', but a Buffer inside a list or a dict is only read, so a result would be lost."
                "\n  Give an initial value as host data, or bind the whole block to "
                "shader.buffer."));
        }
        require_same_device(state_of(buffer), device, name_);
        members_.push_back(std::make_shared<BufferMember>(buffer, elements, name_));
        return placeholder_for(buffer);
    };
    if (!has_buffers(value)) return false;
    const std::optional<Value> on_host = replace_data_buffers(place, value, add_member);
    if (!on_host) return false;
    const layout::Packing plan(place.type(), *on_host, place.path(), pointer_keeper(device));
    set_size(parameter, place, plan.size(), device);
    plan.write(0, make_room_for_copy());
    hold_copied_addresses(device);
    original_ = deep_copy(value);
    return true;
}

/// Packs a value other than an array for a place that the shader writes.
void HostValue::hold_written(const Parameter& parameter, const Value& value, const Device& device) {
    const auto is_written = [&](std::uint64_t from, std::uint64_t to) {
        return intersects(parameter.writes, offset_ + from, offset_ + to);
    };
    const auto is_write_only = [&](std::uint64_t from, std::uint64_t to) {
        return is_written(from, to) && !intersects(parameter.reads, offset_ + from, offset_ + to);
    };
    const Layout& place = place_.value();
    // If packing fails, the earlier bytes remain, and their pointees must too.
    const auto earlier_pointees = static_cast<std::ptrdiff_t>(pointees_.size());
    auto trip =
        std::make_shared<layout::RoundTrip>(type_for(parameter, place, value), value, place.path(),
                                            pointer_keeper(device), is_write_only);
    if (const std::optional<std::string> path = trip->find_variable(is_written)) {
        throw BindingError(text::cat(
            "The shader writes to '", *path,
            "', but a variable of one number is bound by copy, so the result would be lost.\n  "
            "Bind std::span(&variable, 1) to receive it, or std::as_const(variable) to give only "
            "an initial value."));
    }
    set_size(parameter, place, trip->bytes().size(), device);
    pointees_.erase(pointees_.begin(), pointees_.begin() + earlier_pointees);
    if (holding_ == Holding::copy && !receiver_ && trip->arrays(is_written).empty()) {
        std::ranges::copy(std::span(trip->bytes()).first(size_), make_room_for_copy().begin());
        hold_copied_addresses(device);
        if (pointees_.empty()) return;
        initial_pointers_ = std::make_shared<layout::RoundTrip>(
            type_for(parameter, place, value), deep_copy(value), place.path(),
            pointer_resolver(device, [](auto /*path*/, const auto& /*pointee*/) {}), is_write_only);
        return;
    }
    holding_ = Holding::container;
    trip_ = std::move(trip);
    result_.reset();
    original_.reset();
}

bool HostValue::same_data(const HostValue& other) const {
    if (offset_ != other.offset_ || size_ != other.size_ || holding_ != other.holding_)
        return false;
    if (!members_.empty() || !other.members_.empty()) return false;
    if (holding_ == Holding::copy) return std::ranges::equal(copied_bytes(), other.copied_bytes());
    if (holding_ == Holding::array) {
        const std::byte* host = packing_->verbatim();
        return host != nullptr && host == other.packing_->verbatim();
    }
    const auto identity = [](const Receiver* it) {
        return it != nullptr ? it->identity() : nullptr;
    };
    return identity(receiver()) == identity(other.receiver()) &&
           trip_->bytes() == other.trip_->bytes() &&
           std::ranges::equal(trip_->arrays(any_range), other.trip_->arrays(any_range), {},
                              &Array::data, &Array::data);
}

Value HostValue::value(std::span<const std::byte> current) const {
    if (holding_ == Holding::container) {
        Value container = original_ ? *original_ : trip_->value();
        container.set_receiver(receiver_);
        return container;
    }
    if (initial_pointers_) {
        // The packed bytes may end in padding that lies beyond the value's place.
        std::vector<std::byte> bytes = initial_pointers_->bytes();
        std::ranges::copy(current, bytes.begin());
        return initial_pointers_->compare(bytes).value.value_or(initial_pointers_->value());
    }
    if (original_) return *original_;
    if (current.empty()) current = copied_bytes();
    return constant_copy(Array::view(current.data(), scalar_type(Scalar::u8), {current.size()}));
}

void HostValue::refresh(const Parameter& parameter, const Device& device) {
    if (std::exchange(just_packed, false)) return;
    if (packing_) packing_->recheck();
    if (!trip_) return;
    const Value current = receiver_ ? receiver_->read() : value();
    const std::optional<Value> numbers = with_scalars_read(place_.value(), current);
    hold_written(parameter, numbers ? *numbers : current, device);
}

void HostValue::pack(std::uint64_t start, std::span<std::byte> out) const {
    const std::uint64_t at = start - offset_;
    if (packing_) {
        packing_->write(at, out);
        if (output_) output_->unpacking.mark(at, out);
        return;
    }
    std::span<const std::byte> bytes = trip_ ? std::span(trip_->bytes()) : copied_bytes();
    bytes = bytes.subspan(std::min<std::uint64_t>(at, bytes.size()));
    bytes = bytes.first(std::min(bytes.size(), out.size()));
    std::fill(std::ranges::copy(bytes, out.begin()).out, out.end(), std::byte{});
}

void HostValue::unpack(std::uint64_t at, std::span<const std::byte> in) const {
    if (output_) output_->unpacking.read(at, in);
}

void HostValue::take_result(std::vector<std::byte> result, std::vector<OutputArray>& changed) {
    // The packed bytes may end in padding that lies beyond the value's place.
    const std::vector<std::byte>& sent = trip_->bytes();
    result.insert(result.end(), sent.begin() + static_cast<std::ptrdiff_t>(result.size()),
                  sent.end());
    layout::RoundTrip::Changes changes = trip_->compare(result);
    result_ = std::make_shared<Result>(Result{std::move(result), std::move(changes)});
    for (const auto& it : result_->changes.arrays) changed.push_back({it.path, &it.array});
}

void HostValue::store_result() {
    if (!result_) return;
    for (const layout::RoundTrip::ChangedArray& it : result_->changes.arrays) {
        const std::uint64_t first = it.begin / 16 * 16;
        parallel_for(it.end - first, piece_size, [&](std::uint64_t begin, std::uint64_t stop) {
            it.unpacking.read(first + begin,
                              std::span(result_->bytes).subspan(first + begin, stop - begin));
        });
    }
    const std::optional<Value>& after = result_->changes.value;
    if (!after) return;
    original_ = receiver_ ? *after : deep_copy(*after, true);
    if (receiver_) receiver_->write(trip_->value(), *after);
}

void HostValue::release_views() {
    if (holding_ == Holding::container) {
        const auto borrowed = [](const Array* array) { return is_borrowed(*array); };
        if (std::ranges::none_of(trip_->arrays(any_range), borrowed)) return;
        holding_ = Holding::expired;
    } else if (holding_ == Holding::array && original_) {
        const auto* raw = original_->get_if<Bytes>();
        const Array& array = raw != nullptr ? raw->data : *original_->get_if<Array>();
        if (!is_borrowed(array)) return;
        if (array.writable || size_ > largest_kept_constant) {
            holding_ = Holding::expired;
        } else {
            pack(offset_, make_room_for_copy());
            holding_ = Holding::copy;
        }
    } else {
        return;
    }
    original_.reset();
    packing_.reset();
    output_.reset();
    trip_.reset();
    result_.reset();
}

}  // namespace pumice::runtime
