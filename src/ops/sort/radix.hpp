#pragma once

// A stable least-significant-digit radix sort of 32-bit keys. See shaders/sort.glsl.

#include <cstdint>

#include "pumice/buffer.hpp"
#include "pumice/ops.hpp"

namespace pumice::ops {

/// What moves with the keys: nothing, 32-bit values, or each key's first position in its row.
enum class Payload : std::uint8_t { nothing, values, indices };

/// Sorts along the last axis by the lowest `key_bytes` of the keys, and returns the sorted keys and
/// the payload as untyped words. Both Buffers must be packed and not empty, and fit in a binding.
Sorted<Buffer> radix_sort(const Buffer& keys, Payload payload, const Buffer& values,
                          std::uint32_t key_bytes = 4);

}  // namespace pumice::ops
