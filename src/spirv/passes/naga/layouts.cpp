#include "spirv/passes/naga/layouts.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;

bool is_buffer_pointer(const Instruction& type) {
    if (type.op != OpTypePointer) return false;
    const auto storage = static_cast<StorageClass>(type[0]);
    return storage == StorageClass::StorageBuffer || storage == StorageClass::Uniform ||
           storage == StorageClass::PushConstant;
}

bool is_layout(const Instruction& annotation) {
    if (annotation.op != OpDecorate && annotation.op != OpMemberDecorate) return false;
    const auto which = static_cast<Decoration>(annotation[annotation.op == OpDecorate ? 1 : 2]);
    return which == Decoration::Offset || which == Decoration::ArrayStride ||
           which == Decoration::MatrixStride || which == Decoration::ColMajor ||
           which == Decoration::RowMajor || which == Decoration::Block;
}

/// The copies of struct and array types that buffers use, which keep the layout decorations.
class BufferTypes {
public:
    explicit BufferTypes(Module& module) : module_(&module) {}

    /// Returns the type that stands for `id` inside a buffer, making the copy on first use.
    Id of(Id id) {
        Module& module = *module_;
        Instruction& type = module[id];
        if (type.op < OpTypeArray || type.op > OpTypeStruct) return id;
        if (const auto known = copies_.find(id); known != copies_.end()) return known->second;

        Instruction copy = type;
        for (const std::uint16_t at : copy.id_operands) copy.operands[at] = of(copy[at]);
        // A type with a runtime array occurs only in buffers, so it is edited instead of copied.
        if (has_runtime_length(type)) {
            type = copy;
        } else {
            copy.result = module.new_id();
            const auto original = std::ranges::find(module.globals, id, &Instruction::result);
            module.insert(module.globals, std::next(original), copy);
        }
        return copies_[id] = copy.result;
    }

    /// Gives the copies the names and decorations of the originals.
    void copy_annotations(Section& section) const {
        for (auto it = section.begin(); it != section.end(); ++it) {
            const bool has_target = !it->id_operands.empty() && it->id_operands[0] == 0;
            const auto copy = has_target ? copies_.find((*it)[0]) : copies_.end();
            if (copy == copies_.end() || copy->first == copy->second) continue;
            Instruction annotation = *it;
            annotation.operands[0] = copy->second;
            module_->insert(section, it, std::move(annotation));
        }
    }

    std::set<Id> all() const {
        std::set<Id> ids;
        for (const auto& [original, copy] : copies_) ids.insert(copy);
        return ids;
    }

    bool has_runtime_length(const Instruction& type) const {
        if (type.op != OpTypeStruct) return type.op == OpTypeRuntimeArray;
        return !type.operands.empty() && (*module_)[type.operands.back()].op == OpTypeRuntimeArray;
    }

private:
    Module* module_;
    std::map<Id, Id> copies_;
};

/// Inserts an OpCopyLogical wherever a value moves between a buffer's type and the original type.
void convert_at_loads_and_stores(Module& module) {
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op != OpLoad && it->op != OpStore) continue;
        const Id stored = module.pointee((*it)[0]).result;
        if (it->op == OpLoad && it->type != stored) {
            const auto load = module.insert(
                module.code, it, {OpLoad, stored, module.new_id(), it->operands, it->id_operands});
            *it = {OpCopyLogical, it->type, it->result, {load->result}, {0}};
        } else if (it->op == OpStore && module[(*it)[1]].type != stored) {
            const Instruction copy{OpCopyLogical, stored, module.new_id(), {(*it)[1]}, {0}};
            it->operands[1] = module.insert(module.code, it, copy)->result;
        }
    }
}

}  // namespace

void confine_layouts_to_buffers(Module& module) {
    BufferTypes types(module);
    for (Instruction& it : module.globals) {
        if (is_buffer_pointer(it)) it.operands[1] = types.of(it[1]);
    }
    types.copy_annotations(module.debug);
    types.copy_annotations(module.annotations);
    const std::set<Id> laid_out = types.all();
    module.erase_if(module.annotations, [&](const Instruction& it) {
        if (!is_layout(it) || laid_out.contains(it[0])) return false;
        // A struct with a runtime array must be a Block, even if no variable has that type.
        const bool is_block = it.op == OpDecorate && it[1] == word(Decoration::Block);
        return !is_block || !types.has_runtime_length(module[it[0]]);
    });
    convert_at_loads_and_stores(module);
}

}  // namespace pumice::spirv
