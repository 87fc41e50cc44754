#include "spirv/link/requirements.hpp"

#include <algorithm>
#include <set>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/reflect/types.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

struct Footprint {
    std::uint64_t size = 0, alignment = 1;
};

/// Returns the size and alignment of a type in workgroup memory. Vulkan counts these against
/// maxComputeSharedMemorySize by the layout rules of storage buffers.
Footprint footprint(const Module& module, const Instruction& type) {
    switch (type.op) {
        case OpTypeBool:
            return {4, 4};
        case OpTypeInt:
        case OpTypeFloat:
            return {type[0] / 8, type[0] / 8};
        case OpTypeVector: {
            const std::uint64_t scalar = footprint(module, module[type[0]]).size;
            return {scalar * type[1], scalar * (type[1] == 3 ? 4 : type[1])};
        }
        case OpTypeMatrix:
        case OpTypeArray:
        case OpTypeVectorIdEXT: {
            const Footprint part = footprint(module, module[type[0]]);
            const std::uint64_t count =
                type.op == OpTypeMatrix ? type[1] : length_of(module, type).value_or(0);
            return {checked_multiply(round_up(part.size, part.alignment), count), part.alignment};
        }
        case OpTypeStruct: {
            Footprint whole;
            for (const Id member : type.operands) {
                const Footprint part = footprint(module, module[member]);
                whole.size = checked_add(round_up(whole.size, part.alignment), part.size);
                whole.alignment = std::max(whole.alignment, part.alignment);
            }
            return {round_up(whole.size, whole.alignment), whole.alignment};
        }
        default:
            return {8, 8};
    }
}

std::uint64_t shared_memory(const Module& module) {
    std::uint64_t separate = 0;
    std::uint64_t overlaid = 0;  // Blocks with explicit layout all start at the same address.
    for (const Instruction& it : module.globals) {
        if (it.op != OpVariable || it[0] != word(StorageClass::Workgroup)) continue;
        const Instruction& type = module.pointee(it.result);
        if (module.decoration(type.result, spv::Decoration::Block)) {
            overlaid = std::max(overlaid, TypeReader(module).read(type.result)->size);
        } else {
            const Footprint variable = footprint(module, type);
            separate = checked_add(round_up(separate, variable.alignment), variable.size);
        }
    }
    return checked_add(separate, overlaid);
}

/// Returns the name of the Vulkan feature that an atomic operation needs, or an empty string.
std::string atomic_feature(const Module& module, const Instruction& it) {
    const Instruction& type = it.op == OpAtomicStore ? module.type_of(it[3]) : module[it.type];
    if (type.op == OpTypeVector || (type.op == OpTypeInt && type[0] != 64)) return {};
    const auto storage = static_cast<StorageClass>(module.type_of(it[0])[0]);
    std::string_view place = "Buffer";
    if (storage == StorageClass::Workgroup) place = "Shared";
    if (storage == StorageClass::Image) place = "Image";
    std::string_view operation = "Atomics";
    if (it.op == OpAtomicFAddEXT) operation = "AtomicAdd";
    if (it.op == OpAtomicFMinEXT || it.op == OpAtomicFMaxEXT) operation = "AtomicMinMax";
    return text::cat("shader", place, type.op == OpTypeInt ? "Int" : "Float", type[0], operation);
}

/// Returns whether subgroup operations on this type need shaderSubgroupExtendedTypes.
bool is_extended_for_subgroups(const Module& module, Id type) {
    const Instruction& it = module[type];
    if (it.op == OpTypeVector) return is_extended_for_subgroups(module, it[0]);
    return (it.op == OpTypeInt && it[0] != 32) || (it.op == OpTypeFloat && it[0] == 16);
}

/// Returns the name of the Vulkan feature that an instruction needs, or an empty string.
std::string feature_for(const Module& module, const Instruction& it) {
    if (is_atomic(it)) return atomic_feature(module, it);
    if (opcode_in_range(it, OpGroupNonUniformElect, OpGroupNonUniformQuadSwap) &&
        is_extended_for_subgroups(module, it.type)) {
        return "shaderSubgroupExtendedTypes";
    }
    if (it.op == OpReadClockKHR) {
        return module.literal(it[0]) == word(spv::Scope::Device) ? "shaderDeviceClock"
                                                                 : "shaderSubgroupClock";
    }
    if (it.op == OpVariable && it[0] == word(StorageClass::Workgroup) && it.operands.size() > 1) {
        return "shaderZeroInitializeWorkgroupMemory";
    }
    return {};
}

/// Returns whether a type has an array, a matrix or a nested struct that is not laid out in
/// multiples of 16 bytes, as std140 demands. `seen` has the types that need no second look.
bool breaks_std140(const Module& module, Id id, std::set<Id>& seen) {
    if (!seen.insert(id).second) return false;
    const Instruction& type = module[id];
    const auto is_uneven = [](std::optional<std::uint32_t> bytes) {
        return bytes.value_or(0) % 16 != 0;
    };
    if (type.op == OpTypeArray || type.op == OpTypeRuntimeArray) {
        return is_uneven(module.decoration(id, spv::Decoration::ArrayStride)) ||
               breaks_std140(module, type[0], seen);
    }
    if (type.op != OpTypeStruct) return false;
    for (std::uint32_t index = 0; index < type.operands.size(); ++index) {
        const auto is_aggregate = [&](std::uint32_t member) {
            const spv::Op op = module[type[member]].op;
            return op == OpTypeMatrix || op == OpTypeArray || op == OpTypeStruct;
        };
        const bool is_rounded = is_aggregate(index) || (index != 0 && is_aggregate(index - 1));
        if ((is_rounded && is_uneven(module.decoration(id, index, spv::Decoration::Offset))) ||
            is_uneven(module.decoration(id, index, spv::Decoration::MatrixStride)) ||
            breaks_std140(module, type[index], seen)) {
            return true;
        }
    }
    return false;
}

