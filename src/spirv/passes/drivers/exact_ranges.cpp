#include "spirv/passes/drivers/exact_ranges.hpp"

#include <algorithm>
#include <optional>
#include <unordered_set>
#include <vector>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/bounds/guard_function.hpp"
#include "spirv/passes/bounds/search.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;

class ExactRanges {
public:
    ExactRanges(Module& module, const RangeTable& table)
        : module_(&module),
          table_(&table),
          variable_(
              add_uniform_table(module, table.binding, divide_up(table.descriptor_count, 4))) {}

    void guard_accesses() const {
        Module& module = *module_;
        const std::vector<GuardedAccess> guards = find_guarded_accesses(module);
        const std::unordered_set<Id> locals = locals_of(module);
        for (const GuardedAccess& guard : guards) {
            // Robust access does not cover cooperative matrices on other drivers either.
            const spv::Op op = guard.access->op;
            if (op == OpCooperativeMatrixLoadKHR || op == OpCooperativeMatrixStoreKHR) continue;
            std::optional<GuardFunction> function;
            for (const IndexCheck& bound : guard.bounds) {
                if (!bound.site.is_runtime_array || !first_descriptor(bound.root)) continue;
                if (!function) function.emplace(module, locals, guard);
                PassBuilder& code = function->code;
                const Id range = range_of(code, bound.root, function->inside(bound.resource));
                const Id is_rounded = code.compare(
                    OpINotEqual, code.calculate(OpUMod, range, code.number(4)), code.number(0));
                const Id is_beyond = function->is_out_of_bounds(function->index_of(bound),
                                                                length_of(code, bound.root, range));
                function->skip_if(code.calculate(OpLogicalAnd, is_rounded, is_beyond));
            }
            if (function) function->finish();
        }
    }

    void replace_lengths() const {
        Module& module = *module_;
        for (auto it = module.code.begin(); it != module.code.end(); ++it) {
            if (it->op != OpArrayLength && it->op != OpUntypedArrayLengthKHR) continue;
            const Instruction* source = &module[(*it)[0]];
            Id element = 0;
            for (; source->op == OpCopyObject || is_access_chain(*source);
                 source = &module[(*source)[0]]) {
                if (source->operands.size() > 1) element = (*source)[1];
            }
            if (source->op != OpVariable || !first_descriptor(source->result)) {
                throw FeatureError(
                    "The shader asks for an array's length through a pointer, and was given a "
                    "buffer that is not a multiple of 4 bytes, which this device rounds up.\n  Pad "
                    "the buffer, or pass the length as a uniform.");
            }
            PassBuilder code(module, it);
            Module::replace(
                *it, length_of(code, source->result, range_of(code, source->result, element)));
        }
    }

private:
    /// Returns the index of a variable's first descriptor, if it is a storage buffer.
    std::optional<std::uint32_t> first_descriptor(Id variable) const {
        const auto binding = module_->decoration(variable, Decoration::Binding);
        if (!binding || !table_->first_descriptors.contains(*binding)) return {};
        return table_->first_descriptors.at(*binding);
    }

    /// Emits the load of a buffer's true range. `element` is its index in an array of buffers, or
    /// 0.
    Id range_of(PassBuilder& code, Id variable, Id element) const {
        Id at = code.number(first_descriptor(variable).value_or(0));
        if (element != 0) {
            at = code.calculate(OpIAdd, at, code.to_words(element)[0]);
            at = code.calculate(OpUMod, at, code.number(table_->descriptor_count));
        }
        return code.load(code.emit(
            OpAccessChain, module_->pointer_type(StorageClass::Uniform, module_->uint_type()),
            {variable_, code.number(0), code.calculate(OpUDiv, at, code.number(4)),
             code.calculate(OpUMod, at, code.number(4))}));
    }

    /// Emits the number of whole elements that the variable's run-time array has within `range`.
    Id length_of(PassBuilder& code, Id variable, Id range) const {
        const RuntimeArrayPlacement array = runtime_array_of(*module_, variable);
        const Id offset = code.number(array.offset);
        const Id stride = code.number(std::max<std::uint64_t>(array.stride, 1));
        const Id bytes = code.select(code.compare(OpUGreaterThan, range, offset),
                                     code.calculate(OpISub, range, offset), code.number(0));
        return code.calculate(OpUDiv, bytes, stride);
    }

    Module* module_;
    const RangeTable* table_;
    Id variable_;
};

}  // namespace

Words with_exact_ranges(std::span<const std::uint32_t> code, const RangeTable& table, bool guards) {
    Module module = parse_with_accesses_inlined(code);
    const ExactRanges pass(module, table);
    if (guards) pass.guard_accesses();
    pass.replace_lengths();
    return module.words();
}

}  // namespace pumice::spirv
