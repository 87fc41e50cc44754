#include "numpy/indexing/selection.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>

#include "layout/types/shapes.hpp"
#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "pumice/error.hpp"
#include "pumice/graph.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using runtime::BufferState;
using runtime::description_of;
using Indices = std::span<const Index>;

template <class T>
bool holds(const Index& index) {
    return std::holds_alternative<T>(index);
}

/// A Range is the elements that a slice selects along an axis.
struct Range {
    std::int64_t first = 0;
    std::uint64_t count = 0;
    std::int64_t step = 1;
};

Range range_of(const Slice& slice, std::uint64_t length) {
    if (slice.step == 0) throw ValueError("The step of a slice cannot be zero.");
    const auto size = static_cast<std::int64_t>(length);
    const bool forwards = slice.step > 0;
    const std::int64_t low = forwards ? 0 : -1, high = size + low;
    const auto clamped = [&](std::int64_t at) {
        return std::clamp(at < 0 ? at + size : at, low, high);
    };
    const std::int64_t first = slice.start ? clamped(*slice.start) : forwards ? low : high;
    const std::int64_t stop = slice.stop ? clamped(*slice.stop) : forwards ? high : low;
    if (forwards ? stop <= first : stop >= first) return {};
    const std::int64_t steps = (stop - first + (forwards ? -1 : 1)) / slice.step;
    return {first, static_cast<std::uint64_t>(steps) + 1, steps == 0 ? 1 : slice.step};
}

/// Returns whether an array in a key is a mask, and throws unless it holds booleans or integers.
bool is_mask(const Type& element) {
    if (element.kind == Type::Kind::scalar && element.scalar == Scalar::boolean) return true;
    if (element.kind == Type::Kind::scalar && is_integer(element.scalar)) return false;
    throw IndexError(
        text::cat("An array of indices must hold integers or booleans, not ", element.name, "."));
}

/// Returns the shape of a mask, or null if `index` is anything else.
const Shape* mask_shape(const Index& index) {
    static const Shape none;
    if (const auto* buffer = std::get_if<Buffer>(&index))
        return is_mask(*buffer->dtype()) ? &buffer->shape() : nullptr;
    if (const auto* array = std::get_if<Array>(&index)) {
        layout::require_element(*array);
        return is_mask(*array->element) ? &array->shape : nullptr;
    }
    return holds<bool>(index) ? &none : nullptr;
}

/// Returns the number of axes that an item of a key indexes, which for an ellipsis is not yet
/// known.
std::size_t axes_taken_by(const Index& index) {
    if (holds<std::int64_t>(index) || holds<Slice>(index)) return 1;
    if (holds<Ellipsis>(index) || holds<NewAxis>(index)) return 0;
    const Shape* mask = mask_shape(index);
    return mask != nullptr ? mask->size() : 1;
}

[[noreturn]] void throw_too_many(const Buffer& x, std::size_t count) {
    const std::vector<Member>& members = x.dtype()->members;
    const std::string remedy =
        members.empty() ? ""
                        : text::cat(" Name a member, as in buffer[\"", members.back().name, "\"].");
    throw IndexError(text::cat("Too many indices for an array of shape ", shape_text(x.shape()),
                               ": the key indexes ", count, count == 1 ? " axis." : " axes.",
                               remedy));
}

/// Returns whether the Layout of `x` may say more than its shape does: where padding lies, and the
/// paths of members. A part of such a Buffer needs a Layout too, to bind to a shader's block.
bool has_shader_layout(const BufferState& x) {
    if (x.view.shape.empty() || !x.has_own_layout()) return false;
    if (x.element->kind == Type::Kind::structure) return true;
    if (!x.is_packed()) return true;
    return x.view.shape[0] == 1 &&
           std::cmp_greater(x.view.strides[0], product(x.view.shape) * x.element->size);
}

