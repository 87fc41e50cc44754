#pragma once

// Corrections to what Slang emits for -fvk-use-dx-layout. They run before validation.

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Pads each struct in a storage buffer to a multiple of its widest scalar, as Direct3D does. Slang
/// lets the next member start in that padding.
void pad_nested_structs(Module& module);

/// Direct3D puts a constant in the register that a matrix's last vector leaves partly free, but a
/// ColMajor matrix of SPIR-V owns that space. In each uniform block where that happens, this
/// declares such matrices as arrays of vectors, which end with their last element.
void free_matrix_padding(Module& module);

}  // namespace pumice::spirv
