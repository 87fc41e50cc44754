#pragma once

// Resolves a key in two steps. `selection_of` applies its integers, slices and member paths, which
// needs no device. `gathering_of` then turns its arrays into the subscripts of a gather or scatter.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "array/array.hpp"
#include "layout/types/strided.hpp"
#include "pumice/numpy/indexing.hpp"

namespace pumice::numpy {

/// A Lookup is an array of indices or a mask in a key, with the axes that it indexes.
struct Lookup {
    /// A Buffer, an Array or a bool.
    Index index;
    bool is_mask = false;
    Shape lengths;
    Strides strides;
};

/// A Selection is a key that has been matched with the axes of an array.
struct Selection {
    /// The array, or the part of it that the key's member paths name.
    Buffer base;
    /// The axes that remain of `base`, apart from those of the lookups.
    layout::Strided view;
    std::vector<Lookup> lookups{};
    /// The number of axes of `view` that come before those which the lookups give to the result.
    std::size_t position = 0;
    bool has_ellipsis = false;
};

Selection selection_of(const Buffer& x, const Key& key);
/// Returns the view that a selection without lookups stands for.
Buffer selected_view(Selection selection);
/// Returns the selected view with more axes inserted at the selection's `position`.
Buffer frame_of(const Selection& selection, const Shape& lengths, const Strides& strides);

/// A Gathering says where the elements are that a selection's lookups choose.
struct Gathering {
    Buffer frame;
    std::vector<array::Subscript> subscripts;
    /// The shape to which the indices broadcast, and the number of the frame's axes after theirs.
    Shape shape;
    std::size_t trailing_axes = 0;
    /// Whether it is known that no element is chosen twice.
    bool is_distinct = false;
};

/// Checks and uploads host indices, and waits for the positions that masks on the device select.
/// Host indices are searched for repeats only `to_write`.
Gathering gathering_of(const Selection& selection, IndexMode mode, bool to_write);

/// Returns an index counted from the start. Throws an IndexError if it is out of range.
std::uint64_t resolve_index(std::int64_t index, std::uint64_t length);
/// Returns indices that are wrapped or clipped to a length, or unchanged for `IndexMode::raise`.
Buffer confined(const Buffer& indices, std::uint64_t length, IndexMode mode);
/// Returns whether an item of a key is an integer on the device that stands for a NumPy scalar.
bool is_device_integer(const Index& index);
/// Waits for such an integer, and returns it.
std::int64_t read_integer(const Index& index);

}  // namespace pumice::numpy
