#include "spirv/passes/grid.hpp"

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <string>

#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

Id load_builtin(Builder& code, spv::BuiltIn builtin) {
    Module& module = code.module();
    const Id type = module.vector_type(module.uint_type(), 3);
    return code.bitcast(type, code.load(builtin_variable(module, builtin)));
}

}  // namespace

WholeGrid::WholeGrid(const Program& program, const Module& module)
    : workgroup_size_(program.entry.workgroup_size) {
    const auto found = std::ranges::find(program.parameters | std::views::reverse, grid_parameter,
                                         &Parameter::name)
                           .base();
    if (found == program.parameters.begin()) return;
    part_ =
        module.variable_at(0, program.slots[found - program.parameters.begin() - 1].value_or(0));
}

Id WholeGrid::in_threads(Builder& code, Id workgroups) const {
    Module& module = code.module();
    Words sides;
    for (const std::uint32_t side : workgroup_size_) sides.push_back(module.uint_constant(side));
    return code.calculate(OpIMul, workgroups,
                          module.constant(OpConstantComposite, module[workgroups].type, sides));
}

Id WholeGrid::global_id(Builder& code) const {
    const Id id = load_builtin(code, spv::BuiltIn::GlobalInvocationId);
    if (part_ == 0) return id;
    return code.calculate(OpIAdd, id, in_threads(code, code.load(code.access(part_, {0}))));
}

Id WholeGrid::workgroup_id(Builder& code) const {
    const Id id = load_builtin(code, spv::BuiltIn::WorkgroupId);
    return part_ == 0 ? id : code.calculate(OpIAdd, id, code.load(code.access(part_, {0})));
}

Id WholeGrid::workgroup_count(Builder& code) const {
    return part_ == 0 ? load_builtin(code, spv::BuiltIn::NumWorkgroups)
                      : code.load(code.access(part_, {1}));
}

Id WholeGrid::thread_count(Builder& code) const { return in_threads(code, workgroup_count(code)); }

Program with_grid_offset(const Program& program) {
    Program part = program;
    Module module(program.code);

    const TypePtr counts = vector_type(scalar_type(Scalar::u32), 3);
    const TypePtr type = struct_type({{"first", offsetof(GridPart, first), counts},
                                      {"total", offsetof(GridPart, total), counts}},
                                     sizeof(GridPart), "GridPart");
    add_hidden_buffer(part, module, std::string(grid_parameter), ParameterKind::uniform_buffer,
                      type);
    const WholeGrid grid(part, module);
    redirect_builtin(module, spv::BuiltIn::WorkgroupId,
                     [&](Builder& code) { return grid.workgroup_id(code); });
    redirect_builtin(module, spv::BuiltIn::GlobalInvocationId,
                     [&](Builder& code) { return grid.global_id(code); });
    redirect_builtin(module, spv::BuiltIn::NumWorkgroups,
                     [&](Builder& code) { return grid.workgroup_count(code); });
    finish_pass(part, module);
    return part;
}

}  // namespace pumice::spirv
