#include "spirv/link/capabilities.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>

#include "spirv/ir/entry.hpp"
#include "spirv/reflect/types.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using Cap = spv::Capability;

/// The opcodes, scalar types and storage classes that occur in a module.
class Contents {
public:
    explicit Contents(const Module& module) {
        for (const Section* section : {&module.globals, &module.code}) {
            for (const Instruction& it : *section) {
                ops_.insert(it.op);
                if (it.op == OpTypeInt || it.op == OpTypeFloat) scalars_.insert(scalar_of(it));
                if (it.op == OpTypeForwardPointer || it.op == OpTypePointer) {
                    storage_.insert(it[it.op == OpTypePointer ? 0 : 1]);
                }
            }
        }
    }

    bool has(std::initializer_list<Scalar> scalars) const {
        return std::ranges::any_of(scalars, [&](Scalar it) { return scalars_.contains(it); });
    }
    bool has(spv::Op op) const { return ops_.contains(op); }
    bool has(spv::Op first, spv::Op last) const {
        const auto found = ops_.lower_bound(first);
        return found != ops_.end() && *found <= last;
    }
    bool has(spv::StorageClass storage) const { return storage_.contains(word(storage)); }

private:
    std::set<spv::Op> ops_;
    std::set<Scalar> scalars_;
    std::set<std::uint32_t> storage_;
};

/// Capabilities and extensions that can be removed together unless `needed` is true.
struct Rule {
    bool needed;
    std::vector<Cap> capabilities;
    std::vector<std::string_view> extensions{};
};

bool has_subgroup_builtin(const Module& module) {
    using enum spv::BuiltIn;
    return std::ranges::any_of(
        std::array{SubgroupSize, NumSubgroups, SubgroupId, SubgroupLocalInvocationId,
                   SubgroupEqMask, SubgroupGeMask, SubgroupGtMask, SubgroupLeMask, SubgroupLtMask},
        [&](spv::BuiltIn it) { return !builtin_ids(module, it).empty(); });
}

bool has_draw_parameter(const Module& module) {
    return std::ranges::any_of(module.annotations, [](const Instruction& it) {
        if (it.op != OpDecorate && it.op != OpMemberDecorate) return false;
        const std::size_t at = it.op == OpMemberDecorate ? 2 : 1;
        return it[at] == word(spv::Decoration::BuiltIn) &&
               std::ranges::count(draw_parameters, static_cast<spv::BuiltIn>(it[at + 1])) != 0;
    });
}

bool has_16_bit_varying(const Module& module) {
    // Types are defined after their parts, and a varying holds no pointer.
    std::set<Id> narrow;
    for (const Instruction& it : module.globals) {
        const bool holds_narrow = std::ranges::any_of(
            it.id_operands, [&](std::uint16_t at) { return narrow.contains(it[at]); });
        if (it.op == OpTypePointer) {
            const auto storage = static_cast<spv::StorageClass>(it[0]);
            if (holds_narrow &&
                (storage == spv::StorageClass::Input || storage == spv::StorageClass::Output)) {
                return true;
            }
        } else if (holds_narrow || ((it.op == OpTypeInt || it.op == OpTypeFloat) && it[0] == 16)) {
            narrow.insert(it.result);
        }
    }
    return false;
}

