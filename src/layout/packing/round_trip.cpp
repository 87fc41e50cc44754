#include "layout/packing/round_trip.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "layout/packing/array_moves.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/runtime_array.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using Replacements = std::unordered_map<const Value*, Value>;

/// Returns a copy of `value` with some of its leaves replaced.
Value replaced(const Value& value, const Replacements& replacements) {
    if (const auto* list = value.get_if<List>()) {
        List items;
        items.reserve(list->size());
        for (const Value& item : *list) items.push_back(replaced(item, replacements));
        return items;
    }
    if (const auto* record = value.get_if<Record>()) {
        Record members;
        members.reserve(record->size());
        for (const auto& [name, member] : *record)
            members.emplace_back(name, replaced(member, replacements));
        return members;
    }
    const auto found = replacements.find(&value);
    return found == replacements.end() ? value : found->second;
}

/// Returns the memory through which a leaf can receive results, or null if it has to be replaced.
const Array* array_in(const Value& leaf) {
    const auto* raw = leaf.get_if<Bytes>();
    return raw != nullptr && raw->data.writable ? &raw->data : leaf.get_if<Array>();
}

std::uint64_t address_at(std::span<const std::byte> bytes, std::uint64_t offset) {
    std::uint64_t address = 0;
    std::memcpy(&address, &bytes[offset], sizeof address);
    return address;
}

}  // namespace

/// A Footprint is the packed bytes of one leaf: runs of `size` bytes, repeated along `axes`.
struct RoundTrip::Footprint {
    std::uint64_t begin = 0, size = 0;
    Axes axes{};

    std::uint64_t end() const {
        std::uint64_t last = begin;
        for (const Axis& axis : axes) last += (axis.count - 1) * axis.stride;
        return last + size;
    }

    /// Returns the offset of the first byte of the footprint in which `a` and `b` differ.
    std::optional<std::uint64_t> find_difference(const std::byte* a, const std::byte* b) const {
        return search(a, b, begin, axes);
    }

private:
    std::optional<std::uint64_t> search(const std::byte* a, const std::byte* b, std::uint64_t at,
                                        std::span<const Axis> rest) const {
        if (rest.empty()) {
            if (size == 0 || std::memcmp(a + at, b + at, size) == 0) return std::nullopt;
            return static_cast<std::uint64_t>(std::mismatch(a + at, a + at + size, b + at).first -
                                              a);
        }
        for (std::uint64_t i = 0; i < rest.front().count; ++i, at += rest.front().stride) {
            if (const auto found = search(a, b, at, rest.subspan(1))) return found;
        }
        return std::nullopt;
    }
};

RoundTrip::RoundTrip(TypePtr target, const Value& value, std::string_view path,
                     const AddressOf& address_of, const RangeTest& is_write_only)
    : target_(std::move(target)), value_(value), path_(path) {
    const Packing packing(target_, value_, path, address_of, &leaves_);
    length_ = packing.count();
    bytes_.resize(packing.size());
    packing.write(0, bytes_);

    marked_.resize(leaves_.size());
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
        const auto* array = leaves_[i].value->get_if<Array>();
        if (array == nullptr || !array->writable ||
            real_type_of(array->element->scalar) != Scalar::f64) {
            continue;
        }
        const Footprint footprint = footprint_of(leaves_[i]);
        if (footprint.size == 0 || overlaps_itself(*array) ||
            !is_write_only(footprint.begin, footprint.end())) {
            continue;
        }
        unpacking_for(leaves_[i], Overwrite::written).mark(0, bytes_);
        marked_[i] = true;
    }
}

