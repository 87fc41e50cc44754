#pragma once

// The values that go into and out of a vertex or fragment stage.

#include <cstdint>
#include <map>

#include "pumice/type.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// What lies at one location.
struct Varying {
    /// f32, i32 or u32, whatever the width.
    Scalar kind = Scalar::f32;
    /// Counted from the location's first.
    std::uint32_t components = 0;
};

/// By location. Built-ins, and variables that the code never touches, are left out.
struct Varyings {
    std::map<std::uint32_t, Varying> inputs, outputs;
};

Varyings varyings_of(const Program& program);

}  // namespace pumice::spirv