std::vector<Rule> rules_for(const Module& module) {
    using enum Scalar;
    const Contents contents(module);
    const bool compute = stage_of(module.entry_points.front()) == Stage::compute;
    const bool matrices = contents.has(OpTypeCooperativeMatrixKHR);
    const bool atomics = contents.has(OpAtomicLoad, OpAtomicXor);
    return {
        {contents.has({f64}),
         {Cap::Float64, Cap::AtomicFloat64AddEXT, Cap::AtomicFloat64MinMaxEXT}},
        {contents.has({f16}), {Cap::Float16}},
        {contents.has({i64, u64}), {Cap::Int64}},
        {contents.has({i64, u64}) && atomics, {Cap::Int64Atomics}},
        {contents.has({i64, u64}), {Cap::Int64ImageEXT}, {"SPV_EXT_shader_image_int64"}},
        {contents.has({i16, u16}), {Cap::Int16}},
        {contents.has({i8, u8}), {Cap::Int8}},
        {contents.has({f16, bf16, i16, u16}),
         {Cap::StorageBuffer16BitAccess, Cap::UniformAndStorageBuffer16BitAccess,
          Cap::StoragePushConstant16, Cap::StorageInputOutput16}},
        // naga declares the next two capabilities for any use of f16.
        {contents.has(spv::StorageClass::Uniform) || !module.has(Cap::StorageBuffer16BitAccess),
         {Cap::UniformAndStorageBuffer16BitAccess}},
        {has_16_bit_varying(module), {Cap::StorageInputOutput16}},
        {contents.has({i8, u8, f8e4m3, f8e5m2}),
         {Cap::StorageBuffer8BitAccess, Cap::UniformAndStorageBuffer8BitAccess,
          Cap::StoragePushConstant8}},
        {contents.has({bf16}),
         {Cap::BFloat16TypeKHR, Cap::BFloat16DotProductKHR, Cap::BFloat16CooperativeMatrixKHR},
         {"SPV_KHR_bfloat16"}},
        {contents.has({f8e4m3, f8e5m2}),
         {Cap::Float8EXT, Cap::Float8CooperativeMatrixEXT},
         {"SPV_EXT_float8"}},
        {contents.has(OpAtomicFAddEXT),
         {Cap::AtomicFloat16AddEXT, Cap::AtomicFloat32AddEXT, Cap::AtomicFloat64AddEXT},
         {"SPV_EXT_shader_atomic_float_add", "SPV_EXT_shader_atomic_float16_add"}},
        {contents.has(OpAtomicFMinEXT, OpAtomicFMaxEXT),
         {Cap::AtomicFloat16MinMaxEXT, Cap::AtomicFloat32MinMaxEXT, Cap::AtomicFloat64MinMaxEXT},
         {"SPV_EXT_shader_atomic_float_min_max"}},
        {matrices,
         {Cap::CooperativeMatrixKHR, Cap::BFloat16CooperativeMatrixKHR,
          Cap::Float8CooperativeMatrixEXT, Cap::CooperativeMatrixReductionsNV,
          Cap::CooperativeMatrixConversionsNV, Cap::CooperativeMatrixPerElementOperationsNV,
          Cap::CooperativeMatrixTensorAddressingNV, Cap::CooperativeMatrixBlockLoadsNV},
         {"SPV_KHR_cooperative_matrix", "SPV_NV_cooperative_matrix2"}},
        {contents.has(OpCooperativeMatrixReduceNV), {Cap::CooperativeMatrixReductionsNV}},
        {contents.has(OpCooperativeMatrixPerElementOpNV),
         {Cap::CooperativeMatrixPerElementOperationsNV}},
        {contents.has(OpCooperativeMatrixLoadTensorNV, OpCooperativeMatrixStoreTensorNV),
         {Cap::CooperativeMatrixTensorAddressingNV, Cap::CooperativeMatrixBlockLoadsNV}},
        {contents.has(OpTypeTensorLayoutNV, OpTypeTensorViewNV),
         {Cap::TensorAddressingNV},
         {"SPV_NV_tensor_addressing"}},
        {contents.has(OpTypeCooperativeVectorNV),
         {Cap::CooperativeVectorNV, Cap::CooperativeVectorTrainingNV},
         {"SPV_NV_cooperative_vector"}},
        {contents.has(OpGroupNonUniformElect, OpGroupNonUniformQuadSwap) ||
             contents.has(OpGroupNonUniformRotateKHR) || has_subgroup_builtin(module) ||
             contents.has(OpGroupNonUniformQuadAllKHR, OpGroupNonUniformQuadAnyKHR),
         {Cap::GroupNonUniformVote, Cap::GroupNonUniformArithmetic, Cap::GroupNonUniformBallot,
          Cap::GroupNonUniformShuffle, Cap::GroupNonUniformShuffleRelative,
          Cap::GroupNonUniformClustered, Cap::GroupNonUniformQuad}},
        {contents.has(OpReadClockKHR), {Cap::ShaderClockKHR}, {"SPV_KHR_shader_clock"}},
        {contents.has(OpTypeRayQueryKHR) || contents.has(OpTypeAccelerationStructureKHR),
         {Cap::RayQueryKHR, Cap::RayTracingKHR},
         {"SPV_KHR_ray_query", "SPV_KHR_ray_tracing"}},
        {has_draw_parameter(module), {Cap::DrawParameters}, {"SPV_KHR_shader_draw_parameters"}},
        {!compute,
         {Cap::Geometry, Cap::Tessellation, Cap::MeshShadingEXT, Cap::SampleRateShading,
          Cap::ClipDistance, Cap::CullDistance, Cap::InputAttachment,
          Cap::DemoteToHelperInvocation},
         {"SPV_EXT_mesh_shader"}},
    };
}

}  // namespace

void remove_unused_capabilities(Module& module) {
    for (const Rule& rule : rules_for(module)) {
        if (rule.needed) continue;
        module.erase_if(module.capabilities, [&](const Instruction& it) {
            return std::ranges::count(rule.capabilities, static_cast<Cap>(it[0])) != 0;
        });
        module.erase_if(module.extensions, [&](const Instruction& it) {
            return std::ranges::count(rule.extensions, it.string(0)) != 0;
        });
    }
    // A removed capability may have been the one that implicitly declared these.
    module.require(Cap::Shader);
    if (Contents(module).has({Scalar::i64, Scalar::u64})) module.require(Cap::Int64);
}

void lower_to_1_5(Module& module) {
    module.version = version_1_5;
    if (module.has(Cap::DotProduct)) module.require("SPV_KHR_integer_dot_product");
    if (module.has(Cap::DemoteToHelperInvocation)) {
        module.require("SPV_EXT_demote_to_helper_invocation");
    }
    if (Contents(module).has(OpTerminateInvocation)) module.require("SPV_KHR_terminate_invocation");
    for (const Instruction& it : module.imports) {
        if (it.op == OpExtInstImport && it.string(0).starts_with("NonSemantic.")) {
            module.require("SPV_KHR_non_semantic_info");
        }
    }
}

}  // namespace pumice::spirv
