#include "spirv/passes/rewriting.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/link/requirements.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;

/// Finds or adds the SPIR-V type for a 32-bit scalar or vector.
Id member_type(Module& module, const Type& type) {
    Id scalar = 0;
    if (type.scalar == Scalar::f32) {
        scalar = module.float_type();
    } else {
        scalar = type.scalar == Scalar::i32 ? module.int_type() : module.uint_type();
    }
    const bool is_vector = type.kind == Type::Kind::vector;
    return module.vector_type(scalar, is_vector ? static_cast<std::uint32_t>(type.count) : 1);
}

/// Changes an Input variable, and the pointers derived from it, to the Private storage class.
void make_private(Module& module, Id variable) {
    std::unordered_set<Id> pointers;
    const auto retype = [&](Instruction& it) {
        it.type = module.pointer_type(StorageClass::Private, module.pointee(it.result).result);
        pointers.insert(it.result);
    };
    retype(module[variable]);
    module[variable].operands = {word(StorageClass::Private)};
    // The variable must be defined after its new pointer type.
    module.move_global(variable, module.globals.end());
    for (Instruction& it : module.code) {
        if ((is_access_chain(it) || it.op == OpCopyObject) && pointers.contains(it[0])) retype(it);
    }
    // Remove all its decorations, since BuiltIn is not the only one that is limited to inputs.
    module.erase_if(module.annotations, [&](const Instruction& it) { return it[0] == variable; });
    if (module.version < version_1_4) remove_from_interface(module, variable);
}

}  // namespace

PointerChain chain_of(const Module& module, Id pointer) {
    Words indices;
    for (; is_access_chain(module[pointer]) || module[pointer].op == OpCopyObject;
         pointer = module[pointer][0]) {
        const Words& operands = module[pointer].operands;
        indices.insert(indices.begin(), operands.begin() + 1, operands.end());
    }
    return {pointer, std::move(indices)};
}

bool passes_pointer_on(const Instruction& it, std::size_t operand) {
    return (it.op == OpStore && operand == 1) || it.op == OpPhi || it.op == OpSelect ||
           it.op == OpCopyObject || it.op == OpFunctionCall || it.op == OpReturnValue ||
           it.op == OpCompositeConstruct || it.op == OpCompositeInsert || it.op == OpVariable;
}

void replace_in_types(Module& module, const std::set<Id>& pointer_types, Id vector) {
    for (const Id type : {vector, module[vector][0]})
        module.move_global(type, module.globals.begin());
    for (Instruction& it : module.globals) {
        if (it.op != OpTypeStruct && it.op != OpTypePointer && it.op != OpTypeFunction &&
            !is_array(it)) {
            continue;
        }
        for (const std::uint16_t at : it.id_operands) {
            if (pointer_types.contains(it[at])) it.operands[at] = vector;
        }
    }
    // SPIR-V forbids two function types that are alike, as some may have become.
    std::map<Words, Id> function_types;
    for (const Instruction& it : module.globals) {
        if (it.op == OpTypeFunction) function_types.emplace(it.operands, it.result);
    }
    for (Instruction& it : module.code) {
        if (it.op == OpFunction) it.operands[1] = function_types.at(module[it[1]].operands);
    }
    module.erase_if(module.globals, [&](const Instruction& it) {
        return it.op == OpTypeFunction && function_types.at(it.operands) != it.result;
    });
}

RuntimeArrayPlacement runtime_array_of(const Module& module, Id variable) {
    const Instruction* type = &element_type_of(module, variable);
    std::uint64_t offset = 0;
    while (type->op == OpTypeStruct && !type->operands.empty()) {
        const auto last = static_cast<std::uint32_t>(type->operands.size() - 1);
        offset += module.decoration(type->result, last, Decoration::Offset).value_or(0);
        type = &module[(*type)[last]];
    }
    if (type->op != OpTypeRuntimeArray) return {};
    return {offset, module.decoration(type->result, Decoration::ArrayStride).value_or(0)};
}

void remove_from_interface(Module& module, Id variable) {
    Instruction& entry = module.entry_points.front();
    const auto name_words = std::ssize(string_words(entry.string(2)));
    Words& words = entry.operands;
    words.erase(std::remove(words.begin() + 2 + name_words, words.end(), variable), words.end());
}