bool needs_standard_uniform_layout(const Module& module) {
    std::set<Id> seen;
    return std::ranges::any_of(module.globals, [&](const Instruction& it) {
        if (it.op != OpVariable || it[0] != word(spv::StorageClass::Uniform)) return false;
        const Instruction* block = &module.pointee(it.result);
        while (block->op == OpTypeArray || block->op == OpTypeRuntimeArray)
            block = &module[(*block)[0]];
        return module.decoration(block->result, spv::Decoration::Block) &&
               breaks_std140(module, block->result, seen);
    });
}

std::set<std::string> features_of(const Program& program, const Module& module) {
    std::set<std::string> features;
    for (const Section* section : {&module.globals, &module.code}) {
        for (const Instruction& it : *section) {
            std::string feature = feature_for(module, it);
            if (!feature.empty()) features.insert(std::move(feature));
        }
    }
    const bool stores = program.writes_pointers ||
                        std::ranges::any_of(program.parameters,
                                            [](const Parameter& it) { return !it.writes.empty(); });
    if (stores && program.entry.stage != Stage::compute) {
        features.insert(program.entry.stage == Stage::vertex ? "vertexPipelineStoresAndAtomics"
                                                             : "fragmentStoresAndAtomics");
    }
    return features;
}

MatrixType matrix_of(const Module& module, const Instruction& type) {
    const auto operand = [&](std::size_t index) {
        const auto value = module.literal(type[index]);
        if (!value) {
            throw CompileError(
                "The shape of a cooperative matrix must be an integer expression of constants.");
        }
        return static_cast<std::uint32_t>(*value);
    };
    return {.scalar = scalar_of(module[type[0]]),
            .scope = operand(1) == word(spv::Scope::Workgroup) ? MatrixScope::workgroup
                                                               : MatrixScope::subgroup,
            .rows = operand(2),
            .columns = operand(3),
            .use = static_cast<MatrixType::Use>(operand(4))};
}

MatrixProduct product_of(const Module& module, const Instruction& it) {
    using Mask = spv::CooperativeMatrixOperandsMask;
    const std::uint32_t mask = it.operands.size() > 3 ? it[3] : 0;
    // In a multiply-add, signedness comes from the instruction's operand mask and not from the
    // types.
    const auto matrix = [&](Id type, Mask is_signed) {
        MatrixType result = matrix_of(module, module[type]);
        const Instruction& scalar = module[module[type][0]];
        if (scalar.op == OpTypeInt) {
            result.scalar = scalar_of({OpTypeInt, 0, 0, {scalar[0], mask & word(is_signed)}});
        }
        return result;
    };
    return {.a = matrix(module[it[0]].type, Mask::MatrixASignedComponentsKHR),
            .b = matrix(module[it[1]].type, Mask::MatrixBSignedComponentsKHR),
            .c = matrix(module[it[2]].type, Mask::MatrixCSignedComponentsKHR),
            .result = matrix(it.type, Mask::MatrixResultSignedComponentsKHR),
            .saturating = (mask & word(Mask::SaturatingAccumulationKHR)) != 0};
}

void add_matrices(Requirements& requirements, const Module& module) {
    // Skip types that only hold the result of a reduction. Those can be smaller than any shape that
    // the device lists, such as a quarter of one.
    std::set<Id> reduced;
    for (const Instruction& it : module.code) {
        if (it.op == OpCooperativeMatrixReduceNV && it.type != module[it[0]].type)
            reduced.insert(it.type);
    }
    for (const Instruction& it : module.code) {
        if (it.op == OpCooperativeMatrixLoadKHR || it.op == OpCooperativeMatrixLoadTensorNV) {
            reduced.erase(it.type);
        }
    }
    for (const Instruction& it : module.globals) {
        if (it.op == OpTypeCooperativeMatrixKHR && !reduced.contains(it.result)) {
            requirements.matrices.push_back(matrix_of(module, it));
        }
    }
    std::set<Words> seen;
    for (const Instruction& it : module.code) {
        if (it.op != OpCooperativeMatrixMulAddKHR) continue;
        const Words signature{module[it[0]].type, module[it[1]].type, module[it[2]].type, it.type,
                              it.operands.size() > 3 ? it[3] : 0};
        if (seen.insert(signature).second) requirements.products.push_back(product_of(module, it));
    }
}

}  // namespace

void set_code(Program& program, const Module& module, std::string_view shader) {
    program.code = module.words();
    const bool scalar_layout = validate(program.code, shader);

    Requirements requirements;
    requirements.version = module.version;
    for (const Instruction& it : module.capabilities) requirements.capabilities.push_back(it[0]);
    for (const Instruction& it : module.extensions) requirements.extensions.push_back(it.string(0));
    std::set<std::string> features = features_of(program, module);
    if (scalar_layout) {
        features.insert("scalarBlockLayout");
    } else if (needs_standard_uniform_layout(module)) {
        features.insert("uniformBufferStandardLayout");
    }
    requirements.features.assign(features.begin(), features.end());
    requirements.shared_memory = shared_memory(module);
    add_matrices(requirements, module);
    program.requirements = std::move(requirements);
}

}  // namespace pumice::spirv
