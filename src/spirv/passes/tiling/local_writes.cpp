// An abstract interpretation of the integer arithmetic that leads from the built-in ids to the
// coordinates of image writes. SPIRV-Tools first inlines all calls and turns variables into SSA
// values, so that one walk in program order meets each definition before its uses. A value that
// comes around a loop is unknown.

#include "spirv/passes/tiling/local_writes.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <spirv-tools/optimizer.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/inlining.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// A GroupRange describes a 32-bit integer that equals `per_group` times the components of the
/// workgroup id, plus an offset from `low` to `high`. The equality holds modulo 2^32.
struct GroupRange {
    std::array<std::int64_t, 3> per_group{};
    std::int64_t low = 0, high = 0;

    bool is_constant() const { return per_group == decltype(per_group){} && low == high; }
};
/// A Component is what is known of one scalar, and is empty if nothing is.
using Component = std::optional<GroupRange>;
using Components = std::vector<Component>;

/// Forgets a value whose terms are so large that the next product could overflow.
Component bounded(const GroupRange& it) {
    const std::int64_t largest =
        std::max({std::abs(it.per_group[0]), std::abs(it.per_group[1]), std::abs(it.per_group[2]),
                  std::abs(it.low), std::abs(it.high)});
    return largest <= INT32_MAX ? Component(it) : std::nullopt;
}

Component sum(const Component& a, const Component& b) {
    if (!a || !b) return {};
    return bounded({{a->per_group[0] + b->per_group[0], a->per_group[1] + b->per_group[1],
                     a->per_group[2] + b->per_group[2]},
                    a->low + b->low,
                    a->high + b->high});
}

Component scaled(const Component& a, std::int64_t factor) {
    if (!a) return {};
    return bounded({{a->per_group[0] * factor, a->per_group[1] * factor, a->per_group[2] * factor},
                    std::min(a->low * factor, a->high * factor),
                    std::max(a->low * factor, a->high * factor)});
}

Component difference(const Component& a, const Component& b) { return sum(a, scaled(b, -1)); }

Component product(const Component& a, const Component& b) {
    if (a && a->is_constant()) return scaled(b, a->low);
    return b && b->is_constant() ? scaled(a, b->low) : std::nullopt;
}

Component shifted_left(const Component& a, const Component& bits) {
    if (!bits || !bits->is_constant() || bits->low < 0 || bits->low > 30) return {};
    return scaled(a, std::int64_t{1} << bits->low);
}

/// Returns what is known of a value that is either `a` or `b`.
Component either(const Component& a, const Component& b) {
    if (!a || !b || a->per_group != b->per_group) return {};
    return GroupRange{a->per_group, std::min(a->low, b->low), std::max(a->high, b->high)};
}

template <class Operation>
Components zipped(Components a, const Components& b, const Operation& operation) {
    if (a.size() != b.size()) return {};
    std::ranges::transform(a, b, a.begin(), operation);
    return a;
}

std::optional<Words> in_ssa_form(const Words& code) {
    const std::optional<Words> inlined = with_calls_inlined(code);
    if (!inlined) return {};
    spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
    optimizer.SetMessageConsumer([](auto, auto, const auto&, auto) {});
    optimizer.RegisterPass(spvtools::CreatePrivateToLocalPass())
        .RegisterPass(spvtools::CreateScalarReplacementPass())
        .RegisterPass(spvtools::CreateLocalAccessChainConvertPass())
        .RegisterPass(
            spvtools::CreateAggressiveDCEPass())  // Dead access chains stop the next pass.
        .RegisterPass(spvtools::CreateSSARewritePass())
        .RegisterPass(spvtools::CreateSimplificationPass());
    spvtools::OptimizerOptions options;
    options.set_run_validator(false);
    Words result;
    if (!optimizer.Run(inlined->data(), inlined->size(), &result, options)) return {};
    return result;
}

/// An IdTracker holds what is known of each integer scalar and vector in a module.
class IdTracker {
public:
    IdTracker(const Module& module, const std::array<std::uint32_t, 3>& workgroup)
        : module_(&module) {
        Components group, local;
        for (std::size_t axis = 0; axis < workgroup.size(); ++axis) {
            GroupRange id;
            id.per_group[axis] = 1;
            group.emplace_back(id);
            local.emplace_back(GroupRange{{}, 0, workgroup[axis] - 1});
            global_.push_back(sum(scaled(id, workgroup[axis]), local.back()));
        }
        for (const auto& [builtin, value] :
             {std::pair{spv::BuiltIn::WorkgroupId, group},
              std::pair{spv::BuiltIn::LocalInvocationId, local},
              std::pair{spv::BuiltIn::GlobalInvocationId, global_}}) {
            for (const Id variable : builtin_ids(module, builtin)) inputs_[variable] = value;
        }
        for (const Instruction& it : module.globals) visit(it);
        for (const Instruction& it : module.code) visit(it);
    }

