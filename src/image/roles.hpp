#pragma once

// Decides which of a kernel's textures `apply` treats as the source and as the target. Users need
// not name them: the target is the 2D texture that the shader writes, and the source is the one
// that it reads and that nothing else is bound to.

#include <cstddef>

#include "pumice/apply.hpp"

namespace pumice::image {

/// The positions of the source and the target among a kernel's parameters. They are equal for a
/// shader that works in place.
struct Roles {
    std::size_t source = 0, target = 0;
};

/// Finds the source and the target. Throws a BindingError if either is missing or ambiguous.
Roles find_roles(const Kernel& kernel, const ApplyOptions& options);

/// Whether a parameter is a 2D texture with no layers and one sample for each pixel.
bool is_plain_2d(const Parameter& parameter);

/// Returns the value that `bindings` gives a parameter, or null. It may be given by its own name,
/// or as a part of the value for its struct or array.
const Value* bound_value(const Record& bindings, const Parameter& parameter);

}  // namespace pumice::image
