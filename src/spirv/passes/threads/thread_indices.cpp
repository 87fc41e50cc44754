// An abstract interpreter that runs only the blocks that every invocation executes. It steps over
// each selection and loop, forgetting whatever that may change, and stops where one may return.
// Of an if-else, it also keeps the writes that both arms make.

#include "spirv/passes/threads/thread_indices.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/bounds/search.hpp"
#include "spirv/passes/naga/index_guards.hpp"
#include "spirv/passes/rewriting.hpp"
#include "spirv/passes/threads/symbolic_value.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using Cursor = Section::const_iterator;

/// Each call is interpreted anew, so the work needs a limit, and so does the stack.
constexpr std::size_t max_steps = 200'000, max_call_depth = 32;

bool is_branch(const Instruction& it) { return opcode_in_range(it, OpBranch, OpSwitch); }

/// Returns whether the instruction is the last of its block.
bool ends_block(Cursor it) {
    auto next = std::next(it);
    while (next->op == OpLine || next->op == OpNoLine) ++next;
    return next->op == OpLabel || next->op == OpFunctionEnd;
}

/// WGSL defines what happens beyond the end of a buffer, and a shader may rely on that at the edge.
/// Returns the index without a constant that only selects a neighbour to read, as in `a[i + 1]`, or
/// an element of a thread's own group, as in `a[4 * i + 3]`, since the last group may be partial.
Affine without_edge(Affine index, bool reads) {
    const bool within_group = std::ranges::all_of(
        index.steps, [&](std::int64_t step) { return step <= 0 || index.constant < step; });
    if (index.constant > 0 && (reads || within_group)) index.constant = 0;
    return index;
}

/// One interpretation of a program's entry point.
class IndexSearch {
public:
    IndexSearch(const Program& program, Module& module)
        : module_(&module),
          is_wgsl_(has_index_guards(module)),
          accesses_(find_guarded_accesses(program, module, buffers_)) {
        for (const GuardedAccess& it : accesses_) checks_[&*it.access] = &it.bounds;
        for (auto it = module.code.cbegin(); it != module.code.cend(); ++it) {
            if (it->op == OpFunction || it->op == OpLabel) starts_[it->result] = it;
        }
        for (const Instruction& it : module.globals) {
            if (!is_invocation_variable(it)) continue;
            private_variables_.push_back(it.result);
            initialize(it);
        }
        for (const Id id : builtin_ids(module, spv::BuiltIn::GlobalInvocationId)) {
            variables_[id].parts = {{.number = Affine{0, {1, 0, 0}}},
                                    {.number = Affine{0, {0, 1, 0}}},
                                    {.number = Affine{0, {0, 0, 1}}}};
        }
    }

    std::vector<ThreadIndex> run() {
        run_function(module_->entry_points.front()[1], {}, 0);
        return {certain_.begin(), certain_.end()};
    }

private:
    /// A variable, and the indices that lead to a part of it.
    struct Place {
        Id variable = 0;
        std::vector<std::uint64_t> path{};
    };

    /// What was found in the blocks of a construct that was stepped over.
    struct Skipped {
        bool may_return = false;
        /// Whether the blocks may test a thread's id, or anything else, against a limit.
        bool may_guard = false;
    };

    SymbolicValue value_of(Id id) {
        if (const auto known = values_.find(id); known != values_.end()) return known->second;
        const Instruction& it = (*module_)[id];
        if (it.op == OpConstantComposite) return values_[id] = compute(it);
        return {.number = affine_constant(*module_, id)};
    }

    std::vector<SymbolicValue> operands_of(const Instruction& it) {
        std::vector<SymbolicValue> operands;
        operands.reserve(it.id_operands.size());
        for (const std::uint16_t at : it.id_operands) operands.push_back(value_of(it[at]));
        return operands;
    }

    SymbolicValue compute(const Instruction& it) {
        return evaluate(*module_, it, operands_of(it), graph_);
    }

