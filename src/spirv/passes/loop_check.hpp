#pragma once

// Tells the host of loops that have made a shader's results wrong: those that lavapipe has cut
// short, and those that have set an overrun flag.
//
// Before Mesa 25.0, lavapipe gives each subgroup one counter of 65,535, and decrements it at the
// end of every iteration of every loop. Once it reaches zero, each loop ends after its current
// iteration. The counter is never reset, so one test at the end of the shader covers all loops: a
// short loop of pumice's own then fails to run to its end.
//
// An overrun flag is a private boolean that a front end adds, and sets when a loop goes beyond a
// bound. Its name holds the error message, so that the message is cached along with the code.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// The contents of the storage buffer that `with_loop_check` adds.
struct LoopReport {
    /// The length of the test loop. It is read from memory so that no compiler can unroll the loop.
    /// Two would be too few, since Mesa moves the work of the first iterations in front of it.
    std::uint32_t iterations = 8;
    /// The tag of a program whose counter ran out or of a flag that was set, or 0.
    std::uint32_t tag = 0;
};

bool has_loops(const Program& program);

/// Adds an overrun flag that starts as false, and returns its variable.
Id add_overrun_flag(Module& module, std::string_view message);

struct OverrunFlag {
    Id variable = 0;
    std::string message;
    /// The tag that reports it, which is for the caller of `with_loop_check` to choose.
    std::uint32_t tag = 0;
};
std::vector<OverrunFlag> overrun_flags(const Program& program);

/// Makes a program of any stage write to a LoopReport the tag of one of `flags` that is set, or
/// else `tag`, unless that is 0, if its loops have used up the counter. Appends the parameter for
/// that buffer, in a new slot.
Program with_loop_check(Program program, std::uint32_t tag,
                        std::span<const OverrunFlag> flags = {});

}  // namespace pumice::spirv
