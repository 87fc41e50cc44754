#pragma once

// Decides which of a kernel's textures `apply` treats as the source and as the target. Users need
// not name them: the target is the texture that the shader writes, and the source is the one that
// it reads, of those that nothing else is bound to.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "pumice/apply.hpp"

namespace pumice::image {

/// The positions of a step's textures among its kernel's parameters.
struct Roles {
    /// They are equal for a shader that works in place. One that makes a picture from nothing has
    /// no source, and one that only measures the image has no target.
    std::optional<std::size_t> source{}, target{};
    /// The other unbound textures that the shader writes.
    std::vector<std::size_t> other_targets{};
};

/// Where a step stands in its pipeline.
struct StepPlace {
    /// Whether there is an image for it to read.
    bool has_image = true;
    /// Whether it is the last step, which alone may write several unbound textures.
    bool is_last = true;
    /// Whether it runs more than once, so that it matters which texture is the target.
    bool repeats = false;
};

/// Returns 3 if the step's source and target are to be found among 3D textures, and else 2.
std::uint32_t axes_of(const ApplyStep& step);

/// Throws a BindingError if a source or a target is missing or ambiguous.
Roles find_roles(const ApplyStep& step, const StepPlace& place);

/// Whether a parameter is a texture of so many axes, with no layers and one sample for each pixel.
bool is_plain(const Parameter& parameter, std::uint32_t axes);

/// Returns the value that `bindings` gives a parameter, or null. It may be given by its own name,
/// or as a part of the value for its struct or array.
const Value* bound_value(const Record& bindings, const Parameter& parameter);

}  // namespace pumice::image
