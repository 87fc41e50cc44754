#pragma once

// Lets one dispatch run as several, for a grid that exceeds maxComputeWorkGroupCount or an image
// that is processed in tiles. Each part gets its offset in a uniform buffer, and the rewritten code
// adds that to the built-in ids, so that the shader sees a single large dispatch.

#include <array>
#include <cstdint>
#include <string_view>

#include "spirv/ir/builder.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// The contents of the uniform buffer: this part's first workgroup, and the workgroup count of the
/// whole grid. The fourth component of each is padding.
struct GridPart {
    std::array<std::uint32_t, 4> first{};
    std::array<std::uint32_t, 4> total{};
};

/// The name of the hidden parameter that holds the GridPart.
constexpr std::string_view grid_parameter = "<grid>";

/// Rewrites a program so that WorkgroupId, GlobalInvocationId and NumWorkgroups refer to the whole
/// grid. Appends the parameter `grid_parameter`, in a new slot.
Program with_grid_offset(const Program& program);

/// Emits the built-in ids and counts of the whole grid, as unsigned vectors, in any program. A pass
/// that follows `with_grid_offset` needs this, since the inputs hold only the part's own values.
class WholeGrid {
public:
    WholeGrid(const Program& program, const Module& module);

    Id global_id(Builder& code) const;
    Id workgroup_id(Builder& code) const;
    Id workgroup_count(Builder& code) const;
    /// Emits the number of invocations on each axis, modulo 2^32.
    Id thread_count(Builder& code) const;

private:
    Id in_threads(Builder& code, Id workgroups) const;

    std::array<std::uint32_t, 3> workgroup_size_;
    /// The uniform buffer that holds the GridPart, or 0 if the program has no grid offset.
    Id part_ = 0;
};

}  // namespace pumice::spirv
