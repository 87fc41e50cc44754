#include "runtime/buffers/nested_buffers.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <unordered_map>
#include <utility>
#include <vector>

#include "layout/packing/packing.hpp"
#include "layout/packing/values.hpp"
#include "support/scalars.hpp"

namespace pumice::runtime {
namespace {

std::optional<Buffer> buffer_in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? Buffer::from(*resource) : std::nullopt;
}

bool is_one_pointer(const layout::Elements& place) {
    const layout::Elements inner = layout::open(place, std::nullopt);
    return inner.axes.empty() && inner.type->scalar == Scalar::pointer;
}

/// Calls `visit` for each part of `value` that is not a List or a Record, in order.
template <class Visit>
void for_each_leaf(const Value& value, const Visit& visit) {
    if (const auto* list = value.get_if<List>()) {
        for (const Value& item : *list) for_each_leaf(item, visit);
    } else if (const auto* record = value.get_if<Record>()) {
        for (const auto& entry : *record) for_each_leaf(entry.second, visit);
    } else {
        visit(value);
    }
}

/// Returns a copy of `value` with `change(leaf)` in the place of each leaf.
Value with_leaves(const Value& value, const std::function<Value(const Value&)>& change) {
    if (const auto* list = value.get_if<List>()) {
        List copy;
        for (const Value& item : *list) copy.push_back(with_leaves(item, change));
        return copy;
    }
    const auto* record = value.get_if<Record>();
    if (record == nullptr) return change(value);
    Record copy;
    for (const auto& [name, item] : *record) copy.emplace_back(name, with_leaves(item, change));
    return copy;
}

}  // namespace

bool is_one_number(const Buffer& buffer) {
    return buffer.shape().empty() && buffer.dtype()->kind == Type::Kind::scalar;
}

bool has_pointers(const Type& type) {
    if (type.kind == Type::Kind::scalar) return type.scalar == Scalar::pointer;
    if (type.element) return has_pointers(*type.element);
    return std::ranges::any_of(type.members,
                               [](const Member& member) { return has_pointers(*member.type); });
}

bool has_buffers(const Value& value) {
    bool any = false;
    for_each_leaf(value, [&](const Value& leaf) { any = any || buffer_in(leaf); });
    return any;
}

Value host_value_of(const Buffer& buffer) {
    Array array = buffer.read();
    if (!is_one_number(buffer) || is_complex(array.element->scalar)) return array;
    return layout::decode(*array.element, array.data);
}

Value with_buffers_read(const Value& value) {
    return with_leaves(value, [](const Value& leaf) {
        const std::optional<Buffer> buffer = buffer_in(leaf);
        return buffer ? host_value_of(*buffer) : leaf;
    });
}

Record with_buffers_read(Record record) {
    for (auto& entry : record) entry.second = with_buffers_read(entry.second);
    return record;
}

Value placeholder_for(const Buffer& buffer) {
    if (is_one_number(buffer) && !is_complex(buffer.dtype()->scalar)) return 0;
    Array zeros = Array::empty(buffer.dtype(), {});
    std::memset(zeros.data, 0, zeros.element->size);
    zeros.shape = buffer.shape();
    zeros.strides.assign(zeros.shape.size(), 0);
    return zeros;
}

std::optional<Value> replace_data_buffers(
    const Layout& place, const Value& value,
    const std::function<Value(const Buffer&, const layout::Elements&)>& replace) {
    // Packing zeros in the Buffers' stead shows where each goes. A pointer takes a zero too, but
    // not an array of them, so beside pointers only a single number can be data.
    const auto may_be_data = [&](const Value& leaf) {
        const std::optional<Buffer> buffer = buffer_in(leaf);
        if (!buffer) return false;
        if (&leaf == &value) return !is_one_pointer({place.type().get(), 0, {}});
        return (is_one_number(*buffer) && !is_complex(buffer->dtype()->scalar)) ||
               !has_pointers(*place.type());
    };
    bool any = false;
    for_each_leaf(value, [&](const Value& leaf) {
        any = any || (leaf.get_if<Resource>() != nullptr && may_be_data(leaf));
    });
    if (!any) return {};

    const Value model = with_leaves(value, [&](const Value& leaf) {
        return may_be_data(leaf) ? placeholder_for(buffer_in(leaf).value()) : leaf;
    });
    std::vector<layout::Leaf> leaves;
    const layout::Packing packing(
        place.type(), model, place.path(), [](const auto&... /*pointer*/) { return 0U; }, &leaves);
    std::unordered_map<const Value*, layout::Elements> places;
    for (layout::Leaf& leaf : leaves) places.emplace(leaf.value, std::move(leaf.place));
    std::vector<const Value*> in_order;
    for_each_leaf(model, [&](const Value& leaf) { in_order.push_back(&leaf); });

    std::size_t next = 0;
    any = false;
    Value result = with_leaves(value, [&](const Value& leaf) {
        const Value* in_model = in_order[next++];
        if (!may_be_data(leaf)) return leaf;
        layout::Elements found = places.at(in_model);
        if (is_one_pointer(found)) return leaf;
        any = true;
        found.offset += place.offset();
        return replace(buffer_in(leaf).value(), found);
    });
    return any ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<Value> with_scalars_read(const Layout& place, const Value& value) {
    bool any = false;
    for_each_leaf(value, [&](const Value& leaf) {
        const std::optional<Buffer> buffer = buffer_in(leaf);
        any = any || (buffer && buffer->is_scalar());
    });
    if (!any) return {};
    std::optional<Value> result =
        replace_data_buffers(place, value, [](const Buffer& buffer, const layout::Elements&) {
            return buffer.is_scalar() ? host_value_of(buffer) : Value(buffer);
        });
    if (result) result->set_receiver(value.receiver());
    return result;
}

}  // namespace pumice::runtime
