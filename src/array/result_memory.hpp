#pragma once

#include "pumice/type.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::array {

/// Returns whether the result of an array operation may hold device addresses, and so must keep
/// their Buffers alive. Tables of addresses are often made before any address is taken.
inline vulkan::HoldsPointers result_holds_pointers(Scalar type) {
    if (type == Scalar::u64) return vulkan::HoldsPointers::yes;
    return type == Scalar::i64 ? vulkan::HoldsPointers::unknown : vulkan::HoldsPointers::no;
}

}  // namespace pumice::array
