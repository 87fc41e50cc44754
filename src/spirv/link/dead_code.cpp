#include "spirv/link/dead_code.hpp"

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/link/capabilities.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

using Ids = std::unordered_set<Id>;

/// Returns `roots` and the ids that they or the entry points need, directly or indirectly.
Ids live_ids(const Module& module, const Words& roots) {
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
    for (const Instruction& entry : module.entry_points) {
        for (const std::uint16_t at : entry.id_operands) {
            const Instruction& listed = module[entry[at]];
            if (listed.op == OpVariable && listed[0] == word(StorageClass::Output)) mark(entry[at]);
        }
    }
    for (const Id id : roots) mark(id);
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
void remove_all_but(Module& module, const Ids& live) {
    for (Instruction& entry : module.entry_points) {
        while (entry.id_operands.size() > 1) {
            const std::uint16_t at = entry.id_operands.back();
            entry.id_operands.pop_back();
            if (!live.contains(entry[at])) entry.operands.erase(entry.operands.begin() + at);
        }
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

/// Removes debug information, and all that neither the entry points nor `roots` need.
void remove_dead_code(Module& module, const Words& roots) {
    Ids functions;
    for (const Instruction& it : module.entry_points) functions.insert(it[1]);
    module.erase_if(module.execution_modes,
                    [&](const Instruction& it) { return !functions.contains(it[0]); });
    module.erase_if(module.code,
                    [&](const Instruction& it) { return is_debug_information(module, it); });
    remove_all_but(module, live_ids(module, roots));
}

}  // namespace

void keep_only_entry_point(Module& module, std::string_view symbol, Stage stage) {
    module.erase_if(module.entry_points, [&](const Instruction& it) {
        return stage_of(it) != stage || it.string(2) != symbol;
    });
    if (module.entry_points.empty()) {
        throw CompileError(
            text::cat("The SPIR-V has no ", name_of(stage), " entry point named '", symbol, "'."));
    }
    remove_dead_code(module, {});
    remove_unused_capabilities(module);
}

void keep_entry_points(Module& module, std::size_t begin, std::size_t end) {
    std::size_t index = 0;
    module.erase_if(module.entry_points, [&](const Instruction& it) {
        if (!stage_of(it)) return true;
        const std::size_t own = index++;
        return own < begin || own >= end;
    });
    Words declared;
    for (const Instruction& it : module.globals) {
        if (is_resource(it) || module.decoration(it.result, spv::Decoration::SpecId))
            declared.push_back(it.result);
    }
    remove_dead_code(module, declared);
}

}  // namespace pumice::spirv