    Place place_of(Id pointer) const {
        const auto [root, indices] = chain_of(*module_, pointer);
        const auto argument = pointer_arguments_.find(root);
        Place place = argument != pointer_arguments_.end() ? argument->second : Place{root};
        for (const Id index : indices)
            place.path.push_back(module_->literal(index).value_or(dynamic_index));
        return place;
    }

    bool is_pointer(Id id) const {
        const Instruction* type = module_->find((*module_)[id].type);
        return type != nullptr && type->op == OpTypePointer;
    }

    void initialize(const Instruction& variable) {
        variables_[variable.result] =
            variable.operands.size() > 1 ? value_of(variable[1]) : SymbolicValue();
    }

    /// Forgets the contents of each variable that the instruction may write.
    void forget_writes(const Instruction& it) {
        if (it.op == OpLoad || it.op == OpCopyObject || is_access_chain(it)) return;
        const auto forget = [&](Id variable) {
            if (is_invocation_variable((*module_)[variable]))
                variables_[variable] = SymbolicValue::conditional();
        };
        for (const std::uint16_t at : it.id_operands) {
            if (is_pointer(it[at])) forget(place_of(it[at]).variable);
        }
        if (it.op == OpFunctionCall) std::ranges::for_each(private_variables_, forget);
    }

    /// Notes that a value has an effect, which makes the reads that it came from certain.
    void use(const SymbolicValue& value) {
        if (!arm_ends_.empty()) return;
        for (const std::size_t read : graph_.take(flattened(value, graph_).reads))
            certain_.insert(reads_[read]);
    }

    std::optional<ThreadIndex> thread_index(const IndexCheck& check) {
        const std::optional<Affine> index = value_of(check.index).number;
        const BoundsSite& site = check.site;
        if (!index || std::ranges::max(index->steps) <= 0 ||
            (site.is_runtime_array && check.resource != 0)) {
            return {};
        }
        // A WGSL shader chose the lengths of its own variables, knowing what lies beyond them.
        if (is_wgsl_ && (check.root == 0 || !is_resource((*module_)[check.root]))) return {};
        ThreadIndex found{.array = site.name(std::array<std::uint32_t, BoundsSite::max_outer>{}),
                          .index = *index};
        if (is_wgsl_) found.index = without_edge(*index, site.access == BoundsSite::Access::read);
        if (site.is_runtime_array) {
            found.parameter = buffers_.at(check.position).parameter;
            found.offset = check.offset;
            found.stride = check.stride;
        } else {
            found.length = check.length;
        }
        return found;
    }

    /// Records the thread indices of an access. Those of a write are certain at once. Those of a
    /// read are returned, and become certain if its value is used.
    ReadGraph::Node note_access(const Instruction& it) {
        const auto checks = checks_.find(&it);
        if (checks == checks_.end()) return 0;
        ReadGraph::Node reads = 0;
        for (const IndexCheck& check : *checks->second) {
            std::optional<ThreadIndex> found = thread_index(check);
            if (!found) continue;
            if (check.site.access == BoundsSite::Access::read) {
                reads = graph_.join(reads, graph_.leaf(reads_.size()));
                reads_.push_back(std::move(*found));
            } else {
                certain_.insert(std::move(*found));
            }
        }
        return reads;
    }

    SymbolicValue load(Id pointer, ReadGraph::Node reads) {
        const Place place = place_of(pointer);
        SymbolicValue value = part_of(variables_[place.variable], place.path, graph_);
        // The value also depends on the reads that gave the pointer its indices.
        value.reads = graph_.join(value.reads, graph_.join(reads, value_of(pointer).reads));
        return value;
    }

    void store(Id pointer, SymbolicValue value) {
        const Place place = place_of(pointer);
        if (is_invocation_variable((*module_)[place.variable])) {
            set_part(variables_[place.variable], place.path, std::move(value), graph_);
        } else {
            use(value_of(pointer));
            use(value);
        }
    }

