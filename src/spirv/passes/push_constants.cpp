#include "spirv/passes/push_constants.hpp"

#include <algorithm>
#include <cstddef>
#include <set>

#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {

Program with_buffered_push_constants(const Program& program, std::uint32_t slot) {
    using enum spv::Op;
    using spv::Capability;
    Program buffered = program;
    for (std::size_t index = 0; index < program.parameters.size(); ++index) {
        Parameter& parameter = buffered.parameters[index];
        if (parameter.kind != ParameterKind::push_constants || !parameter.used) continue;
        parameter.kind = ParameterKind::storage_buffer;
        buffered.slots[index] = slot;
    }

    // The two storage classes have the same rules of layout.
    Module module(program.code);
    module.version = std::max(module.version, version_1_3);
    for (Instruction& it : module.globals) {
        const bool variable = it.op == OpVariable || it.op == OpUntypedVariableKHR;
        if (!variable && it.op != OpTypePointer && it.op != OpTypeUntypedPointerKHR) continue;
        if (it[0] != word(spv::StorageClass::PushConstant)) continue;
        it.operands[0] = word(spv::StorageClass::StorageBuffer);
        if (!variable) continue;
        module.undecorate(it.result, spv::Decoration::NonWritable);
        module.decorate(it.result, spv::Decoration::NonWritable);
        module.decorate(it.result, spv::Decoration::DescriptorSet, {0});
        module.decorate(it.result, spv::Decoration::Binding, {slot});
    }
    if (module.has(Capability::StoragePushConstant16))
        module.require(Capability::StorageBuffer16BitAccess);
    if (module.has(Capability::StoragePushConstant8))
        module.require(Capability::StorageBuffer8BitAccess);
    finish_pass(buffered, module);
    return buffered;
}

Program with_pushed_uniforms(Program program, std::size_t index) {
    using enum spv::Op;
    constexpr auto pushed = spv::StorageClass::PushConstant;
    Module module(program.code);
    const auto is_pushed = [](const Instruction& it) {
        return (it.op == OpVariable || it.op == OpUntypedVariableKHR) && it[0] == word(pushed);
    };
    if (!program.slots[index] || std::ranges::any_of(module.globals, is_pushed)) return program;

    const Id variable = module.variable_at(0, *program.slots[index]);
    std::set<Id> pointers{variable};
    for (const Instruction& it : module.code) {
        const auto is_pointer = [&](std::size_t operand) { return pointers.contains(it[operand]); };
        if (std::ranges::none_of(it.id_operands, is_pointer) || it.op == OpLoad) continue;
        if (it.op != OpAccessChain && it.op != OpInBoundsAccessChain) return program;
        pointers.insert(it.result);
    }
    for (const Id pointer : pointers)
        module[pointer].type = module.pointer_type(pushed, module.pointee(pointer).result);
    module.move_global(module[variable].type,
                       std::ranges::find(module.globals, variable, &Instruction::result));
    module[variable].operands[0] = word(pushed);
    module.undecorate(variable, spv::Decoration::DescriptorSet);
    module.undecorate(variable, spv::Decoration::Binding);
    program.parameters[index].kind = ParameterKind::push_constants;
    program.slots[index].reset();
    finish_pass(program, module);
    return program;
}

}  // namespace pumice::spirv
