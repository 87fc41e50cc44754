#pragma once

// Indexing gives one number as a copy, as NumPy does. A write to that copy would not reach the
// array, so the copy is marked, and BufferState::require_writable refuses it.

#include "pumice/buffer.hpp"

namespace pumice::runtime {

class BufferState;

/// Marks a new Buffer that `is_scalar`, and that nothing else refers to yet. Returns it.
Buffer as_element_copy(Buffer number);
/// Throws a TypeError, "Cannot `action` ...", if the Buffer has been marked.
void refuse_element_copy(const BufferState& state, const char* action);

}  // namespace pumice::runtime
