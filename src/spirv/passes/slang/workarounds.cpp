#include "spirv/passes/slang/workarounds.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "spirv/ir/builder.hpp"
#include "spirv/passes/drivers/storage_formats.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// Returns the types of a struct's members or an array's elements, and none for any other type.
Words parts_of(const Module& module, Id type) {
    const Instruction& definition = module[type];
    if (definition.op == OpTypeStruct) return definition.operands;
    if (definition.op != OpTypeArray) return {};
    return Words(module.literal(definition[1]).value_or(0), definition[0]);
}

/// Emits code that flattens a value, and appends its scalars and vectors to `leaves`.
void take_apart(Builder& code, Id value, Words& leaves) {
    const Words parts = parts_of(code.module(), code.module()[value].type);
    if (parts.empty()) leaves.push_back(value);
    for (std::uint32_t i = 0; i < parts.size(); ++i) {
        take_apart(code, code.emit(OpCompositeExtract, parts[i], {value, i}), leaves);
    }
}

/// Reverses `take_apart`: builds a value of this type, consuming the front of `leaves`.
Id put_together(Builder& code, Id type, std::span<const Id>& leaves) {
    Words parts = parts_of(code.module(), type);
    if (parts.empty()) return std::exchange(leaves, leaves.subspan(1)).front();
    for (Id& part : parts) part = put_together(code, part, leaves);
    return code.emit(OpCompositeConstruct, type, parts);
}

// Redirects one OpCooperativeMatrixPerElementOpNV to a wrapper that rebuilds the captured structs.
// The instruction's operands are the matrix, the function and extra arguments. The function's
// parameters are the row, the column, the element, and one for each extra argument.
void wrap_element_function(Module& module, Position operation) {
    const Id function = (*operation)[1];
    const Words signature = module[module[function][1]].operands;
    const std::span<const Id> declared = std::span(signature).subspan(1);
    const auto captured = [&](std::size_t parameter) {
        return parameter >= 3 && module[declared[parameter]].op == OpTypePointer &&
               module[declared[parameter]][1] == module[(*operation)[parameter - 1]].type;
    };

    Builder caller(module, operation);
    Words arguments;
    Words flat_signature(signature.begin(), signature.begin() + 4);
    bool any = false;
    for (std::size_t i = 3; i < declared.size(); ++i) {
        if (captured(i)) {
            any = true;
            const std::size_t first = arguments.size();
            take_apart(caller, (*operation)[i - 1], arguments);
            for (const Id leaf : std::span(arguments).subspan(first)) {
                flat_signature.push_back(module[leaf].type);
            }
        } else {
            arguments.push_back((*operation)[i - 1]);
            flat_signature.push_back(declared[i]);
        }
    }
    if (!any) return;

    Builder code(module, module.code.end());
    const Id wrapper =
        code.emit(OpFunction, signature[0], {0, module.type(OpTypeFunction, flat_signature)});
    Words parameters;
    for (const Id type : std::span(flat_signature).subspan(1)) {
        parameters.push_back(code.emit(OpFunctionParameter, type));
    }
    code.label(module.new_id());
    Words call(signature.size(), function);
    for (std::size_t i = 0; i < declared.size(); ++i) {
        if (!captured(i)) continue;
        call[i + 1] = code.emit(OpVariable, declared[i], {word(spv::StorageClass::Function)});
    }
    std::span<const Id> rest = parameters;
    for (std::size_t i = 0; i < declared.size(); ++i) {
        if (captured(i)) {
            code.emit(OpStore, 0, {call[i + 1], put_together(code, module[declared[i]][1], rest)});
        } else {
            call[i + 1] = std::exchange(rest, rest.subspan(1)).front();
        }
    }
    code.emit(OpReturnValue, 0, {code.emit(OpFunctionCall, signature[0], call)});
    code.emit(OpFunctionEnd);

    arguments.insert(arguments.begin(), {(*operation)[0], wrapper});
    operation->operands = std::move(arguments);
}

}  // namespace

void restore_workgroup_size(Module& module, const EntryPoint& entry) {
    const Words missing{word(spv::ExecutionMode::LocalSize), 1, 1, 1};
    if (std::ranges::count(entry.workgroup_size, 0U) != 0 || module.entry_points.size() != 1)
        return;
    for (Instruction& mode : module.execution_modes) {
        if (std::ranges::equal(std::span(mode.operands).subspan(1), missing)) {
            std::ranges::copy(entry.workgroup_size, mode.operands.begin() + 2);
        }
    }
}

void remove_stray_execution_modes(Module& module) {
    std::set<Id> functions;
    for (const Instruction& it : module.entry_points) functions.insert(it[1]);
    module.erase_if(module.execution_modes,
                    [&](const Instruction& it) { return !functions.contains(it[0]); });
}

void declare_atomic_formats(Module& module) {
    std::map<Id, std::string> formats;
    for (const Instruction& it : module.code) {
        if (it.op != OpImageTexelPointer) continue;
        const Instruction& scalar = module.pointee(it.result);
        const char* kind = "float";
        if (scalar.op == OpTypeInt) kind = scalar[1] != 0 ? "sint" : "uint";
        formats[chain_of(module, it[0]).root] = text::cat("r", scalar[0], kind);
    }
    if (!formats.empty()) module = Module(with_formats_of_variables(module.words(), formats));
}

void pass_captures_by_value(Module& module) {
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op == OpCooperativeMatrixPerElementOpNV) wrap_element_function(module, it);
    }
}

}  // namespace pumice::spirv
