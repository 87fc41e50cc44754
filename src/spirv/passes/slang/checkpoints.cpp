#include "spirv/passes/slang/checkpoints.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "pumice/error.hpp"
#include "spirv/ir/builder.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/loop_check.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// Returns the length of an array of checkpoints, or 0 for any other type.
std::uint32_t checkpoint_length(const Module& module, Id type) {
    if (module[type].op != OpTypeArray) return 0;
    const Id length = module[type][1];
    if (module[length].op != OpConstant || module.type_of(length)[1] != 0) return 0;
    return module[length][0];
}

/// A Path is a pointer into a local variable, as the indices that lead to it.
struct Path {
    Id root = 0;
    Words indices{};
    /// For each index, the length of the array of checkpoints that it selects from, or else 0.
    Words lengths{};
    Id pointee = 0;

    bool is_variable(const Module& module, std::size_t at) const {
        return lengths[at] != 0 && !module.literal(indices[at]);
    }
};

/// Returns an empty Path for a pointer that is not to a local variable.
Path path_of(const Module& module, Id pointer) {
    const Instruction& type = module.type_of(pointer);
    if (type.op != OpTypePointer || type[0] != word(spv::StorageClass::Function)) return {};
    auto [root, indices] = chain_of(module, pointer);
    Path path{root, std::move(indices), {}, module.pointee(root).result};
    for (const Id index : path.indices) {
        path.lengths.push_back(checkpoint_length(module, path.pointee));
        const Instruction& outer = module[path.pointee];
        path.pointee = outer[outer.op == OpTypeStruct ? module.literal(index).value() : 0];
    }
    return path;
}

/// Returns whether a Path has a variable index into nested checkpoints, and stops before the last.
bool ends_inside_nest(const Module& module, const Path& path) {
    return !path.indices.empty() && path.is_variable(module, path.indices.size() - 1) &&
           checkpoint_length(module, path.pointee) != 0;
}

/// Reverses each run of indices into nested checkpoints. Returns false if one has both constants
/// and variables. A run of only constants is part of a copy, and stays.
bool reverse_nests(const Module& module, Path& path) {
    for (std::size_t begin = 0; begin < path.indices.size(); ++begin) {
        std::size_t end = begin, variables = 0;
        for (; end < path.indices.size() && path.lengths[end] != 0; ++end)
            variables += path.is_variable(module, end) ? 1 : 0;
        if (variables != 0 && variables != end - begin) return false;
        const std::span run = std::span(path.indices).subspan(begin, end - begin);
        if (variables != 0) std::ranges::reverse(run);
        begin = end;
    }
    return true;
}

/// Sets an overrun flag before each store that is out of bounds.
void flag_overruns(Module& module, const std::function<std::string(const SourceLine&)>& describe) {
    SourceLine here;
    // A loop's counter is set to zero at the line of the loop, or else is a phi in its header.
    std::map<Id, SourceLine> starts;
    std::map<std::string, Id> flags;
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        here.follow(module, *it);
        if (it->op == OpPhi) starts[it->result] = here;
        if (it->op != OpStore) continue;
        if (module.literal((*it)[1]) == 0) starts[(*it)[0]] = here;
        const Path path = path_of(module, (*it)[0]);
        for (std::size_t at = 0; at < path.indices.size(); ++at) {
            if (!path.is_variable(module, at)) continue;
            const Instruction& index = module[path.indices[at]];
            const auto start = starts.find(index.op == OpLoad ? index[0] : index.result);
            const std::string message = describe(start != starts.end() ? start->second : here);
            Id& flag = flags[message];
            if (flag == 0) flag = add_overrun_flag(module, message);
            Builder code(module, it);
            const Id beyond =
                code.compare(OpUGreaterThanEqual, index.result,
                             module.constant(OpConstant, index.type, {path.lengths[at]}));
            code.emit(OpStore, 0, {flag, code.calculate(OpLogicalOr, code.load(flag), beyond)});
        }
    }
}

void clamp_indices(Module& module) {
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (!is_access_chain(*it)) continue;
        const Path path = path_of(module, it->result);
        for (std::size_t own = 1; !path.indices.empty() && own < it->operands.size(); ++own) {
            const std::size_t at = path.indices.size() - (it->operands.size() - own);
            if (!path.is_variable(module, at)) continue;
            const Id index = path.indices[at];
            const Id last = module.constant(OpConstant, module[index].type, {path.lengths[at] - 1});
            Builder code(module, it);
            it->operands[own] = code.select(code.compare(OpULessThan, index, last), index, last);
        }
    }
}

}  // namespace

bool uses_checkpoints(const Module& module) {
    return std::ranges::any_of(module.code, [&](const Instruction& it) {
        const Path path = is_access_chain(it) ? path_of(module, it.result) : Path();
        for (std::size_t at = 0; at < path.indices.size(); ++at) {
            if (path.is_variable(module, at)) return true;
        }
        return false;
    });
}

void order_checkpoint_indices(Module& module, std::string_view shader) {
    // Chains build on each other, so none is changed until all have been read.
    std::vector<std::pair<Instruction*, Path>> repairs;
    std::set<Id> unfinished;
    bool is_repairable = true;
    for (Instruction& it : module.code) {
        if (!is_access_chain(it)) {
            for (const std::uint16_t operand : it.id_operands)
                is_repairable = is_repairable && !unfinished.contains(it[operand]);
            continue;
        }
        Path path = path_of(module, it.result);
        const Words before = path.indices;
        if (ends_inside_nest(module, path)) {
            unfinished.insert(it.result);
            continue;
        }
        is_repairable = reverse_nests(module, path) && is_repairable;
        if (path.indices != before) repairs.emplace_back(&it, std::move(path));
    }
    if (!is_repairable) {
        throw CompileError(text::cat(
            shader,
            ": error: Slang may differentiate these nested loops wrongly. Move the inner loop to a "
            "function of its own, or mark it [ForceUnroll]."));
    }
    for (auto& [chain, path] : repairs) {
        chain->operands = std::move(path.indices);
        chain->operands.insert(chain->operands.begin(), path.root);
    }
}

void guard_checkpoints(Module& module,
                       const std::function<std::string(const SourceLine&)>& describe) {
    flag_overruns(module, describe);
    clamp_indices(module);
}

}  // namespace pumice::spirv
