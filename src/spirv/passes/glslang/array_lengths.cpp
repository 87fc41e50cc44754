#include "spirv/passes/glslang/array_lengths.hpp"

#include <map>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::spirv {

void share_array_lengths(Module& module) {
    std::map<std::pair<Id, Words>, Id> expressions;
    std::map<Id, Id> first_of;
    const auto first = [&](Id id) { return first_of.contains(id) ? first_of[id] : id; };
    for (Instruction& it : module.globals) {
        if (it.op == spv::Op::OpTypeArray) it.operands[1] = first(it[1]);
        if (it.op != spv::Op::OpSpecConstantOp) continue;
        Words operands = it.operands;
        for (const std::uint16_t at : it.id_operands) operands[at] = first(operands[at]);
        first_of[it.result] =
            expressions.try_emplace({it.type, std::move(operands)}, it.result).first->second;
    }
}

void check_output_arrays(const Module& module, std::string_view shader) {
    for (const Instruction& it : module.code) {
        if (it.op != spv::Op::OpVariable || module.name(it.result) != "tempArg") continue;
        for (const Instruction* type = &module.pointee(it.result); type->op == spv::Op::OpTypeArray;
             type = &module[(*type)[0]]) {
            if (module[(*type)[1]].op == spv::Op::OpConstant) continue;
            throw CompileError(text::cat(
                shader,
                ": error: an `out` or `inout` array whose length depends on a specialization "
                "constant must have the same named length as its argument. Write `const int count "
                "= 2 * n;`, and declare both with `[count]`."));
        }
    }
}

}  // namespace pumice::spirv
