// Implements writing `x[key] = value`.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/indexing/selection.hpp"
#include "numpy/indexing/values.hpp"
#include "numpy/indexing/writing.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using runtime::BufferState;
using runtime::description_of;

/// Returns whether assigning `values` is for `Buffer::write`, which stores a Buffer's address in a
/// pointer, and otherwise copies its bytes: to or from an untyped Buffer, or a whole block.
bool is_for_write(const BufferState& target, const BufferState& values) {
    const Type& to = *target.element;
    const Type& from = *values.element;
    if (to.kind != from.kind) return true;
    if (to.kind != Type::Kind::scalar) return false;
    if (to.scalar == Scalar::pointer && target.view.shape.empty())
        return !values.is_scalar || values.dtype->scalar != Scalar::u64;
    const auto is_untyped = [](const BufferState& state) {
        return state.origin == Buffer::Origin::bytes && !state.view.shape.empty();
    };
    return to.scalar != from.scalar && (is_untyped(target) || is_untyped(values));
}

void assign_buffer(const Buffer& target, const Buffer& values) {
    const BufferState& to = description_of(target);
    const BufferState& from = description_of(values);
    if (is_for_write(to, from)) return target.write(values);
    if (to.memory == from.memory && to.view == from.view && same_type(*to.element, *from.element))
        return;
    if (to.context() != from.context()) require_device("an assignment", values, target.device());
    store(target, converted_for(target, fitted(values, target.shape())));
}

void assign_source(const Buffer& target, const Source& source) {
    description_of(target).require_writable();
    if (const auto* values = std::get_if<Buffer>(&source)) return assign_buffer(target, *values);
    const auto* number = std::get_if<Number>(&source);
    if (number == nullptr) return write_from_host(target, std::get<Value>(source));
    if (!is_computable(target)) return write_from_host(target, value_for(target, *number));
    const array::Constant constant = constant_for(target, *number);
    if (target.count() != 0) array::assign(target, constant);
}

/// Returns whether values of this shape are the same along the `count` axes of a selection that
/// come before its last `trailing` axes.
bool is_uniform(const Shape& shape, std::size_t count, std::size_t trailing) {
    for (std::size_t back = trailing + 1; back <= std::min(shape.size(), trailing + count);
         ++back) {
        if (shape[shape.size() - back] != 1) return false;
    }
    return true;
}

/// Writes through one mask on the device without waiting to count its elements, which is possible
/// if all of them get the same values. Returns whether it did.
bool write_through_mask(const Selection& selection, const Source& source) {
    const Lookup& lookup = selection.lookups[0];
    const auto* mask = std::get_if<Buffer>(&lookup.index);
    if (selection.lookups.size() != 1 || mask == nullptr || !lookup.is_mask) return false;
    const auto* host = std::get_if<Value>(&source);
    if (mask->count() == 0 || (host != nullptr && host->get_if<Bytes>() != nullptr)) return false;
    const std::size_t trailing = selection.view.shape.size() - selection.position;
    if (!is_uniform(shape_of(source, selection.base), 1, trailing)) return false;

    const Buffer one = frame_of(selection, {1}, {0});
    Buffer values = fitted(staged(source, one), one.shape());
    if (values.shape().size() > trailing) {
        // The values' axis for the selected elements gives way to the axes of the mask.
        layout::Strided view = description_of(values).view;
        const auto at = static_cast<std::ptrdiff_t>(view.shape.size() - trailing - 1);
        view.shape.insert(view.shape.erase(view.shape.begin() + at), lookup.lengths.size(), 1);
        view.strides.insert(view.strides.erase(view.strides.begin() + at), lookup.lengths.size(),
                            0);
        values = runtime::strided_view_of(values, std::move(view));
    }
    scatter_elements(frame_of(selection, lookup.lengths, lookup.strides), {}, values,
                     with_trailing_axes(*mask, trailing));
    return true;
}

