#include "spirv/passes/grid.hpp"

#include <algorithm>
#include <cstddef>
#include <string>

#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {

using enum spv::Op;

std::optional<GridOffset> GridOffset::find(const Program& program, const Module& module) {
    const auto found = std::ranges::find(program.parameters, grid_parameter, &Parameter::name);
    if (found == program.parameters.end()) return {};
    const std::uint32_t slot = program.slots[found - program.parameters.begin()].value_or(0);
    const Id variable = module.variable_at(0, slot);
    if (variable == 0) return {};
    return GridOffset(program, variable);
}

Id GridOffset::first_workgroup(Builder& code) const {
    return code.load(code.access(variable_, {0}));
}

Id GridOffset::workgroup_count(Builder& code) const {
    return code.load(code.access(variable_, {1}));
}

Id GridOffset::workgroup_id(Builder& code, Id id_in_part) const {
    return code.calculate(OpIAdd, id_in_part, first_workgroup(code));
}

Id GridOffset::global_id(Builder& code, Id id_in_part) const {
    Module& module = code.module();
    Words sides;
    for (const std::uint32_t side : workgroup_size_) sides.push_back(module.uint_constant(side));
    const Id size = module.constant(OpConstantComposite, module[id_in_part].type, sides);
    return code.calculate(OpIAdd, id_in_part, code.calculate(OpIMul, first_workgroup(code), size));
}

Program with_grid_offset(const Program& program) {
    Program part = program;
    Module module(program.code);

    const TypePtr counts = vector_type(scalar_type(Scalar::u32), 3);
    const TypePtr type = struct_type({{"first", offsetof(GridPart, first), counts},
                                      {"total", offsetof(GridPart, total), counts}},
                                     sizeof(GridPart), "GridPart");
    const GridOffset grid(program, add_hidden_buffer(part, module, std::string(grid_parameter),
                                                     ParameterKind::uniform_buffer, type));
    redirect_builtin(module, spv::BuiltIn::WorkgroupId,
                     [&](Builder& code, Id id) { return grid.workgroup_id(code, id); });
    redirect_builtin(module, spv::BuiltIn::GlobalInvocationId,
                     [&](Builder& code, Id id) { return grid.global_id(code, id); });
    redirect_builtin(module, spv::BuiltIn::NumWorkgroups,
                     [&](Builder& code, Id) { return grid.workgroup_count(code); });
    finish_pass(part, module);
    return part;
}

}  // namespace pumice::spirv
