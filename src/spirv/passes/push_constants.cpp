#include "spirv/passes/push_constants.hpp"

#include <algorithm>
#include <cstddef>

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

}  // namespace pumice::spirv
