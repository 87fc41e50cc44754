#pragma once

// Makes the packed arrays that kernels from `array_kernel_for` read and write, and runs the
// kernels.

#include <cstdint>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/kernel.hpp"
#include "runtime/kernel/array_arguments.hpp"

namespace pumice::ops {

/// Makes a row-major array with undefined contents. It is quicker than Buffer::empty, since it
/// builds no Layout.
Buffer new_array(Scalar type, Shape shape, const Device& device);

/// Returns a view of consecutive elements of a packed array, from element `first` on.
Buffer packed_part(const Buffer& packed, Shape shape, std::uint64_t first = 0);

/// Returns the values as `type`, packed from a multiple of `alignment` bytes. It copies only if it
/// must.
Buffer packed_as(const Buffer& x, Scalar type, std::uint64_t alignment = 1);

/// Adds an argument of the type `array::glsl_index_type(wide)`.
void add_index(runtime::ArrayArguments& arguments, std::uint64_t index, bool wide);

/// Dispatches workgroups that each move about `group_bytes`, in the pieces of pieces.hpp. The first
/// member of the arguments is a uint that takes the index of each piece's first workgroup.
void dispatch_in_pieces(const Kernel& kernel, runtime::ArrayArguments& arguments,
                        std::uint64_t groups, std::uint64_t group_bytes, const Device& device);

}  // namespace pumice::ops
