#include "spirv/passes/inlining.hpp"

#include <spirv-tools/optimizer.hpp>

namespace pumice::spirv {

std::optional<Words> with_calls_inlined(std::span<const std::uint32_t> code) {
    Module module(code);
    for (Instruction& it : module.code) {
        if (it.op == spv::Op::OpFunction)
            it.operands[0] &= ~word(spv::FunctionControlMask::DontInline);
    }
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
    return inlined;
}

}  // namespace pumice::spirv
