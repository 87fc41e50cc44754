#include "spirv/passes/naga/index_guards.hpp"

#include <algorithm>

#include "spirv/passes/bounds/guard_function.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

/// Returns whether this pass is responsible for an index, which depends on its storage class.
bool needs_guard(const Module& module, const IndexCheck& bound, bool in_buffers) {
    if (bound.root == 0) return true;
    const auto storage = static_cast<StorageClass>(module.type_of(bound.root)[0]);
    if (storage == StorageClass::StorageBuffer || storage == StorageClass::Uniform)
        return in_buffers;
    return storage != StorageClass::UniformConstant;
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
    return code.emit(OpArrayLength, module.uint_type(), {block, last});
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

}  // namespace

Words with_index_guards(std::span<const std::uint32_t> code, bool in_buffers) {
    Module module(code);
    std::vector<GuardedAccess> guards = find_guarded_accesses(module);
    const std::unordered_set<Id> locals = locals_of(module);
    for (GuardedAccess& guard : guards) {
        std::erase_if(guard.bounds,
                      [&](const IndexCheck& it) { return !needs_guard(module, it, in_buffers); });
        if (guard.bounds.empty()) continue;
        if (guard.access->op == OpCopyObject) {
            give_zero_by_default(module, guard.access);
            continue;
        }
        GuardFunction function(module, locals, guard);
        for (const IndexCheck& bound : guard.bounds) {
            const Id length = length_of(function, bound);
            function.skip_if(function.is_out_of_bounds(function.index_of(bound), length));
        }
        function.finish();
    }
    return module.words();
}

}  // namespace pumice::spirv