    /// Interprets an instruction that is no part of control flow.
    void step(const Instruction& it, std::size_t depth) {
        const ReadGraph::Node reads = note_access(it);
        if (it.op == OpVariable) {
            initialize(it);
        } else if (it.op == OpLoad) {
            values_[it.result] = load(it[0], reads);
        } else if (it.op == OpStore) {
            store(it[0], value_of(it[1]));
        } else if (it.op == OpCopyMemory) {
            store(it[0], load(it[1], reads));
        } else if (it.op == OpPhi) {
            values_[it.result] = SymbolicValue::conditional();
        } else if (it.op == OpFunctionCall) {
            const Words arguments(it.operands.begin() + 1, it.operands.end());
            const std::optional<SymbolicValue> result = run_function(it[0], arguments, depth + 1);
            if (!result) forget_writes(it);
            values_[it.result] = result.value_or(SymbolicValue::conditional());
        } else if (it.type == 0 || is_atomic(it) || (*module_)[it.type].op == OpTypeVoid) {
            for (const SymbolicValue& operand : operands_of(it)) use(operand);
            forget_writes(it);
        } else {
            SymbolicValue result = compute(it);
            result.reads = graph_.join(result.reads, reads);
            values_[it.result] = std::move(result);
            forget_writes(it);
        }
    }

    bool may_guard(const Instruction& it) const {
        if (it.op == OpFunctionCall) return !is_index_guard(*module_, it[0]);
        return opcode_in_range(it, OpUGreaterThan, OpSLessThanEqual) &&
               !is_index_guard(*module_, it.result);
    }

    /// Steps over all blocks between `branch` and the block `merge`.
    Skipped skip(const Instruction& branch, Id merge) {
        Skipped skipped;
        std::unordered_set<Id> seen{merge};
        Words pending;
        const auto follow = [&](const Instruction& it) {
            for (const std::uint16_t at : it.id_operands) {
                if ((*module_)[it[at]].op == OpLabel && seen.insert(it[at]).second)
                    pending.push_back(it[at]);
            }
        };
        for (follow(branch); !pending.empty();) {
            auto it = std::next(starts_.at(pending.back()));
            pending.pop_back();
            for (; !ends_block(it); ++it, ++steps_) {
                if (it->result != 0) values_[it->result] = SymbolicValue::conditional();
                forget_writes(*it);
                skipped.may_guard |= may_guard(*it);
            }
            if (steps_ > max_steps) return {.may_return = true, .may_guard = true};
            skipped.may_return |= !is_branch(*it);
            follow(*it);
        }
        return skipped;
    }

    /// Notes the writes that both arms of a conditional branch make. An arm ends at any of
    /// `merges`.
    void note_common_writes(const Instruction& branch, Id function, const Words& merges,
                            std::size_t depth) {
        if (depth > max_call_depth || branch[1] == merges.back() || branch[2] == merges.back())
            return;
        const auto writes_of = [&](Id label) {
            std::set<ThreadIndex> outer = std::exchange(certain_, {});
            auto variables = variables_;
            steps_ += variables.size();
            arm_ends_.insert(arm_ends_.end(), merges.begin(), merges.end());
            run_blocks(label, function, depth + 1);
            arm_ends_.resize(arm_ends_.size() - merges.size());
            variables_ = std::move(variables);
            return std::exchange(certain_, std::move(outer));
        };
        const std::set<ThreadIndex> first = writes_of(branch[1]);
        if (first.empty()) return;
        for (const ThreadIndex& it : writes_of(branch[2])) {
            if (first.contains(it)) certain_.insert(it);
        }
    }