/// Returns booleans that are true at the last occurrence of each index. Every occurrence offers its
/// position to a scratch element for its index, which keeps the highest.
Buffer last_occurrences(const Gathering& gathering) {
    const Device device = gathering.frame.device();
    Shape shape = gathering.shape;
    shape.insert(shape.end(), gathering.trailing_axes, 1);
    const Buffer order = counting(product(shape), device);
    const Scalar type = order.dtype()->scalar;
    const Buffer positions =
        runtime::strided_view_of(order, layout::packed_view(shape, size_of(type)));

    std::vector<array::Subscript> subscripts = gathering.subscripts;
    std::uint64_t count = 1;
    for (array::Subscript& subscript : subscripts) {
        subscript.stride = static_cast<std::int64_t>(count * size_of(type));
        count *= subscript.length;
    }
    // Only the elements that are indexed get a first value, so few indices take little time.
    const Buffer scratch = runtime::strided_view_of(Buffer::empty({count}, order.dtype(), device),
                                                    {shape, Strides(shape.size(), 0), 0});
    array::scatter(scratch, subscripts, positions);
    array::scatter(scratch, subscripts, positions, array::Combine::max);
    return equal(array::gather(scratch, subscripts), positions);
}

void require_writable(const Selection& selection) {
    description_of(selection.base).refuse_element_copy("write to");
    layout::Strided view = selection.view;
    for (const Lookup& lookup : selection.lookups) {
        view.shape.insert(view.shape.end(), lookup.lengths.begin(), lookup.lengths.end());
        view.strides.insert(view.strides.end(), lookup.strides.begin(), lookup.strides.end());
    }
    description_of(runtime::strided_view_of(selection.base, std::move(view))).require_writable();
}

}  // namespace

void write_selection(Selection selection, const Source& source, IndexMode mode) {
    if (selection.lookups.empty()) {
        description_of(selection.base).refuse_element_copy("write to");
        return assign_source(selected_view(std::move(selection)), source);
    }
    require_writable(selection);
    if (write_through_mask(selection, source)) return;
    const Gathering gathering = gathering_of(selection, mode, true);
    const Buffer& frame = gathering.frame;
    const Buffer values = fitted(staged(source, frame), frame.shape());
    const bool any_will_do =
        gathering.is_distinct || frame.count() == 0 ||
        is_uniform(values.shape(), gathering.shape.size(), gathering.trailing_axes);
    scatter_elements(frame, gathering.subscripts, values,
                     any_will_do ? std::nullopt : std::optional(last_occurrences(gathering)));
}

void assign_where(const Buffer& target, const Source& source, const Buffer& where) {
    description_of(target).require_writable();
    require_device("an assignment", where, target.device());
    scatter_elements(target, {}, fitted(staged(source, target), target.shape()),
                     fitted(where, target.shape()));
}

void assign(const Buffer& target, const ArrayLike& value) {
    assign_source(target, source_of(value));
}

void set_item(const Buffer& x, const Key& key, const ArrayLike& value) {
    write_selection(selection_of(x, key), source_of(value));
}

void write_item(const Buffer& x, const Key& key, const Value& value) {
    write_selection(selection_of(x, key), source_in(value));
}

void accumulate_at(Accumulation operation, const Buffer& x, const Key& key,
                   const ArrayLike& values) {
    using enum array::Combine;
    constexpr std::array combines{add, add, multiply, min, max};
    const Selection selection = selection_of(x, key);
    const Scalar type = scalar_of("at", selection.base);
    array::require_support(type, x.device().info());
    require_writable(selection);
    if (const auto* buffer = values.get_if<Buffer>()) {
        const Scalar given = scalar_of("at", *buffer);
        if (!can_cast(given, type, Casting::same_kind) &&
            !(is_integer(given) && is_integer(type))) {
            throw TypeError(text::cat("at: values of ", name_of(given), " cannot be combined into ",
                                      name_of(type), " without loss. Convert them with astype."));
        }
    }
    const Gathering gathering = gathering_of(selection, IndexMode::raise, false);
    Buffer terms = fitted(staged(source_of(values), gathering.frame), gathering.frame.shape());
    if (operation == Accumulation::subtract) terms = negative(terms);
    if (gathering.frame.count() == 0) return;
    array::scatter(gathering.frame, gathering.subscripts, terms,
                   combines.at(static_cast<std::size_t>(operation)));
}

}  // namespace pumice::numpy
