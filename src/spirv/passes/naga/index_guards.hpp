#pragma once

#include <cstdint>
#include <set>
#include <span>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Adds WGSL's bounds checks to a module that naga wrote without its own: a write out of bounds is
/// dropped, a read gives zero, and neither reaches another element or member. naga's checks fail on
/// atomics, skip arrays of resources, and cover either every index into a buffer or none.
///
/// `robust_buffers` says that the device has robustBufferAccess2. An index into a runtime array is
/// then only kept from overflowing as a byte offset, and the device does the rest.
Words with_index_guards(std::span<const std::uint32_t> code, bool robust_buffers);

/// Returns whether `with_index_guards` has added anything to the module.
bool has_index_guards(const Module& module);
/// Returns whether `with_index_guards` added this function, OpSelect, comparison, conversion or
/// length query. With all indices in bounds, the function takes the merge block of each selection,
/// and the OpSelect gives its first value.
bool is_index_guard(const Module& module, Id id);

/// Makes every guard take the indices into these variables' runtime arrays as in bounds. Such
/// guards assume 32-bit offsets, so a pass that lifts that limit must check the indices itself.
void remove_end_guards(Module& module, const std::set<Id>& variables);
/// Returns the index as the shader computed it, if `index` is a guard's replacement for one, and
/// otherwise `index` itself.
Id unguarded_index(const Module& module, Id index);

}  // namespace pumice::spirv
