// Each index gets the cheapest of three guards that is exact:
//
// - A clamp, for a runtime array on a robust device. A huge index becomes one that is still beyond
//   any buffer, but whose byte offset fits in 32 bits.
// - A pair of selects, for a load of a scalar or a vector. It reads element 0 and discards it.
// - A guard function, which branches around any other access.

#include "spirv/passes/naga/index_guards.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/bounds/guard_function.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

/// The OpName that marks a guard. It is no identifier in any language.
constexpr std::string_view guard_name = "<index guard>";
constexpr std::uint64_t offset_range = std::uint64_t{1} << 32U;

Id marked(Module& module, Id guard, std::string_view name = guard_name) {
    Words operands = string_words(name);
    operands.insert(operands.begin(), guard);
    module.append(module.debug, {OpName, 0, 0, operands, {0}});
    return guard;
}

/// Returns the OpName that marks a test against the end of a variable's runtime array. `passes` is
/// the result of the test for an index that is in bounds.
std::string end_test_name(Id variable, bool passes) {
    return text::cat(passes ? "<within " : "<beyond ", variable, ">");
}

/// Marks a test for `remove_end_guards`, if `bound` is that of a runtime array.
Id marked_if_end_test(Module& module, Id test, const IndexCheck& bound, bool passes) {
    return bound.stride != 0 ? marked(module, test, end_test_name(bound.root, passes)) : test;
}

/// Emits `index < length` for an index of any width. A negative index counts as a large one.
Id is_below(PassBuilder& code, const IndexCheck& bound, std::uint32_t length) {
    const Words words = code.to_words(bound.index);
    Id below = marked(code.module(), code.compare(OpULessThan, words[0], code.number(length)));
    if (words.size() == 2)
        below =
            code.calculate(OpLogicalAnd, below, code.compare(OpIEqual, words[1], code.number(0)));
    return marked_if_end_test(code.module(), below, bound, true);
}

/// Emits `condition ? index : other`, as a 32-bit index.
Id index_or(PassBuilder& code, Id condition, Id index, std::uint32_t other) {
    Module& module = code.module();
    const Id narrow = module.type_of(index)[0] == 64
                          ? code.emit(OpUConvert, module.uint_type(), {index})
                          : code.to_words(index)[0];
    if (narrow != index) marked(module, narrow);
    return marked(module, code.select(condition, narrow, code.number(other)));
}

/// Replaces the pointer of an access with a new one that has the same root and other indices.
void redirect(PassBuilder& code, Instruction& access, const PointerChain& chain) {
    Words operands = chain.indices;
    operands.insert(operands.begin(), chain.root);
    access.operands[0] = code.emit(OpAccessChain, code.module()[access[0]].type, operands);
}

/// On a robust device, turns the check of a runtime array into one against a constant: the number
/// of elements whose bytes have 32-bit offsets. Returns whether the last of them ends at 2^32. It
/// is then beyond every descriptor's range, and can stand in for all larger indices.
bool use_constant_length(IndexCheck& bound) {
    const std::uint64_t bytes = offset_range - bound.offset;
    bound.site.is_runtime_array = false;
    bound.length = static_cast<std::uint32_t>(std::min(bytes / bound.stride, offset_range - 1));
    return bytes % bound.stride == 0;
}

/// Returns whether the pointer of an access can be rebuilt in place. One into an array of buffers
/// cannot, since it may have a NonUniform decoration.
bool has_plain_pointer(const Module& module, const GuardedAccess& guard) {
    const Instruction& access = *guard.access;
    return (access.op == OpLoad || access.op == OpStore || is_atomic(access)) &&
           std::ranges::none_of(guard.bounds, [&](const IndexCheck& it) {
               return it.root == 0 || is_in_descriptor_array(module, it);
           });
}

void guard_by_clamp(Module& module, Position access, const IndexCheck& bound) {
    PassBuilder code(module, access);
    const std::uint32_t last = bound.length - 1;
    PointerChain chain = chain_of(module, (*access)[0]);
    std::ranges::replace(chain.indices, bound.index,
                         index_or(code, is_below(code, bound, last), bound.index, last));
    redirect(code, *access, chain);
}

void guard_by_selects(Module& module, const GuardedAccess& guard) {
    PassBuilder code(module, guard.access);
    Id in_bounds = 0;
    for (const IndexCheck& bound : guard.bounds) {
        const Id below = is_below(code, bound, bound.length);
        in_bounds = in_bounds == 0 ? below : code.calculate(OpLogicalAnd, in_bounds, below);
    }
    Instruction& load = *guard.access;
    PointerChain chain = chain_of(module, load[0]);
    const Instruction* type = &module.pointee(chain.root);
    for (Id& index : chain.indices) {
        // A member's index may be the same constant as an index that is out of bounds.
        const bool is_member = type->op == OpTypeStruct;
        type = &module[(*type)[is_member ? module.literal(index).value_or(0) : 0]];
        if (!is_member && std::ranges::count(guard.bounds, index, &IndexCheck::index) != 0)
            index = index_or(code, in_bounds, index, 0);
    }
    redirect(code, load, chain);
    const Id value = code.emit(OpLoad, load.type, load.operands);
    const Id zero = module.constant(OpConstantNull, load.type);
    Module::replace(load, marked(module, code.select(in_bounds, value, zero)));
}