bool is_invocation_variable(const Instruction& it) {
    return it.op == OpVariable &&
           (it[0] == word(StorageClass::Function) || it[0] == word(StorageClass::Private));
}

Id add_hidden_buffer(Program& program, Module& module, std::string name, ParameterKind kind,
                     const TypePtr& type) {
    Words members;
    for (const Member& member : type->members) members.push_back(member_type(module, *member.type));
    const Id block = module.type(OpTypeStruct, members);
    module.decorate(block, Decoration::Block);
    for (std::uint32_t index = 0; index < members.size(); ++index) {
        module.decorate_member(block, index, Decoration::Offset,
                               {static_cast<std::uint32_t>(type->members[index].offset)});
    }

    const bool storage = kind == ParameterKind::storage_buffer;
    // The StorageBuffer class is core from SPIR-V 1.3, which is a superset of the earlier versions.
    if (storage) module.version = std::max(module.version, version_1_3);
    const Id variable =
        module.add_variable(storage ? StorageClass::StorageBuffer : StorageClass::Uniform, block);
    std::uint32_t slot = 0;
    for (const auto& taken : program.slots) slot = std::max(slot, taken ? *taken + 1 : 0);
    module.decorate(variable, Decoration::DescriptorSet, {0});
    module.decorate(variable, Decoration::Binding, {slot});

    Parameter& parameter = program.parameters.emplace_back();
    parameter.name = std::move(name);
    parameter.kind = kind;
    parameter.type_name = type->name;
    parameter.binding = slot;
    parameter.type = type;
    parameter.used = true;
    parameter.reads = {{0, type->size}};
    if (storage) parameter.writes = parameter.reads;
    program.slots.emplace_back(slot);
    return variable;
}

Id add_uniform_table(Module& module, std::uint32_t binding, std::size_t count) {
    const Id length = module.uint_constant(static_cast<std::uint32_t>(count));
    const Id array = module.type(OpTypeArray, {module.vector_type(module.uint_type(), 4), length});
    module.decorate(array, Decoration::ArrayStride, {16});
    const Id block = module.type(OpTypeStruct, {array});
    module.decorate(block, Decoration::Block);
    module.decorate_member(block, 0, Decoration::Offset, {0});
    const Id variable = module.add_variable(StorageClass::Uniform, block);
    module.decorate(variable, Decoration::DescriptorSet, {0});
    module.decorate(variable, Decoration::Binding, {binding});
    return variable;
}

Id builtin_variable(Module& module, spv::BuiltIn builtin) {
    const std::vector<Id> variables = builtin_ids(module, builtin);
    if (!variables.empty()) return variables.front();
    const Id input =
        module.add_variable(StorageClass::Input, module.vector_type(module.uint_type(), 3));
    module.decorate(input, Decoration::BuiltIn, {word(builtin)});
    return input;
}

void redirect_builtin(Module& module, spv::BuiltIn builtin,
                      const std::function<Id(Builder&)>& compute) {
    for (const Instruction& it : module.annotations) {
        if (it.op == OpMemberDecorate && it[2] == word(Decoration::BuiltIn) &&
            it[3] == word(builtin)) {
            throw LimitError(
                "The shader cannot run in parts, since a built-in id is a member of a block. Make "
                "the id a variable of its own, or use a smaller grid or image.");
        }
    }
    const std::vector<Id> variables = builtin_ids(module, builtin);
    if (variables.empty()) return;
    for (const Id variable : variables) make_private(module, variable);

    Builder builder = Builder::at_entry(module);
    const Id value = compute(builder);
    for (const Id variable : variables) {
        builder.emit(OpStore, 0,
                     {variable, builder.bitcast(module.pointee(variable).result, value)});
    }
}

void call_at_exit(Module& module, Id function) {
    Id current = 0;
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op == OpFunction) current = it->result;
        if (it->op == OpReturn && current == module.entry_points.front()[1]) {
            Builder(module, it).emit(OpFunctionCall, module.type(OpTypeVoid), {function});
        }
    }
}

Id widest_scope(Module& module) {
    const bool has_model = module.has(spv::Capability::VulkanMemoryModel);
    return module.uint_constant(word(has_model ? spv::Scope::QueueFamily : spv::Scope::Device));
}

void finish_pass(Program& program, const Module& module) {
    set_code(program, module, "The rewritten shader");
}

}  // namespace pumice::spirv
