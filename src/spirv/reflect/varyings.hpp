#pragma once

// Reflects the inputs and outputs of a vertex or fragment stage, so that a draw can check that its
// stages and attachments match.

#include <cstdint>
#include <map>

#include "pumice/type.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// The type of the value at one location.
struct Varying {
    /// f32, i32 or u32. Scalars of other widths count as the 32-bit type of their kind.
    Scalar kind = Scalar::f32;
    /// The number of components up to the last one that is occupied.
    std::uint32_t components = 0;
};

/// A stage's inputs and outputs, keyed by location. Built-ins, and variables that the code never
/// uses, are left out.
struct Varyings {
    std::map<std::uint32_t, Varying> inputs, outputs;
};

Varyings varyings_of(const Program& program);

}  // namespace pumice::spirv
