#pragma once

// The two stages of a draw are compiled separately, and may come from different shaders. These
// functions check that they fit together, and give them one pipeline layout.

#include "layout/pixels/formats.hpp"
#include "spirv/link/program.hpp"
#include "spirv/reflect/varyings.hpp"

namespace pumice::runtime {

/// Throws a BindingError unless the vertex stage has no inputs, its outputs supply the fragment
/// stage's inputs, and the fragment stage's output suits a target of this format. A driver would
/// supply undefined values without complaint.
void check_stage_interfaces(const spirv::Varyings& vertex, const spirv::Varyings& fragment,
                            const layout::Format& format);

/// Adds the parameters of `vertex` to `both`, which starts as the fragment stage, and renumbers the
/// descriptor bindings in the code of `vertex` to match.
void merge_stage_parameters(spirv::Program& both, spirv::Program& vertex);

}  // namespace pumice::runtime
