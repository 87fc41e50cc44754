#pragma once

#include "pumice/type.hpp"

namespace pumice {

/// Returns the field of a pointer's Type that holds the alignment which the shader's accesses
/// assume of its address, or 0 if that is not known. Only a matrix has another use for the field.
template <class PointerType>
auto& pointer_alignment(PointerType& pointer) {
    return pointer.columns;
}

}  // namespace pumice
