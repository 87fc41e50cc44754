#pragma once

// Lets one dispatch run as several, for a grid that exceeds maxComputeWorkGroupCount or an image
// that is processed in tiles. Each part gets its offset in a uniform buffer, and the rewritten code
// adds that to the built-in ids, so that the shader sees a single large dispatch.

#include <array>
#include <cstdint>
#include <optional>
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

/// Emits the code that turns a part's built-in ids into those of the whole grid. A later pass that
/// reads the built-ins itself needs this too, since the inputs still hold the part's own values.
class GridOffset {
public:
    /// `variable` is the uniform buffer of `program` that holds the GridPart.
    GridOffset(const Program& program, Id variable)
        : workgroup_size_(program.entry.workgroup_size), variable_(variable) {}
    /// Returns the offset of a program from `with_grid_offset`, and nothing for any other program.
    static std::optional<GridOffset> find(const Program& program, const Module& module);

    Id workgroup_id(Builder& code, Id id_in_part) const;
    Id global_id(Builder& code, Id id_in_part) const;
    Id workgroup_count(Builder& code) const;

private:
    Id first_workgroup(Builder& code) const;

    std::array<std::uint32_t, 3> workgroup_size_;
    Id variable_;
};

}  // namespace pumice::spirv