/// Returns the part that a valid key selects, if it is integers and then at most one ascending
/// slice.
std::optional<Buffer> part_of(Buffer x, Indices key) {
    const auto selects_all = [](const Index& index) {
        const auto* slice = std::get_if<Slice>(&index);
        if (slice == nullptr) return holds<Ellipsis>(index);
        return slice->step == 1 && slice->start.value_or(0) == 0 &&
               (!slice->stop || *slice->stop == std::numeric_limits<std::int64_t>::max());
    };
    while (!key.empty() && selects_all(key.back())) key = key.first(key.size() - 1);
    for (const Index& index : key) {
        if (const auto* number = std::get_if<std::int64_t>(&index)) {
            x = x.at(resolve_index(*number, x.shape()[0]));
            continue;
        }
        const auto* slice = std::get_if<Slice>(&index);
        if (slice == nullptr || slice->step < 0 || &index != &key.back()) return {};
        const Range range = range_of(*slice, x.shape()[0]);
        x = x.slice(static_cast<std::uint64_t>(range.first), range.count,
                    static_cast<std::uint64_t>(range.step));
    }
    return x;
}

/// Makes the Lookup for an array in a key that meets `axis` of `x`.
Lookup lookup_of(const Index& index, const Buffer& x, std::size_t axis) {
    if (const auto* buffer = std::get_if<Buffer>(&index))
        require_device("indexing", *buffer, x.device());
    const Shape* mask = mask_shape(index);
    Lookup lookup{index, mask != nullptr, {}, {}};
    for (std::size_t i = axis; i < axis + axes_taken_by(index); ++i) {
        lookup.lengths.push_back(x.shape()[i]);
        lookup.strides.push_back(x.strides()[i]);
    }
    // As in NumPy, an empty axis of a mask fits any length.
    const auto fits = [](std::uint64_t own, std::uint64_t length) {
        return own == length || own == 0;
    };
    if (mask != nullptr && !std::ranges::equal(*mask, lookup.lengths, fits)) {
        throw IndexError(text::cat("A mask of shape ", shape_text(*mask),
                                   " does not match the axes that it indexes, of shape ",
                                   shape_text(lookup.lengths), "."));
    }
    return lookup;
}

/// Matches a key that has no member paths with the axes of `x`.
Selection select_axes(const Buffer& x, Indices key) {
    const BufferState& state = description_of(x);
    const layout::Strided& own = state.view;
    Selection selection{.base = x, .view = {{}, {}, own.offset}};
    std::size_t taken = 0, removed = 0, added = 0;
    for (const Index& index : key) {
        if (holds<Ellipsis>(index) && std::exchange(selection.has_ellipsis, true))
            throw IndexError("A key can have only one ellipsis (...).");
        const std::size_t count = axes_taken_by(index);
        taken += count;
        if (!holds<Slice>(index)) removed += count;
        if (holds<NewAxis>(index)) ++added;
    }
    if (taken > own.shape.size()) throw_too_many(x, taken);
    const std::size_t ndim = own.shape.size() - removed + added;
    if (ndim > max_dimensions) {
        throw IndexError(text::cat("The key would give ", ndim, " dimensions, but the limit is ",
                                   max_dimensions, "."));
    }

    layout::Strided& view = selection.view;
    view.shape.reserve(ndim);
    view.strides.reserve(ndim);
    std::size_t axis = 0;
    const auto add = [&](std::uint64_t length, std::int64_t stride) {
        view.shape.push_back(length);
        view.strides.push_back(stride);
    };
    const auto keep_until = [&](std::size_t end) {
        for (; axis < end; ++axis) add(own.shape[axis], own.strides[axis]);
    };
    // The lookups' axes take their place if they and the integers are adjacent, and else go first.
    std::size_t runs = 0;
    bool in_run = false;
    for (const Index& index : key) {
        const bool was_in_run = std::exchange(in_run, false);
        if (const auto* slice = std::get_if<Slice>(&index)) {
            const Range range = range_of(*slice, own.shape[axis]);
            view.offset += range.first * own.strides[axis];
            add(range.count, range.step * own.strides[axis++]);
        } else if (holds<NewAxis>(index)) {
            add(1, 0);
        } else if (holds<Ellipsis>(index)) {
            keep_until(axis + own.shape.size() - taken);
        } else {
            in_run = true;
            if (!was_in_run) selection.position = ++runs == 1 ? view.shape.size() : 0;
            if (const auto* number = std::get_if<std::int64_t>(&index)) {
                const std::uint64_t at = resolve_index(*number, own.shape[axis]);
                view.offset += static_cast<std::int64_t>(at) * own.strides[axis++];
            } else {
                axis += selection.lookups.emplace_back(lookup_of(index, x, axis)).lengths.size();
            }
        }
    }
    keep_until(own.shape.size());
    // An empty view stays where it is, so that its offset is inside the memory.
    if (std::ranges::find(view.shape, 0U) != view.shape.end()) view.offset = own.offset;

    if (selection.lookups.empty() && has_shader_layout(state)) {
        if (std::optional<Buffer> part = part_of(x, key)) {
            selection.base = std::move(*part);
            view = description_of(selection.base).view;
        }
    }
    return selection;
}

}  // namespace

