#include "runtime/binding/host_value.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "pumice/error.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/binding/pointers.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Returns a copy of `value` that shares no host memory with it.
Value deep_copy(const Value& value) {
    if (const auto* array = value.get_if<Array>()) return array->copy();
    if (const auto* raw = value.get_if<Bytes>()) return Bytes{raw->data.copy()};
    if (const auto* list = value.get_if<List>()) {
        List copy;
        for (const Value& item : *list) copy.push_back(deep_copy(item));
        return copy;
    }
    const auto* record = value.get_if<Record>();
    if (record == nullptr) return value;
    Record copy;
    for (const auto& [name, item] : *record) copy.emplace_back(name, deep_copy(item));
    return copy;
}

}  // namespace

bool intersects(const std::vector<ByteRange>& ranges, std::uint64_t begin, std::uint64_t end) {
    return std::any_of(ranges.begin(), ranges.end(), [&](const ByteRange& range) {
        return range.begin < end && begin < range.end;
    });
}

HostValue::HostValue(const Parameter& parameter, const Layout& place, std::string_view name,
                     const Value& value, const Device& device)
    : name(name),
      offset(place.offset()),
      has_runtime_array(pumice::has_runtime_array(*place.type())) {
    if (const std::optional<RuntimeArrayPlacement> open = find_runtime_array(*parameter.type);
        !has_runtime_array && open && offset >= open->offset) {
        throw BindingError(text::cat("'", name,
                                     "' lies in a run-time array, which is bound whole. To set "
                                     "single elements, bind a Buffer from shader.buffer."));
    }
    const auto* raw = value.get_if<Bytes>();
    // A byte-address buffer takes any array in the array's own layout.
    const TypePtr type =
        parameter.untyped && raw == nullptr ? layout::buffer_type(value) : place.type();
    layout::AddressOf address_of;
    if (value.get_if<Resource>() != nullptr || type->depth > 0) {
        address_of = pointer_resolver(
            device, [this](auto, const auto& memory) { pointees.push_back(memory); });
    }
    layout::Packing plan(type, value, place.path(), address_of);
    size = has_runtime_array ? plan.size() : std::min(plan.size(), place.size());
    if (parameter.kind != ParameterKind::push_constants) {
        check_binding_size(parameter, name, checked_add(offset, size), device.info());
    }
    if (type->interleaved) runs = layout::data_runs(*type);

    const Array* array = raw != nullptr && raw->data.writable ? &raw->data : value.get_if<Array>();
    if (array == nullptr) {
        bytes.resize(size);
        plan.write(0, bytes);
        if (!pointees.empty()) original = deep_copy(value);
        return;
    }

    packing = std::move(plan);
    original = value;
    const std::uint64_t end = has_runtime_array ? ByteRange::endless : offset + size;
    if (!intersects(parameter.writes, offset, end)) return;
    if (!array->writable) {
        throw BindingError(
            text::cat("The shader writes to '", name,
                      "', but the array is read-only, so the result would be lost. Bind a "
                      "writable array or a Buffer."));
    }
    const TypePtr result_type = raw != nullptr ? layout::buffer_type(value) : type;
    outputs.push_back({*array, layout::Unpacking(result_type, *array, place.path())});
}

Value HostValue::value() const {
    if (original) return *original;
    Array copy = Array::view(bytes.data(), scalar_type(Scalar::u8), {bytes.size()}).copy();
    copy.writable = false;
    return Bytes{std::move(copy)};
}

bool HostValue::covers(std::uint64_t begin, std::uint64_t end) const {
    if (begin < offset) return false;
    if (runs.empty()) return has_runtime_array || end <= offset + size;
    return std::any_of(runs.begin(), runs.end(), [&](const layout::ByteRun& run) {
        return offset + run.offset <= begin && end <= offset + run.offset + run.size;
    });
}

bool HostValue::replaces(const HostValue& older) const {
    if (older.name == name) return true;
    if (older.has_runtime_array) return has_runtime_array && older.offset >= offset;
    return covers(older.offset, older.offset + older.size);
}

void HostValue::pack(std::uint64_t start, std::span<std::byte> out) const {
    const auto write = [&](layout::ByteRun run) {
        const std::uint64_t begin = std::max(start, offset + run.offset);
        const std::uint64_t end = std::min(start + out.size(), offset + run.offset + run.size);
        if (begin >= end) return;
        const std::span<std::byte> part = out.subspan(begin - start, end - begin);
        if (packing) return packing->write(begin - offset, part);
        std::memcpy(part.data(), bytes.data() + (begin - offset), part.size());
    };
    if (runs.empty()) write({0, size});
    for (const layout::ByteRun& run : runs) write(run);
}

}  // namespace pumice::runtime
