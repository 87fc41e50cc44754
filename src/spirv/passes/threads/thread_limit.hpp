#pragma once

// Vulkan runs whole workgroups, so a dispatch usually has surplus invocations beyond those that the
// user asked for. This pass makes them return before any of the shader's own code. The limit is an
// argument of each dispatch, so one pipeline serves every count; or it is a constant.

#include <array>
#include <cstdint>
#include <optional>

#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// A program with a thread limit, and the place where it expects that limit.
struct ThreadLimitedProgram {
    Program program;
    /// The byte offset, after the shader's own push constants, of three words that hold the last
    /// global id to run on each axis.
    ///
    /// If the push constants cannot be extended, there is no offset, and the program has one more
    /// parameter: a uniform buffer whose three words are the number of surplus invocations on each
    /// axis. Those are less than the workgroup size, so the host can tabulate every case.
    std::optional<std::uint32_t> push_offset;
};

/// Adds the thread limit to a program for which `needs_whole_workgroups` is false. The limit refers
/// to the whole grid, so this pass comes after `with_grid_offset`. `used_push_bytes` is the size of
/// the program's own push constants, and `max_push_bytes` is the device's maxPushConstantsSize.
ThreadLimitedProgram with_thread_limit(Program program, std::uint64_t used_push_bytes,
                                       std::uint64_t max_push_bytes);

/// Does the same for one count of threads: `last` is the last global id to run on each axis.
Program with_fixed_thread_limit(Program program, const std::array<std::uint32_t, 3>& last);

}  // namespace pumice::spirv
