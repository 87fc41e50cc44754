#include "spirv/passes/naga/memory_model.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// Sets a bit in the optional mask operand at position `at`, adding the operand if it is absent.
void add_to_mask(Instruction& it, std::size_t at, std::uint32_t bit) {
    if (it.operands.size() == at) it.operands.push_back(0);
    it.operands.at(at) |= bit;
}

/// Marks an access to workgroup memory or a storage buffer as NonPrivatePointer.
void mark_non_private(const Module& module, Instruction& it, std::size_t mask_at) {
    const auto storage = static_cast<spv::StorageClass>(module.type_of(it[0])[0]);
    if (storage == spv::StorageClass::Workgroup || storage == spv::StorageClass::StorageBuffer) {
        add_to_mask(it, mask_at, word(spv::MemoryAccessMask::NonPrivatePointer));
    }
}

/// Adds MakeAvailable and MakeVisible to a barrier that orders memory.
void add_availability_semantics(Module& module, Instruction& barrier) {
    using enum spv::MemorySemanticsMask;
    Id& semantics = barrier.operands.back();
    const auto bits = static_cast<std::uint32_t>(module.literal(semantics).value_or(0));
    if (bits != 0) semantics = module.uint_constant(bits | word(MakeAvailable | MakeVisible));
}

}  // namespace

void adopt_vulkan_memory_model(Module& module) {
    module.require(spv::Capability::VulkanMemoryModel);
    module.require(spv::Capability::VulkanMemoryModelDeviceScope);
    for (Instruction& it : module.imports) {
        if (it.op == OpMemoryModel) it.operands[1] = word(spv::MemoryModel::Vulkan);
    }
    constexpr std::uint32_t shared_texel = word(spv::ImageOperandsMask::NonPrivateTexel);
    for (Instruction& it : module.code) {
        if (it.op == OpLoad) mark_non_private(module, it, 1);
        if (it.op == OpStore) mark_non_private(module, it, 2);
        if (it.op == OpCooperativeMatrixLoadKHR) mark_non_private(module, it, 3);
        if (it.op == OpCooperativeMatrixStoreKHR) mark_non_private(module, it, 4);
        if (it.op == OpImageRead) add_to_mask(it, 2, shared_texel);
        if (it.op == OpImageWrite) add_to_mask(it, 3, shared_texel);
        if (it.op == OpControlBarrier || it.op == OpMemoryBarrier)
            add_availability_semantics(module, it);
    }
}

}  // namespace pumice::spirv
