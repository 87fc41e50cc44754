#pragma once

// Transforms whose length has only small prime factors, by Stockham's algorithm on two levels.
//
// The length is split into factors that fit in shared memory. Each factor is a *pass* over device
// memory, which joins that many of the transforms that the earlier passes made. Within a pass, a
// workgroup splits the factor again into *stages*, each of one radix. Both levels leave their
// results in order, so nothing is transposed or bit-reversed.

#include <cstdint>
#include <string_view>

#include "ops/fft/fft.hpp"
#include "ops/kernels.hpp"
#include "pumice/buffer.hpp"
#include "runtime/kernel/array_arguments.hpp"

namespace pumice::ops::fft {

/// A Batch is a packed array of complex numbers with the shape (outer, length, inner), whose middle
/// axis is transformed. The Buffer only gives the memory: its own type and shape do not matter.
struct Batch {
    Buffer data;
    Scalar type;
    std::uint64_t outer, length, inner;

    std::uint64_t count() const { return outer * length * inner; }
    /// Returns whether kernels need 64-bit indices for it.
    bool is_wide() const;
    /// Returns a new Batch with another length and undefined contents.
    Batch empty_with_length(std::uint64_t new_length) const;
};

/// Returns the Variant of one of the shaders in this folder, with the macros that all of them need.
Variant variant_for(std::string_view file, Scalar type, bool wide, std::uint32_t threads,
                    const DeviceInfo& device);
/// Returns the workgroup size of the kernels that serve every length.
std::uint32_t general_threads(const DeviceInfo& device);
/// Returns the arguments with which every kernel's block starts.
runtime::ArrayArguments arguments_for(const Batch& source, const Batch& target, const Buffer& table,
                                      double scale, const DeviceInfo& device);

/// Returns whether `run_passes` takes this length.
bool has_small_factors(std::uint64_t length);
Batch run_passes(Batch batch, Direction direction, double scale);

}  // namespace pumice::ops::fft
