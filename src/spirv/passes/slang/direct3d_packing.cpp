#include "spirv/passes/slang/direct3d_packing.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "spirv/ir/builder.hpp"
#include "spirv/ir/instructions.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;

std::uint64_t count_of(const Module& module, const Instruction& type) {
    if (type.op == OpTypeRuntimeArray) return 0;
    return type.op == OpTypeArray ? module.literal(type[1]).value_or(1) : type[1];
}

/// StructPadding moves members and widens strides, from the innermost types outwards.
class StructPadding {
public:
    /// The room that a type takes if it is packed tightly, and the size of its widest scalar.
    struct Extent {
        std::uint64_t size = 0, alignment = 1;
    };

    explicit StructPadding(Module& module) : module_(&module) {
        for (Instruction& it : module.annotations) {
            if (it.op == OpMemberDecorate && it[2] == word(Decoration::Offset))
                offsets_[{it[0], it[1]}] = &it.operands.back();
            if (it.op == OpDecorate && it[1] == word(Decoration::ArrayStride))
                strides_[it[0]] = &it.operands.back();
        }
    }

    Extent pad(Id id) {
        if (const auto known = done_.find(id); known != done_.end()) return known->second;
        const Instruction& type = (*module_)[id];
        Extent extent{8, 8};  // A device address.
        if (type.op == OpTypeInt || type.op == OpTypeFloat) extent = {type[0] / 8, type[0] / 8};
        if (type.op == OpTypeStruct) extent = pad_struct(type);
        if (type.op == OpTypeVector || type.op == OpTypeMatrix || is_array(type)) {
            extent = pad(type[0]);
            if (strides_.contains(id)) extent.size = raise(*strides_[id], extent.size);
            extent.size *= count_of(*module_, type);
        }
        return done_[id] = extent;
    }

private:
    static std::uint64_t raise(std::uint32_t& operand, std::uint64_t least) {
        return operand = std::max(operand, static_cast<std::uint32_t>(least));
    }

    Extent pad_struct(const Instruction& type) {
        Extent whole;
        std::uint32_t previous = 0;
        bool in_order = true;  // [[vk::offset]] can place members in any order.
        for (std::uint32_t index = 0; index < type.operands.size(); ++index) {
            const Extent member = pad(type[index]);
            const auto found = offsets_.find({type.result, index});
            if (found == offsets_.end()) continue;
            std::uint32_t& offset = *found->second;
            in_order = in_order && offset >= std::exchange(previous, offset);
            if (in_order) raise(offset, round_up(whole.size, member.alignment));
            whole = {std::max(whole.size, offset + member.size),
                     std::max(whole.alignment, member.alignment)};
        }
        return {round_up(whole.size, whole.alignment), whole.alignment};
    }

    Module* module_;
    /// The operands of the decorations, by struct and member, and by array.
    std::map<std::pair<Id, std::uint32_t>, std::uint32_t*> offsets_;
    std::map<Id, std::uint32_t*> strides_;
    std::map<Id, Extent> done_;
};

/// Returns the MatrixStride of a member that is a ColMajor matrix or an array of them, or else 0.
std::uint32_t column_stride(const Module& module, Id structure, std::uint32_t member) {
    if (!module.decoration(structure, member, Decoration::ColMajor)) return 0;
    return module.decoration(structure, member, Decoration::MatrixStride).value_or(0);
}

/// MatrixArrays makes copies of a block's types in which ColMajor matrices are arrays of columns.
class MatrixArrays {
public:
    explicit MatrixArrays(Module& module) : module_(&module) {}

    /// Returns whether a member anywhere in a type starts inside a matrix that precedes it.
    bool has_overlap(Id type) {
        overlaps_ = false;
        matrix_end(type, 0);
        return overlaps_;
    }

    /// Returns the copy of a type, or the type itself if it has no such matrix. `stride` is the
    /// `column_stride` of the member that has this type.
    Id copy(Id id, std::uint32_t stride) {
        Module& module = *module_;
        const Instruction& type = module[id];
        if (type.op == OpTypeStruct) return copy_struct(type);
        Id array = id;
        if (type.op == OpTypeMatrix && stride != 0) {
            array = module.type(OpTypeArray, {type[0], module.uint_constant(type[1])});
            module.decorate(array, Decoration::ArrayStride, {stride});
        } else if (is_array(type)) {
            Words operands = type.operands;
            operands[0] = copy(type[0], stride);
            if (operands == type.operands) return id;
            array = module.type(type.op, operands);
            if (const auto own = module.decoration(id, Decoration::ArrayStride))
                module.decorate(array, Decoration::ArrayStride, {*own});
        }
        return array;
    }

private:
    /// Returns the offset at which the last ColMajor matrix in a type ends, or 0 if it has none.
    std::uint64_t matrix_end(Id id, std::uint32_t stride) {
        const Module& module = *module_;
        const Instruction& type = module[id];
        if (type.op == OpTypeMatrix) return std::uint64_t{stride} * type[1];
        if (is_array(type)) {
            const std::uint64_t end = matrix_end(type[0], stride);
            const std::uint64_t last = std::max<std::uint64_t>(count_of(module, type), 1) - 1;
            return end == 0
                       ? 0
                       : end + (last * module.decoration(id, Decoration::ArrayStride).value_or(0));
        }
        std::uint64_t end = 0;
        for (std::uint32_t at = 0; type.op == OpTypeStruct && at < type.operands.size(); ++at) {
            const std::uint32_t offset = module.decoration(id, at, Decoration::Offset).value_or(0);
            overlaps_ = overlaps_ || offset < end;
            const std::uint64_t own = matrix_end(type[at], column_stride(module, id, at));
            if (own != 0) end = offset + own;
        }
        return end;
    }

