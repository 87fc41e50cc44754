#include "spirv/passes/grid.hpp"

#include <cstddef>

#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {

Program with_grid_offset(const Program& program) {
    using enum spv::Op;
    Program part = program;
    Module module(program.code);

    const TypePtr counts = vector_type(scalar_type(Scalar::u32), 3);
    const TypePtr type = struct_type({{"first", offsetof(GridPart, first), counts},
                                      {"total", offsetof(GridPart, total), counts}},
                                     sizeof(GridPart), "GridPart");
    const Id grid = add_hidden_buffer(part, module, std::string(grid_parameter),
                                      ParameterKind::uniform_buffer, type);
    const auto first = [&](Builder& code) { return code.load(code.access(grid, {0})); };
    const Id uvec3 = module.vector_type(module.uint_type(), 3);

    redirect_builtin(module, spv::BuiltIn::WorkgroupId, [&](Builder& code, Id id) {
        return code.emit(OpIAdd, uvec3, {id, first(code)});
    });
    redirect_builtin(module, spv::BuiltIn::GlobalInvocationId, [&](Builder& code, Id id) {
        Words sides;
        for (const std::uint32_t side : program.entry.workgroup_size) {
            sides.push_back(module.uint_constant(side));
        }
        const Id size = module.constant(OpConstantComposite, uvec3, sides);
        return code.emit(OpIAdd, uvec3, {id, code.emit(OpIMul, uvec3, {first(code), size})});
    });
    redirect_builtin(module, spv::BuiltIn::NumWorkgroups,
                     [&](Builder& code, Id) { return code.load(code.access(grid, {1})); });
    finish_pass(part, module);
    return part;
}

}  // namespace pumice::spirv
