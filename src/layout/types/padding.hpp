#pragma once

#include "pumice/type.hpp"

namespace pumice::layout {

/// Returns whether reading the bytes of a `stored` as a `seen` would take any padding of `stored`
/// for data. Neither type may be interleaved or have a run-time array, and `seen` must not extend
/// beyond `stored`.
bool exposes_padding(const Type& stored, const Type& seen);

}  // namespace pumice::layout
