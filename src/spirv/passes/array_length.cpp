#include "spirv/passes/array_length.hpp"

#include <algorithm>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

/// Returns the length of the array of descriptors in this slot.
std::uint32_t elements_of(const Program& program, std::optional<std::uint32_t> slot) {
    std::uint32_t count = 0;
    for (std::size_t index = 0; slot && index < program.parameters.size(); ++index) {
        if (program.slots[index] == slot)
            count = std::max(count, program.parameters[index].element + 1);
    }
    return count;
}

}  // namespace

bool queries_array_length(std::span<const std::uint32_t> code) {
    for (std::size_t at = header_words; at < code.size(); at += code[at] >> spv::WordCountShift) {
        const auto op = static_cast<spv::Op>(code[at] & spv::OpCodeMask);
        if (op == spv::Op::OpArrayLength || op == spv::Op::OpUntypedArrayLengthKHR) return true;
    }
    return false;
}

Program with_array_length_workaround(Program program) {
    using enum spv::Op;
    Module module(program.code);
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op != OpArrayLength) continue;
        const Instruction* chain = &module[(*it)[0]];
        while (chain->op == OpCopyObject) chain = &module[(*chain)[0]];
        if (!is_access_chain(*chain) || chain->operands.size() != 2 || module.literal((*chain)[1]))
            continue;
        const Id array = (*chain)[0];
        const std::uint32_t count =
            elements_of(program, module.decoration(array, spv::Decoration::Binding));
        if (count < 2) continue;
        PassBuilder code(module, it);
        const Id chosen = code.to_words((*chain)[1])[0];
        Id length = code.number(0);
        for (std::uint32_t element = 0; element < count; ++element) {
            const Id own =
                code.emit(OpArrayLength, it->type, {code.access(array, {element}), (*it)[1]});
            length = code.select(code.compare(OpIEqual, chosen, code.number(element)), own, length);
        }
        Module::replace(*it, length);
    }
    finish_pass(program, module);
    return program;
}

}  // namespace pumice::spirv