Selection selection_of(const Buffer& x, const Key& key) {
    // An integer selects a member of one struct, as it does of NumPy's scalar of a structured type.
    const std::vector<Member>& members = x.dtype()->members;
    if (members.size() > 1 && x.shape().empty() && key.size() == 1 && holds<std::int64_t>(key[0])) {
        const std::uint64_t at = resolve_index(std::get<std::int64_t>(key[0]), members.size());
        return select_axes(x.member(members[at].name), {});
    }
    if (std::ranges::none_of(key, holds<std::string>)) return select_axes(x, key);

    // Integers before a path narrow the Buffer first. After any other item, a path is a field of
    // every element, and the items around it index that field's array.
    Buffer part = x;
    Key rest;
    for (const Index& index : key) {
        const auto* path = std::get_if<std::string>(&index);
        if (path == nullptr) {
            const bool reads = is_device_integer(index) && !Graph::recording();
            rest.push_back(reads ? read_integer(index) : index);
            continue;
        }
        if (std::ranges::all_of(rest, holds<std::int64_t>)) {
            part = selected_view(select_axes(part, rest));
            rest.clear();
        }
        part = part.member(*path);
    }
    return select_axes(part, rest);
}

Buffer selected_view(Selection selection) {
    const BufferState& base = description_of(selection.base);
    if (selection.view == base.view && !base.is_scalar) return std::move(selection.base);
    return runtime::strided_view_of(selection.base, std::move(selection.view));
}

Buffer frame_of(const Selection& selection, const Shape& lengths, const Strides& strides) {
    layout::Strided view = selection.view;
    const auto at = static_cast<std::ptrdiff_t>(selection.position);
    view.shape.insert(view.shape.begin() + at, lengths.begin(), lengths.end());
    view.strides.insert(view.strides.begin() + at, strides.begin(), strides.end());
    if (view.shape.size() > max_dimensions)
        throw IndexError(
            text::cat("The key would give more than ", max_dimensions, " dimensions."));
    return runtime::strided_view_of(selection.base, std::move(view));
}

std::uint64_t resolve_index(std::int64_t index, std::uint64_t length) {
    const auto size = static_cast<std::int64_t>(length);
    if (index >= -size && index < size)
        return static_cast<std::uint64_t>(index < 0 ? index + size : index);
    throw IndexError(text::cat("Index ", index, " is out of range for a length of ", length, "."));
}

bool is_device_integer(const Index& index) {
    const auto* buffer = std::get_if<Buffer>(&index);
    return buffer != nullptr && buffer->is_scalar() && is_integer(buffer->dtype()->scalar);
}

std::int64_t read_integer(const Index& index) {
    return std::get<Buffer>(index).read().to<std::int64_t>();
}

}  // namespace pumice::numpy
