// Traces each memory access back to its variable, and collects the indices that need a check.

#include "spirv/passes/bounds/search.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/ir/source_line.hpp"
#include "spirv/passes/inlining.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;
using Access = BoundsSite::Access;

/// Returns how an instruction accesses the memory or image behind an operand, or nothing if it does
/// not.
std::optional<Access> access_of(const Instruction& it, std::size_t operand) {
    if (it.op == OpCopyMemory) return operand == 0 ? Access::write : Access::read;
    if (it.op == OpExtInst) return Access::write;  // For example, the pointer operand of frexp.
    if (operand != 0) return {};
    if (is_atomic(it)) return Access::atomic;
    if (it.op == OpStore || it.op == OpImageWrite || it.op == OpCooperativeMatrixStoreKHR ||
        it.op == OpCooperativeVectorStoreNV) {
        return Access::write;
    }
    if (it.op == OpLoad || it.op == OpArrayLength || it.op == OpCooperativeMatrixLoadKHR ||
        it.op == OpCooperativeVectorLoadNV || it.op == OpImageSparseRead ||
        opcode_in_range(it, OpImageSampleImplicitLod, OpImageQuerySamples) ||
        opcode_in_range(it, OpImageSparseSampleImplicitLod, OpImageSparseDrefGather)) {
        return Access::read;
    }
    return {};
}

/// Returns the size in bytes of a numeric scalar or vector, and 0 for any other type.
std::uint32_t bytes_of(const Module& module, const Instruction& type) {
    if (type.op == OpTypeVector) return type[1] * bytes_of(module, module[type[0]]);
    return type.op == OpTypeInt || type.op == OpTypeFloat ? type[0] / 8 : 0;
}

/// One scan over a module's code, for `find_guarded_accesses`.
class AccessSearch {
public:
    AccessSearch(const Program& program, Module& module, std::vector<MeasuredArray>& measured)
        : program_(&program), module_(&module), measured_(&measured) {}
    explicit AccessSearch(Module& module) : module_(&module) {}

    std::vector<GuardedAccess> run() {
        Module& module = *module_;
        std::vector<GuardedAccess> guards, through_addresses;
        bool reads_addresses = false;
        for (auto it = module.code.begin(); it != module.code.end(); ++it) {
            source_.follow(module, *it);
            GuardedAccess guard =
                it->op == OpSwitch ? guard_of_switch(it) : GuardedAccess{it, bounds_of(*it)};
            if (!guard.bounds.empty()) {
                reads_addresses |= it->type != 0 && contains_device_address(module, it->type);
                guards.push_back(std::move(guard));
            } else if (access_of(*it, 0) && it->op != OpExtInst &&
                       is_device_address(module.type_of((*it)[0]))) {
                through_addresses.push_back(std::move(guard));
            }
        }
        if (reads_addresses) std::ranges::move(through_addresses, std::back_inserter(guards));
        return guards;
    }

private:
    /// Returns a variable's parameters, one for each element, and the position of the first in
    /// `measured_`, to which buffers are added on first use.
    std::pair<std::vector<const Parameter*>, std::uint32_t> parameters_of(Id variable) {
        const Module& module = *module_;
        if (program_ == nullptr || !is_resource(module[variable])) return {};
        auto [known, added] = variables_.try_emplace(variable);
        auto& [elements, position] = known->second;
        if (!added) return known->second;
        const auto slot = module.decoration(variable, Decoration::Binding);
        const bool pushed = module[variable][0] == word(StorageClass::PushConstant);
        const std::string block = module.name(module.pointee(variable).result);
        // Blocks that alias each other share a slot.
        const auto is_own = [&](const Parameter& it) {
            return it.name == module.name(variable) && (!it.name.empty() || it.block_name == block);
        };
        for (std::size_t index = 0; index < program_->parameters.size(); ++index) {
            const Parameter& it = program_->parameters[index];
            const bool fits = pushed ? it.kind == ParameterKind::push_constants && it.used
                                     : slot && program_->slots[index] == slot;
            if (!fits) continue;
            elements.resize(std::max<std::size_t>(elements.size(), it.element + 1));
            if (elements[it.element] == nullptr || is_own(it)) elements[it.element] = &it;
        }
        if (std::ranges::count(elements, nullptr) != 0) elements.clear();
        position = static_cast<std::uint32_t>(measured_->size());
        for (const Parameter* it : elements) {
            if (it->kind != ParameterKind::storage_buffer &&
                it->kind != ParameterKind::uniform_buffer) {
                break;
            }
            const auto parameter = static_cast<std::size_t>(it - program_->parameters.data());
            measured_->push_back({parameter, runtime_array_of(module, variable)});
        }
        return known->second;
    }

