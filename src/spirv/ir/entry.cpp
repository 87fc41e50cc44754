#include "spirv/ir/entry.hpp"

#include <unordered_map>

#include "spirv/ir/instructions.hpp"

namespace pumice::spirv {

using enum spv::Op;
using spv::StorageClass;

std::optional<Stage> stage_of(const Instruction& entry_point) {
    const auto model = static_cast<spv::ExecutionModel>(entry_point[0]);
    if (model == spv::ExecutionModel::GLCompute) return Stage::compute;
    if (model == spv::ExecutionModel::Vertex) return Stage::vertex;
    if (model == spv::ExecutionModel::Fragment) return Stage::fragment;
    return {};
}

std::array<std::uint32_t, 3> workgroup_size_of(const Module& module, Id function) {
    return workgroup_sizes_of(module)[function];
}

std::map<Id, std::array<std::uint32_t, 3>> workgroup_sizes_of(const Module& module) {
    const auto values = [&](const Instruction& it, std::size_t first) {
        const auto value = [&](std::size_t axis) {
            return static_cast<std::uint32_t>(module.literal(it[first + axis]).value_or(0));
        };
        return std::array{value(0), value(1), value(2)};
    };
    std::map<Id, std::array<std::uint32_t, 3>> sizes;
    // A constant decorated as WorkgroupSize takes precedence over the execution modes.
    for (const Id id : builtin_ids(module, spv::BuiltIn::WorkgroupSize)) {
        const Instruction& it = module[id];
        for (const Instruction& entry : module.entry_points) {
            if (it.op == OpConstantComposite) sizes.emplace(entry[1], values(it, 0));
            if (it.op == OpConstantCompositeReplicateEXT)
                sizes.emplace(entry[1], values({it.op, 0, 0, Words(3, it[0])}, 0));
        }
    }
    for (const Instruction& it : module.execution_modes) {
        if (it[1] == word(spv::ExecutionMode::LocalSize))
            sizes.emplace(it[0], std::array{it[2], it[3], it[4]});
        if (it[1] == word(spv::ExecutionMode::LocalSizeId)) sizes.emplace(it[0], values(it, 2));
    }
    return sizes;
}

std::vector<Id> builtin_ids(const Module& module, spv::BuiltIn builtin) {
    std::vector<Id> ids;
    for (const Instruction& it : module.annotations) {
        if (it.op == OpDecorate && it[1] == word(spv::Decoration::BuiltIn) &&
            it[2] == word(builtin)) {
            ids.push_back(it[0]);
        }
    }
    return ids;
}

bool is_resource(const Instruction& global) {
    if (global.op != OpVariable && global.op != OpUntypedVariableKHR) return false;
    const auto storage = static_cast<StorageClass>(global[0]);
    return storage == StorageClass::UniformConstant || storage == StorageClass::Uniform ||
           storage == StorageClass::StorageBuffer || storage == StorageClass::PushConstant;
}

std::vector<const Instruction*> reachable_code(const Module& module) {
    std::unordered_map<Id, Section::const_iterator> unvisited;
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op == OpFunction) unvisited[it->result] = it;
    }
    std::vector<const Instruction*> code;
    const auto visit = [&](Id id) {
        const auto function = unvisited.extract(id);
        if (function.empty()) return;
        for (auto it = function.mapped(); it->op != OpFunctionEnd; ++it) {
            if (!is_debug_information(module, *it)) code.push_back(&*it);
        }
    };
    for (const Instruction& entry : module.entry_points) visit(entry[1]);
    // Every id operand is followed, since cooperative-matrix callbacks name functions too.
    for (std::size_t next = 0; next < code.size();) {
        const Instruction& it = *code[next++];
        for (const std::uint16_t at : it.id_operands) visit(it[at]);
    }
    return code;
}

}  // namespace pumice::spirv
