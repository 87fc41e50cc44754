#include "pumice/numpy/editing.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/promotion.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/creation.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

/// Returns the positions for `insert`, counted from the start of an axis of this length.
std::vector<std::int64_t> checked_positions(const ArrayLike& given, std::int64_t length) {
    if (product(shape_of(given)) == 0) return {};
    if (!is_integer(type_of("insert", given)) || shape_of(given).size() > 1)
        throw TypeError("insert: the positions must be an integer, or a vector of integers.");
    std::vector<std::int64_t> positions;
    if (const auto* number = given.get_if<Number>()) {
        // No axis is this long, and a double holds every smaller integer.
        positions = {
            static_cast<std::int64_t>(std::clamp(value_of(*number).real(), -0x1p53, 0x1p53))};
    } else {
        const auto* buffer = given.get_if<Buffer>();
        const Array array = buffer != nullptr ? buffer->read() : *given.get_if<Array>();
        positions = array.to_vector<std::int64_t>();
    }
    for (std::int64_t& position : positions) {
        if (position < -length || position > length) {
            throw IndexError(text::cat("insert: position ", position,
                                       " is out of bounds for an axis of length ", length, "."));
        }
        if (position < 0) position += length;
    }
    return positions;
}

/// Returns a mask of this length that is true except where `index` selects.
Buffer all_but(const Index& index, std::uint64_t length, const Device& device) {
    Buffer mask = ones({length}, {Scalar::boolean, device});
    set_item(mask, {index}, false);
    return mask;
}

}  // namespace

Buffer erase(const Buffer& x, const Index& index, std::optional<std::int64_t> axis) {
    const std::uint64_t length =
        axis ? x.shape()[resolve_axis("delete", *axis, x.shape().size())] : x.count();
    return compress(all_but(index, length, x.device()), x, axis);
}

Buffer insert(const Buffer& x, const ArrayLike& positions, const ArrayLike& values,
              std::optional<std::int64_t> axis) {
    if (!axis) return insert(ravel(x), positions, values, 0);
    Shape shape = x.shape();
    const std::size_t along = resolve_axis("insert", *axis, shape.size());
    const auto length = static_cast<std::int64_t>(shape[along]);
    std::vector<std::int64_t> places = checked_positions(positions, length);
    Buffer added = to_buffer("insert", values, scalar_of("insert", x), x.device());
    Index chosen = Slice{};
    if (places.size() == 1) {
        // One position takes any number of slices. If it is a number, they are listed first.
        while (added.shape().size() < shape.size()) added = expand_dims(added);
        if (shape_of(positions).empty()) added = moveaxis(added, 0, *axis);
        shape[along] += added.shape()[along];
        chosen = Slice{places[0], places[0] + static_cast<std::int64_t>(added.shape()[along])};
    } else {
        // Each new slice moves on by the number of those that go before it.
        std::vector<std::size_t> order(places.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](std::size_t i) { return places[i]; });
        for (std::int64_t before = 0; const std::size_t i : order) places[i] += before++;
        shape[along] += places.size();
        chosen = Array::of(places);
    }
    Buffer result = empty_with_elements_of(x, shape);
    Key key(along + 1, Slice{});
    key.back() = chosen;
    set_item(result, key, added);
    key.back() = all_but(chosen, shape[along], x.device());
    set_item(result, key, x);
    return result;
}

}  // namespace pumice::numpy
