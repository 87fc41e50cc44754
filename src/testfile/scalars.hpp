#pragma once

// Kinds of scalar.

#include "pumice/type.hpp"

namespace pumice::testfile {

inline bool is_signed_integer(Scalar scalar) { return name_of(scalar).starts_with("int"); }
inline bool is_unsigned_integer(Scalar scalar) { return name_of(scalar).starts_with("uint"); }
inline bool is_float(Scalar scalar) { return scalar >= Scalar::f16 && scalar != Scalar::pointer; }

}  // namespace pumice::testfile