    Id copy_struct(const Instruction& type) {
        Module& module = *module_;
        if (const auto known = structs_.find(type.result); known != structs_.end())
            return known->second;
        Words members = type.operands;
        for (std::uint32_t at = 0; at < members.size(); ++at)
            members[at] = copy(type[at], column_stride(module, type.result, at));
        if (members == type.operands) return structs_[type.result] = type.result;

        const Id made = module.type(OpTypeStruct, members);
        for (Section* section : {&module.debug, &module.annotations}) {
            for (auto it = section->begin(); it != section->end(); ++it) {
                const bool annotates = it->op == OpName || it->op == OpMemberName ||
                                       it->op == OpDecorate || it->op == OpMemberDecorate;
                if (!annotates || (*it)[0] != type.result || is_column_layout(*it)) continue;
                Instruction annotation = *it;
                annotation.operands[0] = made;
                module.insert(*section, it, std::move(annotation));
            }
        }
        return structs_[type.result] = made;
    }

    bool is_column_layout(const Instruction& it) const {
        return it.op == OpMemberDecorate && column_stride(*module_, it[0], it[1]) != 0 &&
               (it[2] == word(Decoration::ColMajor) || it[2] == word(Decoration::MatrixStride));
    }

    Module* module_;
    std::map<Id, Id> structs_;
    bool overlaps_ = false;
};

Id part_type(const Instruction& type, std::uint64_t index) {
    return type[type.op == OpTypeStruct ? index : 0];
}

/// Emits code that rebuilds a value of a copied type as one of the original type.
Id converted(Builder& code, Id value, Id original) {
    const Module& module = code.module();
    const Instruction& copied = module.type_of(value);
    if (copied.result == original) return value;
    Words parts(copied.op == OpTypeStruct ? copied.operands.size() : count_of(module, copied));
    for (std::uint32_t at = 0; at < parts.size(); ++at) {
        const Id part = code.emit(OpCompositeExtract, part_type(copied, at), {value, at});
        parts[at] = converted(code, part, part_type(module[original], at));
    }
    return code.emit(OpCompositeConstruct, original, parts);
}

/// Updates the access chains and loads that start from variables whose type has changed.
void follow_pointers(Module& module, std::set<Id> pointers) {
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        const bool derives = is_access_chain(*it) || it->op == OpCopyObject;
        if ((!derives && it->op != OpLoad) || !pointers.contains((*it)[0])) continue;
        Id type = module.pointee((*it)[0]).result;
        if (derives) {
            for (std::size_t at = 1; at < it->operands.size(); ++at)
                type = part_type(module[type], module.literal((*it)[at]).value_or(0));
            it->type = module.pointer_type(static_cast<StorageClass>(module[it->type][0]), type);
            pointers.insert(it->result);
        } else if (type != it->type) {
            Builder code(module, it);
            Module::replace(*it, converted(code, code.emit(OpLoad, type, it->operands), it->type));
        }
    }
}

std::vector<Id> variables_in(const Module& module, StorageClass storage) {
    std::vector<Id> variables;
    for (const Instruction& it : module.globals) {
        if (it.op == OpVariable && it[0] == word(storage)) variables.push_back(it.result);
    }
    return variables;
}

}  // namespace

void pad_nested_structs(Module& module) {
    StructPadding padding(module);
    for (const Id variable : variables_in(module, StorageClass::StorageBuffer))
        padding.pad(module.pointee(variable).result);
}

void free_matrix_padding(Module& module) {
    MatrixArrays arrays(module);
    std::set<Id> changed;
    for (const StorageClass storage : {StorageClass::Uniform, StorageClass::PushConstant}) {
        for (const Id variable : variables_in(module, storage)) {
            const Id block = module.pointee(variable).result;
            if (!arrays.has_overlap(block)) continue;
            module[variable].type = module.pointer_type(storage, arrays.copy(block, 0));
            module.move_global(variable, module.globals.end());
            changed.insert(variable);
        }
    }
    follow_pointers(module, std::move(changed));
}

}  // namespace pumice::spirv
