#include "spirv/passes/threads/thread_limit.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/rewriting.hpp"
#include "spirv/reflect/types.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;

constexpr std::uint64_t limit_bytes = 12;
/// The largest alignment of any member. An offset rounded up to it is clear of all padding.
constexpr std::uint64_t largest_alignment = 32;

/// Returns the variable of the push constants, or 0 if there is none.
Id push_constant_variable(const Module& module) {
    for (const Instruction& it : module.globals) {
        if (is_resource(it) && it[0] == word(StorageClass::PushConstant)) return it.result;
    }
    return 0;
}

/// Returns whether the code reaches a block only through its members, and so stays valid when the
/// block gets another one.
bool is_extensible(const Module& module, Id variable) {
    return module[variable].op == OpVariable && module.pointee(variable).op == OpTypeStruct &&
           std::ranges::all_of(module.code, [&](const Instruction& it) {
               return (is_access_chain(it) && it.operands.size() > 1) ||
                      std::ranges::none_of(it.id_operands,
                                           [&](std::uint16_t at) { return it[at] == variable; });
           });
}

/// Gives the push constants a last member for the limit, and returns their variable. `variable` is
/// 0 if there are none yet. The block gets a new type, since others may share the old one.
Id extend_push_constants(Module& module, Id variable, std::uint32_t offset) {
    const Instruction* old = variable != 0 ? &module.pointee(variable) : nullptr;
    Words members = old != nullptr ? old->operands : Words();
    members.push_back(module.vector_type(module.uint_type(), 3));
    const Id block = module.type(OpTypeStruct, members);
    module.decorate(block, Decoration::Block);
    module.decorate_member(block, static_cast<std::uint32_t>(members.size() - 1),
                           Decoration::Offset, {offset});
    if (old == nullptr) return module.add_variable(StorageClass::PushConstant, block);

    std::vector<Instruction> decorations;
    for (const Instruction& it : module.annotations) {
        if (it.op == OpMemberDecorate && it[0] == old->result) decorations.push_back(it);
    }
    for (Instruction& it : decorations) {
        it.operands[0] = block;
        module.append(module.annotations, std::move(it));
    }
    module[variable].type = module.pointer_type(StorageClass::PushConstant, block);
    module.move_global(variable, module.globals.end());
    return variable;
}

/// Chooses where the limit goes in the push constants. Returns nothing if it cannot go there.
std::optional<std::uint32_t> push_offset_for(const Module& module, std::uint64_t used,
                                             std::uint64_t available) {
    if (const Id variable = push_constant_variable(module)) {
        if (!is_extensible(module, variable)) return {};
        used = std::max(used, TypeReader(module).read(module.pointee(variable).result)->size);
    }
    const std::uint64_t offset = round_up(used, largest_alignment);
    if (offset + limit_bytes > available) return {};
    return static_cast<std::uint32_t>(offset);
}

/// Emits the last global id to run, from the push constants.
Id pushed_limit(PassBuilder& code, std::uint32_t offset) {
    Module& module = code.module();
    const Id block = extend_push_constants(module, push_constant_variable(module), offset);
    const auto member = static_cast<std::uint32_t>(module.pointee(block).operands.size() - 1);
    return code.load(code.access(block, {member}));
}

/// Emits the last global id to run, from a new uniform buffer with the number of surplus threads.
Id limit_from_surplus(PassBuilder& code, Program& program, const WholeGrid& grid) {
    Module& module = code.module();
    const TypePtr type =
        struct_type({{"threads", 0, vector_type(scalar_type(Scalar::u32), 3)}}, 16, "Surplus");
    const Id block =
        add_hidden_buffer(program, module, "<surplus>", ParameterKind::uniform_buffer, type);
    const Id end =
        code.calculate(OpISub, grid.thread_count(code), code.load(code.access(block, {0})));
    return code.calculate(OpISub, end, module.splat(code.number(1), 3));
}

/// Returns the code with a new entry point, which calls the old one unless the global id is beyond
/// the limit that `emit_last` computes.
template <class EmitLast>
Words limited(Module& module, const WholeGrid& grid, const EmitLast& emit_last) {
    PassBuilder code(module);
    const Id shader = code.begin_entry_point();
    const Id last = emit_last(code);
    const Id beyond = code.compare(OpUGreaterThan, grid.global_id(code), last);
    code.return_if(code.emit(OpAny, module.bool_type(), {beyond}));
    code.emit(OpFunctionCall, module.type(OpTypeVoid), {shader});
    code.end_function();
    // Many kernels go through this pass at every start, and it changes no requirement. So it skips
    // `finish_pass`, whose validation would cost more than the rest.
    return module.words();
}

}  // namespace

ThreadLimitedProgram with_thread_limit(Program program, std::uint64_t used_push_bytes,
                                       std::uint64_t max_push_bytes) {
    Module module(program.code);
    const WholeGrid grid(program, module);
    const auto offset = push_offset_for(module, used_push_bytes, max_push_bytes);
    program.code = limited(module, grid, [&](PassBuilder& code) {
        return offset ? pushed_limit(code, *offset) : limit_from_surplus(code, program, grid);
    });
    return {std::move(program), offset};
}

Program with_fixed_thread_limit(Program program, const std::array<std::uint32_t, 3>& last) {
    Module module(program.code);
    const WholeGrid grid(program, module);
    program.code = limited(module, grid, [&](PassBuilder& code) {
        const Id type = module[module.splat(code.number(0), 3)].type;
        return module.constant(OpConstantComposite, type,
                               {code.number(last[0]), code.number(last[1]), code.number(last[2])});
    });
    return program;
}

}  // namespace pumice::spirv
