#include "spirv/passes/slang/counters.hpp"

#include <algorithm>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// Returns the pointer to the buffer whose length a value is, or 0.
Id buffer_of_length(const Module& module, Id value) {
    const Instruction* it = &module[value];
    while (it->op == OpBitcast || it->op == OpCopyObject || it->op == OpCompositeExtract ||
           it->op == OpCompositeConstruct) {
        it = &module[(*it)[0]];
    }
    return it->op == OpArrayLength ? (*it)[0] : 0;
}

Id add_counter(Module& module, Id buffer, Id stand_in) {
    Id type = module.pointee(stand_in).result;
    if (const Instruction& outer = module.pointee(buffer); is_array(outer)) {
        Words operands = outer.operands;
        operands[0] = type;
        type = module.type(outer.op, operands);
    }
    const Id counter =
        module.add_variable(static_cast<spv::StorageClass>(module[stand_in][0]), type);
    module.decorate(counter, spv::Decoration::DescriptorSet,
                    {module.decoration(buffer, spv::Decoration::DescriptorSet).value_or(0)});
    Words name = string_words(module.name(buffer) + ".counter");
    name.insert(name.begin(), counter);
    module.insert(module.debug,
                  std::ranges::find(module.debug, OpModuleProcessed, &Instruction::op),
                  {OpName, 0, 0, name});
    return counter;
}

void remove_variable(Module& module, Id variable) {
    const auto describes = [&](const Instruction& it) {
        return (it.op == OpName || it.op == OpDecorate) && it[0] == variable;
    };
    module.erase_if(module.debug, describes);
    module.erase_if(module.annotations, describes);
    for (Instruction& entry : module.entry_points) {
        const auto interface =
            entry.operands.begin() + 2 + std::ssize(string_words(entry.string(2)));
        entry.operands.erase(std::remove(interface, entry.operands.end(), variable),
                             entry.operands.end());
    }
    module.erase_if(module.globals, [&](const Instruction& it) { return it.result == variable; });
}

}  // namespace

std::optional<std::map<std::string, Id>> separate_counters(Module& module,
                                                           std::string_view stand_in) {
    std::map<std::string, Id> counters;
    const auto found = std::ranges::find_if(module.globals, [&](const Instruction& it) {
        return it.op == OpVariable && module.name(it.result) == stand_in;
    });
    if (found == module.globals.end()) return counters;
    const Id shared = found->result;
    for (Instruction& it : module.code) {
        if (!is_access_chain(it) || it[0] != shared) continue;
        const Id pointer = buffer_of_length(module, it.operands.back());
        if (pointer == 0) return {};
        const PointerChain buffer = chain_of(module, pointer);
        if (module[buffer.root].op != OpVariable) return {};
        Id& counter = counters[module.name(buffer.root)];
        if (counter == 0) counter = add_counter(module, buffer.root, shared);
        it.operands = {counter};
        it.operands.insert(it.operands.end(), buffer.indices.begin(), buffer.indices.end());
        it.operands.insert(it.operands.end(), 2, module.int_constant(0));
        if (module.decoration(pointer, spv::Decoration::NonUniform))
            module.decorate(it.result, spv::Decoration::NonUniform);
    }
    remove_variable(module, shared);
    return counters;
}

}  // namespace pumice::spirv
