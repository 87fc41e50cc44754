#pragma once

// The forms of assignment on which other functions of this layer are built.

#include "numpy/indexing/selection.hpp"
#include "numpy/indexing/values.hpp"

namespace pumice::numpy {

/// Assigns to the selected elements. Where an index is repeated, the last value remains.
void write_selection(Selection selection, const Source& source, IndexMode mode = IndexMode::raise);

/// Assigns to the elements of a view at which the booleans `where`, which are broadcast, are true.
void assign_where(const Buffer& target, const Source& source, const Buffer& where);

}  // namespace pumice::numpy