/// Emits the length that an index must stay below.
Id length_of(GuardFunction& function, const IndexCheck& bound) {
    PassBuilder& code = function.code;
    Module& module = code.module();
    if (!bound.site.is_runtime_array) return code.number(bound.length);
    Id block = bound.root;
    if (bound.resource != 0) {
        const Id pointer =
            module.pointer_type(StorageClass::StorageBuffer, module.pointee(block)[0]);
        block = code.emit(OpAccessChain, pointer, {block, function.inside(bound.resource)});
        if (module.has(spv::Capability::ShaderNonUniform))
            module.decorate(block, spv::Decoration::NonUniform);
    }
    const auto last = static_cast<std::uint32_t>(module.pointee(block).operands.size() - 1);
    return marked(module, code.emit(OpArrayLength, module.uint_type(), {block, last}));
}

/// Handles a helper function of naga's that picks a matrix column with a switch on `selector`:
/// makes its unreachable default case return zero.
void give_zero_by_default(Module& module, Position selector) {
    auto function = selector;
    while (function->op != OpFunction) --function;
    const auto choice = std::ranges::find(selector, module.code.end(), OpSwitch, &Instruction::op);
    const auto other =
        std::ranges::find(choice, module.code.end(), (*choice)[1], &Instruction::result);
    *std::next(other) = {OpReturnValue, 0, 0, {module.constant(OpConstantNull, function->type)}};
}

void guard_by_function(Module& module, const std::unordered_set<Id>& locals,
                       const GuardedAccess& guard) {
    GuardFunction function(module, locals, guard);
    marked(module, function.id());
    for (const IndexCheck& bound : guard.bounds) {
        const Id length = length_of(function, bound);
        const Id is_beyond = function.is_out_of_bounds(function.index_of(bound), length);
        function.skip_if(marked_if_end_test(module, is_beyond, bound, false));
        if (const Id select = function.clamp_descriptor_index(bound)) marked(module, select);
    }
    function.finish();
}

/// Leaves the end of a runtime array to a robust device, and removes the checks that are then
/// needless or that a clamp replaces.
void rely_on_robustness(Module& module, GuardedAccess& guard) {
    const auto runtime = [](const IndexCheck& it) { return it.site.is_runtime_array; };
    // The device may allow a cooperative matrix to lie partly beyond the end.
    std::erase_if(guard.bounds, [&](const IndexCheck& it) { return runtime(it) && it.rows != 0; });
    const auto bound = std::ranges::find_if(guard.bounds, runtime);
    if (bound == guard.bounds.end()) return;
    const bool can_clamp = use_constant_length(*bound);
    if (const auto index = module.literal(bound->index)) {
        if (*index < bound->length) guard.bounds.erase(bound);
    } else if (can_clamp && guard.bounds.size() == 1 && has_plain_pointer(module, guard)) {
        guard_by_clamp(module, guard.access, *bound);
        guard.bounds.clear();
    }
}

/// Returns whether an access is a load that `guard_by_selects` can guard. Element 0 must exist.
bool is_simple_load(const Module& module, const GuardedAccess& guard) {
    const Instruction& access = *guard.access;
    return access.op == OpLoad && has_plain_pointer(module, guard) &&
           opcode_in_range(module[access.type], OpTypeBool, OpTypeVector) &&
           std::ranges::none_of(guard.bounds,
                                [](const IndexCheck& it) { return it.site.is_runtime_array; });
}

}  // namespace

Words with_index_guards(std::span<const std::uint32_t> code, bool robust_buffers) {
    Module module = parse_with_accesses_inlined(code);
    std::vector<GuardedAccess> guards = find_guarded_accesses(module);
    const std::unordered_set<Id> locals = locals_of(module);
    for (GuardedAccess& guard : guards) {
        if (robust_buffers) rely_on_robustness(module, guard);
        if (guard.bounds.empty()) continue;
        if (guard.access->op == OpCopyObject) {
            give_zero_by_default(module, guard.access);
        } else if (is_simple_load(module, guard)) {
            guard_by_selects(module, guard);
        } else {
            guard_by_function(module, locals, guard);
        }
    }
    return module.words();
}

bool has_index_guards(const Module& module) {
    return std::ranges::any_of(module.debug, [](const Instruction& it) {
        return it.op == OpName && it.string(1) == guard_name;
    });
}

bool is_index_guard(const Module& module, Id id) { return module.name(id) == guard_name; }

void remove_end_guards(Module& module, const std::set<Id>& variables) {
    std::map<std::string, bool> results;
    for (const Id variable : variables) {
        for (const bool passes : {false, true}) results[end_test_name(variable, passes)] = passes;
    }
    for (const Instruction& it : module.debug) {
        const auto result = it.op == OpName ? results.find(it.string(1)) : results.end();
        if (result == results.end()) continue;
        Instruction& test = module[it[0]];
        if (test.op != OpULessThan && test.op != OpLogicalAnd && test.op != OpLogicalOr) continue;
        const spv::Op constant = result->second ? OpConstantTrue : OpConstantFalse;
        Module::replace(test, module.constant(constant, test.type));
    }
}

Id unguarded_index(const Module& module, Id index) {
    if (module[index].op != OpSelect || !is_index_guard(module, index)) return index;
    const Instruction& narrow = module[module[index][1]];
    const bool converts =
        narrow.op == OpBitcast || narrow.op == OpUConvert || narrow.op == OpSConvert;
    return converts && is_index_guard(module, narrow.result) ? narrow[0] : narrow.result;
}

}  // namespace pumice::spirv
