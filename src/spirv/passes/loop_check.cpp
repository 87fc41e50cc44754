#include "spirv/passes/loop_check.hpp"

#include <algorithm>
#include <cstddef>

#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// Emits `count = 0; do { ++count; } while (count < iterations);`, and returns the final count.
Id count_up_to(PassBuilder& code, Id iterations) {
    Module& module = code.module();
    const Id counter = module.add_variable(spv::StorageClass::Private, module.uint_type());
    code.emit(OpStore, 0, {counter, code.number(0)});

    const Id loop = module.new_id();
    const Id after = module.new_id();
    code.emit(OpBranch, 0, {loop});
    code.label(loop);
    const Id count = code.calculate(OpIAdd, code.load(counter), code.number(1));
    code.emit(OpStore, 0, {counter, count});
    const Id again = code.compare(OpULessThan, count, iterations);
    code.emit(OpLoopMerge, 0, {after, loop, word(spv::LoopControlMask::DontUnroll)});
    code.emit(OpBranchConditional, 0, {again, loop, after});
    code.label(after);
    return code.load(counter);
}

}  // namespace

bool has_loops(const Program& program) {
    return std::ranges::count(Module(program.code).code, OpLoopMerge, &Instruction::op) != 0;
}

Program with_loop_check(Program program, std::uint32_t tag) {
    Module module(program.code);
    const TypePtr number = scalar_type(Scalar::u32);
    const TypePtr type = struct_type({{"iterations", offsetof(LoopReport, iterations), number},
                                      {"tag", offsetof(LoopReport, tag), number}},
                                     sizeof(LoopReport), "LoopReport");
    const Id report =
        add_hidden_buffer(program, module, "<loops>", ParameterKind::storage_buffer, type);

    PassBuilder code(module);
    const Id shader = code.begin_entry_point();
    code.emit(OpFunctionCall, module.type(OpTypeVoid), {shader});
    const Id count = count_up_to(code, code.load(code.access(report, {0})));
    code.return_if(code.compare(OpIEqual, count, code.number(LoopReport().iterations)));
    code.emit(OpStore, 0, {code.access(report, {1}), code.number(tag)});
    code.end_function();
    finish_pass(program, module);
    return program;
}

}  // namespace pumice::spirv
