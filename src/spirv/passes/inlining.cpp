#include "spirv/passes/inlining.hpp"

#include <algorithm>
#include <cstdint>

#include <spirv-tools/optimizer.hpp>

namespace pumice::spirv {
namespace {

// A pass may mark instructions with names in angle brackets, as naga/index_guards.cpp does. The
// optimizer copies the decorations of what it inlines but not the names, so the marks pass through
// it as decorations.

constexpr std::uint32_t mark_decoration = word(spv::Decoration::UserSemantic);

void turn_marks_into_decorations(Module& module) {
    module.erase_if(module.debug, [&](const Instruction& it) {
        if (it.op != spv::Op::OpName || !it.string(1).starts_with('<')) return false;
        Words operands = it.operands;
        operands.insert(operands.begin() + 1, mark_decoration);
        module.append(module.annotations, {spv::Op::OpDecorateString, 0, 0, operands});
        return true;
    });
}

void turn_decorations_into_marks(Module& module) {
    const auto end_of_names =
        std::ranges::find(module.debug, spv::Op::OpModuleProcessed, &Instruction::op);
    module.erase_if(module.annotations, [&](const Instruction& it) {
        if (it.op != spv::Op::OpDecorateString || it[1] != mark_decoration ||
            !it.string(2).starts_with('<')) {
            return false;
        }
        Words operands = it.operands;
        operands.erase(operands.begin() + 1);
        module.insert(module.debug, end_of_names, {spv::Op::OpName, 0, 0, operands});
        return true;
    });
}

}  // namespace

std::optional<Words> with_calls_inlined(std::span<const std::uint32_t> code) {
    Module module(code);
    for (Instruction& it : module.code) {
        if (it.op == spv::Op::OpFunction)
            it.operands[0] &= ~word(spv::FunctionControlMask::DontInline);
    }
    turn_marks_into_decorations(module);
    const Words words = module.words();

    spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
    optimizer.SetMessageConsumer([](auto, auto, const auto&, auto) {});
    optimizer.RegisterPass(spvtools::CreateDeadBranchElimPass())
        .RegisterPass(spvtools::CreateMergeReturnPass())
        .RegisterPass(spvtools::CreateInlineExhaustivePass())
        .RegisterPass(spvtools::CreateEliminateDeadFunctionsPass())
        .RegisterPass(spvtools::CreateLocalSingleStoreElimPass());
    spvtools::OptimizerOptions options;
    options.set_run_validator(false);
    Words inlined;
    if (!optimizer.Run(words.data(), words.size(), &inlined, options)) return {};
    Module result(inlined);
    turn_decorations_into_marks(result);
    return result.words();
}

}  // namespace pumice::spirv
