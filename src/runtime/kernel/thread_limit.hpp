#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "pumice/device.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// The host's side of `spirv::with_thread_limit`, which tells each dispatch of one pipeline where
/// its surplus threads begin. That takes no allocation and no lock.
class ThreadLimit {
public:
    /// Adds the limit to `program`, whose own push constants have `push_constant_size` bytes.
    ThreadLimit(spirv::Program& program, std::uint64_t push_constant_size, const Device& device);

    /// Returns the size of the pipeline's push constants, including the limit.
    std::uint64_t push_constant_size() const { return push_constant_size_; }

    /// Extends `arguments` so that no thread runs whose global id exceeds `last` on any axis. On
    /// each axis, `last` is in the last workgroup of the grid, or is UINT32_MAX for no limit.
    void add_to(vulkan::Arguments& arguments, const std::array<std::uint32_t, 3>& last) const;

private:
    void make_surplus_table(const Device& device);

    std::array<std::uint32_t, 3> workgroup_size_;
    std::uint64_t push_constant_size_;
    std::optional<std::uint32_t> push_offset_;
    /// If the limit is not in the push constants, this uniform buffer has a row for each number of
    /// surplus threads that there can be, with x varying fastest. A dispatch binds one row.
    vulkan::MemoryPtr surplus_table_;
    std::uint64_t row_bytes_ = 0;
};

}  // namespace pumice::runtime