    /// Traces a pointer to its variable. Returns nothing for a device address, or for a pointer
    /// that is selected at run time.
    std::optional<AccessPath> path_to(Id pointer) {
        const Module& module = *module_;
        const auto [start, indices] = chain_of(module, pointer);
        const spv::Op root = module[start].op;
        const Instruction& type = module.type_of(start);
        if ((root != OpVariable && root != OpFunctionParameter) || type.op != OpTypePointer ||
            is_device_address(type)) {
            return {};
        }
        auto [elements, position] = parameters_of(start);
        const bool has_no_size = program_ != nullptr && elements.empty();
        AccessPath path(module, start, std::move(elements), position);
        for (const Id index : indices) path.step(index);
        if (has_no_size)
            std::erase_if(path.bounds,
                          [](const IndexCheck& it) { return it.site.is_runtime_array; });
        return path;
    }

    /// Appends the checks for all the indices that lead to a pointer or a handle.
    void add_bounds(std::vector<IndexCheck>& bounds, Id value, const Instruction& user) {
        const Module& module = *module_;
        const Instruction& it = module[value];
        const Instruction* type = module.find(it.type);
        if (type == nullptr) return;
        if (type->op != OpTypePointer || it.op == OpImageTexelPointer) {
            if (!only_derives_pointer(module, it)) return;
            add_bounds(bounds, it[0], it);
            if (it.op == OpSampledImage) add_bounds(bounds, it[1], it);
        } else if (std::optional<AccessPath> path = path_to(value)) {
            if (user.op == OpCooperativeMatrixLoadKHR || user.op == OpCooperativeMatrixStoreKHR) {
                add_matrix_extent(*path, user);
            }
            std::ranges::move(path->bounds, std::back_inserter(bounds));
        }
    }

    /// Adds a check for the last element that a cooperative-matrix load or store touches. In an
    /// array of arrays, a matrix may legitimately span several inner arrays, so only its start is
    /// checked there.
    void add_matrix_extent(AccessPath& path, const Instruction& it) const {
        const Module& module = *module_;
        const bool loads = it.op == OpCooperativeMatrixLoadKHR;
        const Instruction& matrix = loads ? module[it.type] : module.type_of(it[1]);
        const std::size_t layout = loads ? 1 : 2;
        const std::uint64_t order = module.literal(it[layout]).value_or(UINT32_MAX);
        const std::uint32_t element = bytes_of(module, path.type());
        const Instruction& pointer = module[it[0]];
        if (path.levels != 1 || path.bounds.empty() || element == 0 || !is_access_chain(pointer) ||
            path.bounds.back().index != pointer.operands.back() || order > 1 ||
            it.operands.size() <= layout + 1) {
            return;
        }
        const auto side = [&](std::size_t which) {
            return static_cast<std::uint32_t>(module.literal(matrix[2 + which]).value_or(1));
        };
        IndexCheck extent = path.bounds.back();
        extent.rows = side(order);
        extent.row_length = static_cast<std::uint32_t>(divide_up(
            std::uint64_t{side(1 - order)} * bytes_of(module, module[matrix[0]]), element));
        extent.row_stride = it[layout + 1];
        path.bounds.push_back(std::move(extent));
    }

    /// Makes the check for a dynamic index into a vector value. Its message names the variable that
    /// the vector was loaded from.
    IndexCheck bound_in_vector(Id vector, Id index) {
        const Instruction& origin = (*module_)[vector];
        std::optional<AccessPath> path = origin.op == OpLoad ? path_to(origin[0]) : std::nullopt;
        const Instruction& type = module_->type_of(vector);
        if (!path || type.op != OpTypeVector) {
            return {.site = {}, .index = index, .length = type.op == OpTypeVector ? type[1] : 0};
        }
        path->step(index);
        path->bounds.back().root = 0;
        return path->bounds.back();
    }

    /// Returns the checks that an instruction needs, without those that are certain to pass.
    std::vector<IndexCheck> bounds_of(const Instruction& it) {
        const Module& module = *module_;
        std::vector<IndexCheck> bounds;
        if (only_derives_pointer(module, it) || (it.type != 0 && is_handle(module[it.type])))
            return bounds;
        if (it.op == OpVectorExtractDynamic || it.op == OpVectorInsertDynamic) {
            IndexCheck bound = bound_in_vector(it[0], it.operands.back());
            if (it.op == OpVectorInsertDynamic) bound.site.access = Access::write;
            if (bound.length != 0) bounds.push_back(std::move(bound));
        }
        for (const std::uint16_t at : it.id_operands) {
            const std::optional<Access> access = access_of(it, at);
            if (!access) continue;
            const std::size_t first = bounds.size();
            add_bounds(bounds, it[at], it);
            for (IndexCheck& bound : std::span(bounds).subspan(first)) bound.site.access = *access;
        }
        std::erase_if(bounds, [&](const IndexCheck& bound) {
            return bound.rows == 0 && !bound.site.is_runtime_array &&
                   module.literal(bound.index).value_or(UINT64_MAX) < bound.length;
        });
        for (IndexCheck& bound : bounds) complete(bound);
        return bounds;
    }