    /// Returns the next block that every invocation reaches after a branch, or 0 if there is none.
    /// `merges` lists the merge blocks of the constructs that have been entered. Those are switches
    /// with no cases, from which compilers break in place of an early return.
    Id follow_branch(Cursor branch, Id function, Words& merges, std::size_t depth) {
        const Instruction& header = *std::prev(branch);
        const bool selects = header.op == OpSelectionMerge;
        if (branch->op == OpBranch && header.op != OpLoopMerge) return (*branch)[0];
        if (selects && is_index_guard(*module_, function)) return header[0];
        if (selects || header.op == OpLoopMerge) merges.push_back(header[0]);
        if (selects && branch->op == OpSwitch && branch->operands.size() == 2) return (*branch)[1];
        if (selects && branch->op == OpBranchConditional)
            note_common_writes(*branch, function, merges, depth);

        for (bool is_own = selects; !merges.empty(); merges.pop_back(), is_own = false) {
            const Skipped skipped = skip(*branch, merges.back());
            // naga ends each arm of a shader's last `if` with a return, which skips nothing.
            const bool is_last = function == module_->entry_points.front()[1] &&
                                 std::next(starts_.at(merges.back()))->op == OpReturn;
            // A guard in the arms, or after an early return, may make the condition irrelevant.
            if (is_own && !skipped.may_guard && (is_last || !skipped.may_return))
                use(value_of((*branch)[0]));
            if (!skipped.may_return) return merges.back();
        }
        return 0;
    }

    /// Interprets a function as far as every invocation follows the same blocks. Returns its result
    /// if that is all the way.
    std::optional<SymbolicValue> run_function(Id function, const Words& arguments,
                                              std::size_t depth) {
        if (depth > max_call_depth) return {};
        auto it = starts_.at(function);
        for (auto argument = arguments.begin(); it->op != OpLabel; ++it) {
            if (it->op == OpFunctionEnd) return {};
            if (it->op != OpFunctionParameter) continue;
            values_[it->result] = value_of(*argument);
            if (is_pointer(*argument)) pointer_arguments_[it->result] = place_of(*argument);
            ++argument;
        }
        return run_blocks(it->result, function, depth);
    }

    /// Interprets a function from the block `label` on, as `run_function` does.
    std::optional<SymbolicValue> run_blocks(Id label, Id function, std::size_t depth) {
        for (Words merges; label != 0 && steps_ <= max_steps; ++steps_) {
            if (std::ranges::count(arm_ends_, label) != 0) break;
            auto it = starts_.at(label);
            if (!merges.empty() && merges.back() == it->result) merges.pop_back();
            for (++it; !ends_block(it); ++it, ++steps_) step(*it, depth);
            if (it->op == OpReturn) return SymbolicValue();
            if (it->op == OpReturnValue) return value_of((*it)[0]);
            label = is_branch(*it) ? follow_branch(it, function, merges, depth) : 0;
        }
        return {};
    }

    const Module* module_;
    /// Whether the code has WGSL's guards, and so defines every access out of bounds.
    bool is_wgsl_;
    /// The parameters that `IndexCheck::position` refers to.
    std::vector<MeasuredArray> buffers_;
    std::vector<GuardedAccess> accesses_;
    std::unordered_map<const Instruction*, const std::vector<IndexCheck>*> checks_;
    /// The position of each function and label.
    std::unordered_map<Id, Cursor> starts_;
    Words private_variables_;

    std::unordered_map<Id, SymbolicValue> values_, variables_;
    std::unordered_map<Id, Place> pointer_arguments_;
    std::size_t steps_ = 0;
    /// The blocks at which the arms that are being interpreted end. It is empty outside any arm.
    Words arm_ends_;

    /// The thread indices of all reads, by the numbers that `graph_` has for them.
    std::vector<ThreadIndex> reads_;
    ReadGraph graph_;
    std::set<ThreadIndex> certain_;
};

}  // namespace

std::vector<ThreadIndex> find_thread_indices(const Program& program, Module& module) {
    if (builtin_ids(module, spv::BuiltIn::GlobalInvocationId).empty()) return {};
    return IndexSearch(program, module).run();
}

}  // namespace pumice::spirv
