#include "spirv/ir/entry.hpp"

#include <unordered_set>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/link/capabilities.hpp"
#include "spirv/reflect/reflection.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

using Ids = std::unordered_set<Id>;

/// Returns whether an instruction is non-semantic debug information. A printf does not count.
bool is_debug_information(const Module& module, const Instruction& instruction) {
    if (instruction.op != OpExtInst && instruction.op != OpExtInstWithForwardRefsKHR) return false;
    const std::string set = module[instruction[0]].string(0);
    return set.starts_with("NonSemantic.") && set != print_instructions;
}

/// Returns the ids that the module's only entry point needs, directly or indirectly.
Ids live_ids(const Module& module) {
    std::unordered_multimap<Id, const Instruction*> decorations;
    for (const Instruction& it : module.annotations) {
        if (it.op == OpDecorateId) decorations.emplace(it[0], &it);
    }
    std::vector<const Instruction*> pending = reachable_code(module);
    for (const Instruction& it : module.execution_modes) pending.push_back(&it);

    Ids live;
    const auto mark = [&](Id id) {
        if (id == 0 || !live.insert(id).second) return;
        pending.push_back(&module[id]);
        for (auto [it, end] = decorations.equal_range(id); it != end; ++it) {
            pending.push_back(it->second);
        }
    };
    for (const Id id : builtin_ids(module, spv::BuiltIn::WorkgroupSize)) mark(id);
    // The next stage may read an output that this one never writes.
    const Instruction& entry = module.entry_points.front();
    for (const std::uint16_t at : entry.id_operands) {
        const Instruction& listed = module[entry[at]];
        if (listed.op == OpVariable && listed[0] == word(StorageClass::Output)) mark(entry[at]);
    }
    while (!pending.empty()) {
        const Instruction& it = *pending.back();
        pending.pop_back();
        mark(it.result);
        mark(it.type);
        for (const std::uint16_t at : it.id_operands) mark(it[at]);
    }
    return live;
}

/// Removes every function, global, decoration and import that is not in `live`.
void drop_all_but(Module& module, const Ids& live) {
    Instruction& entry = module.entry_points.front();
    while (entry.id_operands.size() > 1) {
        const std::uint16_t at = entry.id_operands.back();
        entry.id_operands.pop_back();
        if (!live.contains(entry[at])) entry.operands.erase(entry.operands.begin() + at);
    }
    bool in_live_function = false;
    module.erase_if(module.code, [&](const Instruction& it) {
        if (it.op == OpFunction) in_live_function = live.contains(it.result);
        return !in_live_function;
    });
    module.erase_if(module.globals, [&](const Instruction& it) {
        return !live.contains(it.op == OpTypeForwardPointer ? it[0] : it.result);
    });
    module.erase_if(module.annotations,
                    [&](const Instruction& it) { return !live.contains(it[0]); });
    module.erase_if(module.debug, [&](const Instruction& it) {
        return (it.op == OpName || it.op == OpMemberName) && !live.contains(it[0]);
    });
    module.erase_if(module.imports, [&](const Instruction& it) {
        return it.op == OpExtInstImport && !live.contains(it.result);
    });
}

}  // namespace

std::optional<Stage> stage_of(const Instruction& entry_point) {
    const auto model = static_cast<spv::ExecutionModel>(entry_point[0]);
    if (model == spv::ExecutionModel::GLCompute) return Stage::compute;
    if (model == spv::ExecutionModel::Vertex) return Stage::vertex;
    if (model == spv::ExecutionModel::Fragment) return Stage::fragment;
    return {};
}

std::array<std::uint32_t, 3> workgroup_size_of(const Module& module, Id function) {
    const auto values = [&](const Instruction& it, std::size_t first) {
        const auto value = [&](std::size_t axis) {
            return static_cast<std::uint32_t>(module.literal(it[first + axis]).value_or(0));
        };
        return std::array{value(0), value(1), value(2)};
    };
    // A constant decorated as WorkgroupSize takes precedence over the execution modes.
    for (const Id id : builtin_ids(module, spv::BuiltIn::WorkgroupSize)) {
        const Instruction& it = module[id];
        if (it.op == OpConstantComposite) return values(it, 0);
        if (it.op == OpConstantCompositeReplicateEXT) {
            return values({it.op, 0, 0, Words(3, it[0])}, 0);
        }
    }
    for (const Instruction& it : module.execution_modes) {
        if (it[0] != function) continue;
        if (it[1] == word(spv::ExecutionMode::LocalSize)) return {it[2], it[3], it[4]};
        if (it[1] == word(spv::ExecutionMode::LocalSizeId)) return values(it, 2);
    }
    return {0, 0, 0};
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

void keep_entry(Module& module, std::string_view symbol, Stage stage) {
    module.erase_if(module.entry_points, [&](const Instruction& it) {
        return stage_of(it) != stage || it.string(2) != symbol;
    });
    if (module.entry_points.empty()) {
        throw CompileError(
            text::cat("The SPIR-V has no ", name_of(stage), " entry point named '", symbol, "'."));
    }
    const Id function = module.entry_points.front()[1];
    module.erase_if(module.execution_modes,
                    [&](const Instruction& it) { return it[0] != function; });
    module.erase_if(module.code,
                    [&](const Instruction& it) { return is_debug_information(module, it); });
    drop_all_but(module, live_ids(module));
    drop_needless_capabilities(module);
}

}  // namespace pumice::spirv