RoundTrip::Footprint RoundTrip::footprint_of(const Leaf& leaf) const {
    if (const auto* raw = leaf.value->get_if<Bytes>()) {
        return {leaf.place.offset,
                std::min(raw->data.count(), size_with_length(*leaf.place.type, length_))};
    }
    Elements place = open(leaf.place, std::nullopt);
    const Type& type = *place.type;
    Footprint footprint{place.offset,
                        has_runtime_array(type) ? size_with_length(type, length_) : type.extent,
                        std::move(place.axes)};
    for (Axis& axis : footprint.axes) {
        if (axis.runtime_length) axis.count = length_.value_or(0);
        if (axis.count == 0) return {};
    }
    for (; !footprint.axes.empty() && footprint.axes.back().stride == footprint.size;
         footprint.axes.pop_back()) {
        footprint.size *= footprint.axes.back().count;
    }
    return footprint;
}

Unpacking RoundTrip::unpacking_for(const Leaf& leaf, Overwrite overwrite) const {
    const auto* raw = leaf.value->get_if<Bytes>();
    if (raw == nullptr) return {target_, leaf.place, *array_in(*leaf.value), path_, overwrite};
    // The Bytes may include trailing padding for which the packed bytes have no room.
    Array used = raw->data;
    used.shape = {footprint_of(leaf).size};
    return {target_,
            {used.element.get(), leaf.place.offset, {{used.shape[0], 1}}},
            used,
            path_,
            overwrite};
}

std::vector<const Array*> RoundTrip::arrays(const RangeTest& test) const {
    std::vector<const Array*> found;
    for (const Leaf& leaf : leaves_) {
        const Array* array = array_in(*leaf.value);
        if (array == nullptr) continue;
        const Footprint footprint = footprint_of(leaf);
        if (test(footprint.begin, footprint.end())) found.push_back(array);
    }
    return found;
}

std::optional<std::string> RoundTrip::find_variable(const RangeTest& test) const {
    for (const auto& [value, place] : leaves_) {
        if (value->is_variable() && test(place.offset, place.offset + place.type->size))
            return path_ + path_at(*target_, place.offset);
    }
    return std::nullopt;
}

RoundTrip::ChangedArray RoundTrip::changed_array(std::size_t index, const Footprint& footprint,
                                                 std::uint64_t difference) const {
    const Leaf& leaf = leaves_[index];
    const Array& array = *array_in(*leaf.value);
    std::string path = path_ + path_at(*target_, difference);
    try {
        Unpacking unpacking =
            unpacking_for(leaf, marked_[index] ? Overwrite::written : Overwrite::changed);
        return {std::move(path), array, std::move(unpacking), footprint.begin, footprint.end()};
    } catch (const BindingError& error) {
        throw BindingError(text::cat("The shader wrote to '", path,
                                     "', but the array that is bound there cannot take the "
                                     "result.\n  ",
                                     error.what()));
    }
}

RoundTrip::Changes RoundTrip::compare(std::span<const std::byte> result) const {
    // A pointer that the shader has copied from another stays a Buffer, which keeps it alive.
    std::unordered_map<std::uint64_t, const Value*> pointees;
    for (const auto& [value, place] : leaves_) {
        if (value->get_if<Resource>() != nullptr)
            pointees[address_at(bytes_, place.offset)] = value;
    }

    Changes changes;
    Replacements replacements;
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
        const auto& [value, place] = leaves_[i];
        const Footprint footprint = footprint_of(leaves_[i]);
        const auto difference = footprint.find_difference(bytes_.data(), result.data());
        if (!difference) continue;
        if (array_in(*value) != nullptr) {
            changes.arrays.push_back(changed_array(i, footprint, *difference));
        } else if (const auto* raw = value->get_if<Bytes>()) {
            Array copy = raw->data.copy();
            std::memcpy(copy.data, &result[footprint.begin], footprint.size);
            copy.writable = false;
            replacements.emplace(value, Bytes{std::move(copy)});
        } else if (const auto pointee = place.type->scalar == Scalar::pointer
                                            ? pointees.find(address_at(result, place.offset))
                                            : pointees.end();
                   pointee != pointees.end()) {
            replacements.emplace(value, *pointee->second);
        } else {
            replacements.emplace(value, decode(*place.type, &result[place.offset]));
        }
    }
    if (!replacements.empty()) changes.value = replaced(value_, replacements);
    return changes;
}

}  // namespace pumice::layout