    /// Returns whether a coordinate is the global id of some invocation in the same workgroup.
    bool is_in_own_workgroup(Id coordinate) const {
        const Components position = known(coordinate);
        const auto is_inside = [&](std::size_t axis) {
            const Component joined = either(position[axis], global_[axis]);
            const Component& own = global_[axis];
            return joined && own && joined->low == own->low && joined->high == own->high;
        };
        return position.size() >= 2 && is_inside(0) && is_inside(1) &&
               (position.size() == 2 || is_inside(2));
    }

private:
    /// Returns the number of components of a value, or 0 unless they are 32-bit integers.
    std::size_t count_of(Id value) const {
        const Id type = (*module_)[value].type;
        if (type == 0) return 0;
        const Instruction& whole = (*module_)[type];
        const Instruction& scalar = whole.op == OpTypeVector ? (*module_)[whole[0]] : whole;
        if (scalar.op != OpTypeInt || scalar[0] != 32) return 0;
        return whole.op == OpTypeVector ? whole[1] : 1;
    }

    Components known(Id value) const {
        const auto found = values_.find(value);
        return found != values_.end() ? found->second : Components(count_of(value));
    }

    Components joined(const Words& values) const {
        Components all;
        for (const Id value : values) {
            const Components part = known(value);
            all.insert(all.end(), part.begin(), part.end());
        }
        return all;
    }

    void visit(const Instruction& it) {
        if (is_access_chain(it) && inputs_.contains(it[0]) && it.operands.size() == 2) {
            const Components whole = inputs_[it[0]];
            const std::uint64_t index = module_->literal(it[1]).value_or(whole.size());
            if (index < whole.size()) inputs_[it.result] = {whole[index]};
        }
        if (it.result == 0 || count_of(it.result) == 0) return;
        Components value = evaluate(it);
        if (value.size() == count_of(it.result)) values_[it.result] = std::move(value);
    }

    /// Returns the components of an instruction's result. A wrong number of them means unknown.
    Components evaluate(const Instruction& it) const {
        switch (it.op) {
            case OpConstant: {
                const auto number = static_cast<std::int32_t>(it[0]);
                return {bounded({{}, number, number})};
            }
            case OpConstantNull:
                return Components(count_of(it.result), GroupRange{});
            case OpLoad:
                return inputs_.contains(it[0]) ? inputs_.at(it[0]) : Components();
            case OpCopyObject:
            case OpBitcast:
            case OpConstantComposite:
            case OpCompositeConstruct:
                return joined(it.operands);
            case OpCompositeExtract:
                return picked(known(it[0]), {it[1]});
            case OpVectorShuffle:
                return picked(joined({it[0], it[1]}), {it.operands.begin() + 2, it.operands.end()});
            case OpCompositeInsert: {
                Components whole = known(it[1]);
                whole.at(it[2]) = known(it[0]).at(0);
                return whole;
            }
            case OpIAdd:
                return zipped(known(it[0]), known(it[1]), sum);
            case OpISub:
                return zipped(known(it[0]), known(it[1]), difference);
            case OpIMul:
                return zipped(known(it[0]), known(it[1]), product);
            case OpShiftLeftLogical:
                return zipped(known(it[0]), known(it[1]), shifted_left);
            case OpSelect:
                return zipped(known(it[1]), known(it[2]), either);
            case OpPhi:
                return merged(it);
            default:
                return {};
        }
    }

    static Components picked(const Components& from, const Words& indices) {
        Components result;
        for (const std::uint32_t index : indices)
            result.push_back(index < from.size() ? from[index] : std::nullopt);
        return result;
    }

    /// Joins the operands of an OpPhi. Merging early returns gives it undefined ones, from paths on
    /// which the value is never used.
    Components merged(const Instruction& phi) const {
        std::optional<Components> result;
        for (std::size_t i = 0; i < phi.operands.size(); i += 2) {
            if ((*module_)[phi[i]].op == OpUndef) continue;
            result = result ? zipped(*result, known(phi[i]), either) : known(phi[i]);
        }
        return result.value_or(Components());
    }

    const Module* module_;
    /// The value of GlobalInvocationId.
    Components global_;
    /// What loading each pointer to a built-in gives.
    std::unordered_map<Id, Components> inputs_;
    std::unordered_map<Id, Components> values_;
};

/// Returns whether an OpImageWrite has image operands that move its texel.
bool has_offset(const Instruction& write) {
    using Mask = spv::ImageOperandsMask;
    return write.op == OpImageWrite && write.operands.size() > 3 &&
           (write[3] & (word(Mask::ConstOffset) | word(Mask::Offset))) != 0;
}

}  // namespace

bool has_local_image_writes(const Program& program) {
    const std::optional<Words> code = in_ssa_form(program.code);
    if (!code) return false;
    const Module module(*code);
    const IdTracker tracker(module, program.entry.workgroup_size);
    return std::ranges::all_of(module.code, [&](const Instruction& it) {
        const bool writes = it.op == OpImageWrite || it.op == OpImageTexelPointer;
        return !writes || (!has_offset(it) && tracker.is_in_own_workgroup(it[1]));
    });
}

}  // namespace pumice::spirv