    /// Recognizes the switch with which naga picks a column of some matrices. Its default case is
    /// unreachable, so its selector is an index that needs a check.
    GuardedAccess guard_of_switch(Position at) {
        Module& module = *module_;
        const Instruction& type = module.type_of((*at)[0]);
        const auto cases = static_cast<std::uint32_t>((at->operands.size() / 2) - 1);
        bool counts_up = type[0] == 32 && cases >= 2 && cases <= 4;
        for (std::uint32_t i = 0; counts_up && i < cases; ++i) counts_up = (*at)[2 + (2 * i)] == i;
        const Position merge = std::prev(at);
        if (!counts_up || merge->op != OpSelectionMerge || (*merge)[0] == (*at)[1]) return {at, {}};
        const auto other = std::ranges::find(at, module.code.end(), (*at)[1], &Instruction::result);
        if (other == module.code.end() || std::next(other)->op != OpUnreachable) return {at, {}};

        IndexCheck bound{.site = {}, .index = (*at)[0], .length = cases};
        complete(bound);
        const Position copy = module.insert(
            module.code, merge, {OpCopyObject, type.result, module.new_id(), {bound.index}, {0}});
        at->operands[0] = copy->result;
        return {copy, {std::move(bound)}};
    }

    /// Fills in the index's type and the source line.
    void complete(IndexCheck& bound) const {
        const Instruction& type = module_->type_of(bound.index);
        bound.site.is_signed = type[1] != 0 && bound.rows == 0;
        bound.site.is_wide = type[0] == 64 || bound.rows != 0;
        bound.site.file = source_.file;
        bound.site.line = source_.line;
    }

    const Program* program_ = nullptr;
    Module* module_;
    std::vector<MeasuredArray>* measured_ = nullptr;
    std::map<Id, std::pair<std::vector<const Parameter*>, std::uint32_t>> variables_;
    SourceLine source_;
};

/// Returns whether passing this argument to a function hides a buffer or an index from the search.
bool hides_access(const Module& module, Id argument) {
    const Instruction& it = module[argument];
    const Instruction& type = module[it.type];
    if (type.op == OpTypePointer &&
        (type[0] == word(StorageClass::StorageBuffer) || type[0] == word(StorageClass::Uniform))) {
        return true;
    }
    return only_derives_pointer(module, it) && (is_access_chain(it) || hides_access(module, it[0]));
}

}  // namespace

bool contains_device_address(const Module& module, Id type) {
    const Instruction& it = module[type];
    if (it.op == OpTypeArray) return contains_device_address(module, it[0]);
    if (it.op != OpTypeStruct) return is_device_address(it);
    return std::ranges::any_of(it.operands,
                               [&](Id part) { return contains_device_address(module, part); });
}

bool only_derives_pointer(const Module& module, const Instruction& it) {
    if (it.op == OpSampledImage || it.op == OpImage || it.op == OpImageTexelPointer) return true;
    if (it.op == OpLoad) {
        return is_handle(module[it.type]) &&
               module.type_of(it[0])[0] == word(StorageClass::UniformConstant);
    }
    if (!is_access_chain(it) && it.op != OpCopyObject) return false;
    const Instruction& type = module[it.type];
    return is_handle(type) || (type.op == OpTypePointer && !is_device_address(type));
}

Module parse_with_accesses_inlined(std::span<const std::uint32_t> code) {
    Module module(code);
    const bool hidden = std::ranges::any_of(module.code, [&](const Instruction& it) {
        return it.op == OpFunctionCall &&
               std::any_of(it.operands.begin() + 1, it.operands.end(),
                           [&](Id argument) { return hides_access(module, argument); });
    });
    if (!hidden) return module;
    const std::optional<Words> flat = with_calls_inlined(code);
    return flat ? Module(*flat) : std::move(module);
}

std::vector<GuardedAccess> find_guarded_accesses(const Program& program, Module& module,
                                                 std::vector<MeasuredArray>& measured) {
    return AccessSearch(program, module, measured).run();
}

std::vector<GuardedAccess> find_guarded_accesses(Module& module) {
    return AccessSearch(module).run();
}

}  // namespace pumice::spirv
