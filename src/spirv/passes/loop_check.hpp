#pragma once

// Detects loops that lavapipe has cut short.
//
// Before Mesa 25.0, lavapipe gives each subgroup one counter of 65,535, and decrements it at the
// end of every iteration of every loop. Once it reaches zero, each loop ends after its current
// iteration. The counter is never reset, so one test at the end of the shader covers all loops: a
// short loop of pumice's own then fails to run to its end.

#include <cstdint>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// The contents of the storage buffer that `with_loop_check` adds.
struct LoopReport {
    /// The length of the test loop. It is read from memory so that no compiler can unroll the loop.
    /// Two would be too few, since Mesa moves the work of the first iterations in front of it.
    std::uint32_t iterations = 8;
    /// The tag of a program whose counter ran out, or 0.
    std::uint32_t tag = 0;
};

bool has_loops(const Program& program);

/// Makes a program of any stage write `tag`, which is not 0, to a LoopReport if its loops have used
/// up the counter. Appends the parameter for that buffer, in a new slot.
Program with_loop_check(Program program, std::uint32_t tag);

}  // namespace pumice::spirv
