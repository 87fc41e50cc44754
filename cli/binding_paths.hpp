#pragma once

// Compares the names that options bind, such as "scene" and "scene.lights[2]". One option may name
// a part of what another names, or the same bytes in another way.

#include <optional>
#include <string>

#include "pumice/kernel.hpp"

namespace pumice::cli {

/// Returns the array's layout if `layout` is a block that holds only an array, as GLSL needs.
/// Returns any other layout as it is.
Layout unwrapped(const Layout& layout);

/// Returns the path of `inner` relative to `outer`: empty if both name the same thing, and nothing
/// if `inner` is not within `outer`.
std::optional<std::string> relative_path(const Kernel& kernel, const std::string& outer,
                                         const std::string& inner);

/// Sorts bindings so that a whole comes before its parts, which then overwrite it. Throws a
/// BindingError if two names mean the same thing.
Record sort_wholes_before_parts(const Kernel& kernel, const Record& values);

}  // namespace pumice::cli
