#include "spirv/passes/loop_check.hpp"

#include <algorithm>
#include <cstddef>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// This starts the name of an overrun flag. It is no identifier in any language.
constexpr std::string_view flag_prefix = "loop overrun: ";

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

Id add_overrun_flag(Module& module, std::string_view message) {
    const Id unset = module.constant(OpConstantFalse, module.bool_type());
    const Id flag = module.add_variable(spv::StorageClass::Private, module.bool_type());
    module[flag].operands.push_back(unset);
    Words operands = string_words(std::string(flag_prefix).append(message));
    operands.insert(operands.begin(), flag);
    const auto end_of_names = std::ranges::find(module.debug, OpModuleProcessed, &Instruction::op);
    module.insert(module.debug, end_of_names, {OpName, 0, 0, operands, {0}});
    return flag;
}

std::vector<OverrunFlag> overrun_flags(const Program& program) {
    // This runs for every pipeline, so it reads the names without parsing the module.
    std::vector<OverrunFlag> flags;
    for (std::span code = std::span(program.code).subspan(header_words); !code.empty();) {
        const auto op = static_cast<spv::Op>(code[0] & spv::OpCodeMask);
        const std::span words = code.first(code[0] >> spv::WordCountShift);
        code = code.subspan(words.size());
        if (op == OpFunction) break;
        if (op != OpName || words.size() * 4 < flag_prefix.size()) continue;
        const Instruction name{op, 0, 0, Words(words.begin() + 1, words.end())};
        if (const std::string text = name.string(1); text.starts_with(flag_prefix))
            flags.push_back({name[0], text.substr(flag_prefix.size())});
    }
    if (flags.empty()) return flags;
    // A user's SPIR-V may give such a name to anything.
    const Module module(program.code);
    std::erase_if(flags, [&](const OverrunFlag& flag) {
        const Instruction& it = module[flag.variable];
        return it.op != OpVariable || it[0] != word(spv::StorageClass::Private) ||
               module.pointee(it.result).op != OpTypeBool;
    });
    return flags;
}

Program with_loop_check(Program program, std::uint32_t tag, std::span<const OverrunFlag> flags) {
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
    const auto report_if = [&](Id condition, std::uint32_t which) {
        code.return_if(condition, [&] {
            code.emit(OpStore, 0, {code.access(report, {1}), code.number(which)});
        });
    };
    for (const OverrunFlag& flag : flags) report_if(code.load(flag.variable), flag.tag);
    if (tag != 0) {
        const Id count = count_up_to(code, code.load(code.access(report, {0})));
        report_if(code.compare(OpINotEqual, count, code.number(LoopReport().iterations)), tag);
    }
    code.end_function();
    finish_pass(program, module);
    return program;
}

}  // namespace pumice::spirv
