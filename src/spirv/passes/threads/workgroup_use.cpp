#include "spirv/passes/threads/workgroup_use.hpp"

#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

/// Returns whether several invocations execute this operation together. Going by the name covers
/// the vendors' extensions too.
bool is_collective(spv::Op op) {
    constexpr auto marks =
        std::to_array<std::string_view>({"ControlBarrier", "Group", "Subgroup", "Cooperative",
                                         "DPd", "Fwidth", "ImplicitLod", "QueryLod"});
    const std::string_view name = spvOpcodeString(word(op));
    return std::ranges::any_of(
        marks, [&](std::string_view mark) { return name.find(mark) != std::string_view::npos; });
}

/// A search that follows a value forwards through arithmetic, local variables and calls, in any
/// order of execution, until the value has an effect.
class EffectSearch {
public:
    explicit EffectSearch(const Module& module) : module_(&module) {
        Id function = 0;
        for (const Instruction& it : module.code) {
            if (it.op == OpFunction) function = it.result;
            if (it.op == OpFunctionParameter) parameters_[function].push_back(it.result);
            for (const std::uint16_t at : it.id_operands) users_[it[at]].emplace_back(&it, at);
        }
    }

    /// Returns whether what the variable holds may reach a buffer, a branch or any other effect.
    bool has_effect(Id variable) {
        reach(variable, whole);
        while (!pending_.empty()) {
            const auto [value, member] = pending_.back();
            pending_.pop_back();
            for (const auto& [user, at] : users_[value]) {
                if (!pass_on(*user, at, member)) return true;
            }
        }
        return false;
    }

private:
    /// The search follows either a whole value or one member of it. An entry point may take its
    /// built-ins as a struct, of which it reads only some members.
    static constexpr std::uint64_t whole = UINT64_MAX;

    void reach(Id value, std::uint64_t member) {
        if (seen_.emplace(value, member).second) pending_.emplace_back(value, member);
    }

    /// Follows the value through an instruction that has it as operand `at`. Returns false if that
    /// instruction is an effect.
    bool pass_on(const Instruction& user, std::size_t at, std::uint64_t member) {
        const Module& module = *module_;
        const auto select_member = [&](std::uint64_t chosen) {
            if (member == whole || chosen == whole || chosen == member) reach(user.result, whole);
        };
        if (user.op == OpStore) return at == 0 || store_to(user[0], member);
        if (user.op == OpFunctionCall) {
            const Words& parameters = parameters_[user[0]];
            if (at - 1 >= parameters.size()) return false;
            reach(parameters[at - 1], member);
        } else if (user.op == OpLoad || user.op == OpCopyObject || user.op == OpCopyLogical) {
            reach(user.result, member);
        } else if (user.op == OpCompositeConstruct && module[user.type].op == OpTypeStruct) {
            reach(user.result, at);
        } else if (user.op == OpCompositeExtract && user.operands.size() > 1) {
            select_member(user[1]);
        } else if (is_access_chain(user) && at == 0 && user.operands.size() > 1) {
            select_member(module.literal(user[1]).value_or(whole));
        } else if (is_access_chain(user) || user.result == 0 || is_atomic(user) ||
                   user.op == OpExtInst) {
            return false;
        } else {
            reach(user.result, whole);
        }
        return true;
    }

    /// Follows the value into the variable that it is stored in. Returns false if that is not a
    /// variable of the invocation's own.
    bool store_to(Id pointer, std::uint64_t member) {
        const auto [root, indices] = chain_of(*module_, pointer);
        if (!is_invocation_variable((*module_)[root])) return false;
        reach(root, indices.empty() ? member : module_->literal(indices[0]).value_or(whole));
        return true;
    }

    const Module* module_;
    std::unordered_map<Id, std::vector<std::pair<const Instruction*, std::size_t>>> users_;
    std::unordered_map<Id, Words> parameters_;
    std::set<std::pair<Id, std::uint64_t>> seen_;
    std::vector<std::pair<Id, std::uint64_t>> pending_;
};

}  // namespace

bool needs_whole_workgroups(const Module& module) {
    std::set<spv::Op> operations;
    for (const Instruction& it : module.code) operations.insert(it.op);
    if (std::ranges::any_of(operations, is_collective)) return true;

    // Linking has removed the variables that no code refers to.
    Words inputs;
    for (const Instruction& it : module.globals) {
        if (it.op != OpVariable && it.op != OpUntypedVariableKHR) continue;
        if (it[0] == word(StorageClass::Workgroup)) return true;
        if (it[0] != word(StorageClass::Input)) continue;
        const auto builtin = module.decoration(it.result, spv::Decoration::BuiltIn);
        // A block of built-ins, or an untyped one, would hide the global id from the thread limit.
        if (!builtin || it.op != OpVariable) return true;
        if (builtin != word(spv::BuiltIn::GlobalInvocationId)) inputs.push_back(it.result);
    }
    if (inputs.empty()) return false;
    EffectSearch search(module);
    return std::ranges::any_of(inputs, [&](Id input) { return search.has_effect(input); });
}

}  // namespace pumice::spirv
