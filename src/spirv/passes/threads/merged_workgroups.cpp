#include "spirv/passes/threads/merged_workgroups.hpp"

#include "spirv/passes/grid.hpp"
#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

void initialize_at_entry(Module& module) {
    Builder code = Builder::at_entry(module);
    for (const Instruction& it : module.globals) {
        if (it.op == OpVariable && it[0] == word(spv::StorageClass::Private) &&
            it.operands.size() > 1) {
            code.emit(OpStore, 0, {it.result, it[1]});
        }
    }
}

/// Makes the entry point a loop that calls the former one, with `run` from 0 up to `count`.
void repeat_entry(Module& module, Id run, std::uint32_t count) {
    PassBuilder code(module);
    const Id shader = code.begin_entry_point();
    const Id header = module.new_id(), body = module.new_id(), next = module.new_id(),
             after = module.new_id();
    code.emit(OpStore, 0, {run, code.number(0)});
    code.emit(OpBranch, 0, {header});
    code.label(header);
    const Id goes_on = code.compare(OpULessThan, code.load(run), code.number(count));
    code.emit(OpLoopMerge, 0, {after, next, word(spv::LoopControlMask::MaskNone)});
    code.emit(OpBranchConditional, 0, {goes_on, body, after});
    code.label(body);
    code.emit(OpFunctionCall, module.type(OpTypeVoid), {shader});
    code.emit(OpBranch, 0, {next});
    code.label(next);
    code.emit(OpStore, 0, {run, code.calculate(OpIAdd, code.load(run), code.number(1))});
    code.emit(OpBranch, 0, {header});
    code.label(after);
    code.end_function();
}

}  // namespace

Program with_merged_workgroups(Program program, std::uint32_t count) {
    Module module(program.code);
    initialize_at_entry(module);
    const Id run = module.add_variable(spv::StorageClass::Private, module.uint_type());
    const WholeGrid grid(program, module);

    // Adds to an id's x the distance, in `unit`s, from the real workgroup to the one of this run.
    const auto shifted = [&](Builder& builder, Id id, std::uint32_t unit) {
        PassBuilder code(builder);
        const Id skipped = code.calculate(OpIMul, code.component(grid.workgroup_id(code), 0),
                                          code.number(count - 1));
        const Id distance = code.calculate(OpIMul, code.calculate(OpIAdd, skipped, code.load(run)),
                                           code.number(unit));
        return code.calculate(OpIAdd, id, code.vector({distance, code.number(0), code.number(0)}));
    };
    redirect_builtin(module, spv::BuiltIn::WorkgroupId,
                     [&](Builder& code) { return shifted(code, grid.workgroup_id(code), 1); });
    redirect_builtin(module, spv::BuiltIn::GlobalInvocationId, [&](Builder& code) {
        return shifted(code, grid.global_id(code), program.entry.workgroup_size[0]);
    });
    redirect_builtin(module, spv::BuiltIn::NumWorkgroups, [&](Builder& builder) {
        PassBuilder code(builder);
        const Id factors = code.vector({code.number(count), code.number(1), code.number(1)});
        return code.calculate(OpIMul, grid.workgroup_count(code), factors);
    });
    repeat_entry(module, run, count);
    finish_pass(program, module);
    return program;
}

}  // namespace pumice::spirv
