// Implements reading `x[key]`.

#include <algorithm>
#include <utility>

#include "numpy/indexing/elements.hpp"
#include "numpy/indexing/selection.hpp"
#include "pumice/error.hpp"
#include "pumice/graph.hpp"
#include "pumice/numpy/indexing.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/nested_buffers.hpp"

namespace pumice::numpy {
namespace {

using runtime::is_one_number;

/// A Found is what a key selects. If it `is_element`, it is the view of a number that has yet to be
/// copied.
struct Found {
    Buffer buffer;
    bool is_element = false;
};

Found item_of(const Buffer& x, const Key& key) {
    Selection selection = selection_of(x, key);
    if (selection.lookups.empty()) {
        const bool has_ellipsis = selection.has_ellipsis;
        Buffer view = selected_view(std::move(selection));
        const bool is_element = !has_ellipsis && is_one_number(view);
        return {std::move(view), is_element};
    }
    const bool by_integers = std::ranges::all_of(
        selection.lookups, [](const Lookup& lookup) { return is_device_integer(lookup.index); });
    const bool gives_number = selection.view.shape.empty() && !selection.has_ellipsis &&
                              selection.base.dtype()->kind == Type::Kind::scalar;
    if (!by_integers || gives_number) {
        const Gathering gathering = gathering_of(selection, IndexMode::raise, false);
        Buffer gathered = gather_elements(gathering.frame, gathering.subscripts);
        if (gives_number && gathered.is_scalar())
            return {runtime::as_element_copy(std::move(gathered))};
        return {std::move(gathered)};
    }
    // NumPy gives a view here, and a write to a copy would be lost. A view needs the integers.
    if (Graph::recording()) {
        throw Error(
            "While a graph is recorded, an integer that is computed on the device cannot select a "
            "view.\n  For a copy, use take(x, i, axis=0) or x[i[...]]. To write, give the whole "
            "key "
            "at once, as in x[i, j] = value, or x[i[...]] += value.");
    }
    Key known = key;
    for (Index& index : known) {
        if (is_device_integer(index)) index = read_integer(index);
    }
    return item_of(x, known);
}

Buffer result_of(Found item) {
    return item.is_element ? runtime::as_element_copy(copy_of(item.buffer, true))
                           : std::move(item.buffer);
}

}  // namespace

Buffer get_item(const Buffer& x, const Key& key) { return result_of(item_of(x, key)); }

Item read_item(const Buffer& x, const Key& key) {
    Found item = item_of(x, key);
    if (is_one_number(item.buffer) &&
        (x.origin() != Buffer::Origin::array || !is_computable(item.buffer)))
        return {item.buffer, item.buffer.read()};
    return {result_of(std::move(item))};
}

}  // namespace pumice::numpy
