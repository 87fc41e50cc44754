#pragma once

#include "pumice/kernel.hpp"
#include "runtime/kernel/executable.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// Throws a BindingError if one of these threads would certainly index an array by its id beyond
/// the array's end. `arguments` give the sizes of the buffers. The grid must have passed
/// `Executable::check_grid`.
void check_array_lengths(const Executable& executable, const vulkan::Arguments& arguments,
                         const Threads& threads);

}  // namespace pumice::runtime
