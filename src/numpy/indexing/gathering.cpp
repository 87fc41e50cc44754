// Turns the arrays of indices and the masks in a key into subscripts.

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/indexing/selection.hpp"
#include "ops/scan/compaction.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

/// A Choice is what one lookup contributes: the shape of its indices, and their subscripts.
struct Choice {
    Shape shape;
    std::vector<array::Subscript> subscripts{};
    bool is_distinct = true;
};

/// Uploads indices that lie within `length`, in the narrowest type that kernels index with.
Buffer uploaded(const std::vector<std::int64_t>& indices, const Shape& shape, std::uint64_t length,
                const Device& device) {
    const Array given = Array::view(indices.data(), scalar_type(Scalar::i64), shape);
    const Array narrow = Array::empty(scalar_type(index_type(length)), shape);
    given.copy_to(narrow);
    return Buffer(narrow, device);
}

std::int64_t confined(std::int64_t index, std::uint64_t length, IndexMode mode) {
    const auto size = static_cast<std::int64_t>(length);
    if (length != 0 && mode == IndexMode::clip) return std::clamp<std::int64_t>(index, 0, size - 1);
    if (length != 0 && mode == IndexMode::wrap) index %= size;
    return static_cast<std::int64_t>(resolve_index(index, length));
}

Choice choose_by_host_indices(const Lookup& lookup, IndexMode mode, bool to_write,
                              const Device& device) {
    const auto& given = std::get<Array>(lookup.index);
    const std::uint64_t length = lookup.lengths[0];
    std::vector<std::int64_t> indices;
    try {
        indices = given.to_vector<std::int64_t>();
    } catch (const BindingError&) {
        throw IndexError(
            text::cat("An index beyond 2^63 is out of range for a length of ", length, "."));
    }
    for (std::int64_t& index : indices) index = confined(index, length, mode);
    Choice choice{given.shape,
                  {{uploaded(indices, given.shape, length, device), length, lookup.strides[0]}}};
    if (to_write) {
        std::ranges::sort(indices);
        choice.is_distinct = std::ranges::adjacent_find(indices) == indices.end();
    }
    return choice;
}

Choice choose_by_host_mask(const Lookup& lookup, const Device& device) {
    const std::vector<std::uint8_t> mask = std::get<Array>(lookup.index).to_vector<std::uint8_t>();
    std::vector<std::int64_t> positions;
    for (std::size_t i = 0; i < mask.size(); ++i) {
        if (mask[i] != 0) positions.push_back(static_cast<std::int64_t>(i));
    }
    Choice choice{{positions.size()}};
    std::vector<std::int64_t> indices(positions.size());
    for (std::size_t axis = lookup.lengths.size(); axis-- > 0;) {
        const std::uint64_t length = lookup.lengths[axis];
        for (std::size_t i = 0; i < positions.size(); ++i) {
            indices[i] = positions[i] % static_cast<std::int64_t>(length);
            positions[i] /= static_cast<std::int64_t>(length);
        }
        choice.subscripts.push_back(
            {uploaded(indices, choice.shape, length, device), length, lookup.strides[axis]});
    }
    return choice;
}

Choice choose_by_device_mask(const Lookup& lookup) {
    const auto& mask = std::get<Buffer>(lookup.index);
    if (mask.count() == 0) return {{0}};
    if (mask.shape().empty()) return {{mask.read().to<bool>() ? 1U : 0U}};
    Buffer positions = ops::true_positions(mask);
    Choice choice{positions.shape()};
    // Axes whose elements are evenly spaced throughout are indexed as one.
    std::uint64_t length = 1;
    std::int64_t stride = 0;
    for (std::size_t axis = lookup.lengths.size(); axis-- > 0;) {
        if (lookup.lengths[axis] == 1) continue;
        if (length > 1 && lookup.strides[axis] != stride * static_cast<std::int64_t>(length)) {
            choice.subscripts.push_back({remainder(positions, length), length, stride});
            positions = floor_divide(positions, std::exchange(length, 1));
        }
        if (length == 1) stride = lookup.strides[axis];
        length *= lookup.lengths[axis];
    }
    choice.subscripts.push_back({positions, length, stride});
    return choice;
}

Choice choice_of(const Lookup& lookup, IndexMode mode, bool to_write, const Device& device) {
    if (const auto* flag = std::get_if<bool>(&lookup.index)) return {{*flag ? 1U : 0U}};
    const auto* indices = std::get_if<Buffer>(&lookup.index);
    if (indices == nullptr) {
        return lookup.is_mask ? choose_by_host_mask(lookup, device)
                              : choose_by_host_indices(lookup, mode, to_write, device);
    }
    if (lookup.is_mask) return choose_by_device_mask(lookup);
    const std::uint64_t length = lookup.lengths[0];
    if (indices->count() == 0) return {indices->shape()};
    if (length == 0) throw IndexError("Every index is out of range for a length of 0.");
    array::require_support(indices->dtype()->scalar, device.info());
    return {
        indices->shape(), {{confined(*indices, length, mode), length, lookup.strides[0]}}, false};
}

}  // namespace

Gathering gathering_of(const Selection& selection, IndexMode mode, bool to_write) {
    const Device device = selection.base.device();
    const std::size_t trailing = selection.view.shape.size() - selection.position;
    std::vector<array::Subscript> subscripts;
    Shape shape;
    std::uint64_t most_distinct = 1;
    for (const Lookup& lookup : selection.lookups) {
        const Choice choice = choice_of(lookup, mode, to_write, device);
        try {
            broadcast_with("indexing", shape, choice.shape);
        } catch (const ValueError& error) {
            throw IndexError(error.what());
        }
        if (choice.is_distinct) most_distinct = std::max(most_distinct, product(choice.shape));
        for (const array::Subscript& it : choice.subscripts)
            subscripts.push_back({with_trailing_axes(it.indices, trailing), it.length, it.stride});
    }
    return {frame_of(selection, shape, Strides(shape.size(), 0)), std::move(subscripts), shape,
            trailing, product(shape) <= most_distinct};
}

Buffer confined(const Buffer& indices, std::uint64_t length, IndexMode mode) {
    if (mode == IndexMode::raise) return indices;
    const Scalar own = indices.dtype()->scalar, needed = index_type(length);
    const Buffer wide = size_of(own) < size_of(needed) ? astype(indices, needed) : indices;
    return mode == IndexMode::wrap ? remainder(wide, length)
                                   : minimum(maximum(wide, 0), length - 1);
}

}  // namespace pumice::numpy
