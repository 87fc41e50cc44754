#include "spirv/link/linking.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/link/capabilities.hpp"
#include "spirv/link/dead_code.hpp"
#include "spirv/link/remainders.hpp"
#include "spirv/link/requirements.hpp"
#include "spirv/reflect/reflection.hpp"
#include "spirv/reflect/usage.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;

/// Rewrites the workgroup size as a LocalSize execution mode, the form that every device supports.
void make_workgroup_size_literal(Module& module, const EntryPoint& entry, std::string_view shader) {
    const auto [x, y, z] = entry.workgroup_size;
    if (x == 0 || y == 0 || z == 0) {
        throw BindingError(text::cat("The workgroup size of ", shader, " is ", x, "x", y, "x", z,
                                     ". Give constants that make each side at least 1."));
    }
    if (std::uint64_t{x} * y > UINT32_MAX / z) {
        throw LimitError(text::cat("The workgroup size of ", shader, " is ", x, "x", y, "x", z,
                                   ", which is more threads than any device allows."));
    }
    for (const Id id : builtin_ids(module, spv::BuiltIn::WorkgroupSize)) {
        module.undecorate(id, Decoration::BuiltIn);
    }
    module.erase_if(module.execution_modes, [](const Instruction& it) {
        return it[1] == word(spv::ExecutionMode::LocalSize) ||
               it[1] == word(spv::ExecutionMode::LocalSizeId);
    });
    const Id function = module.entry_points.front()[1];
    module.append(
        module.execution_modes,
        {OpExecutionMode, 0, 0, {function, word(spv::ExecutionMode::LocalSize), x, y, z}});
}

/// Throws CompileError if the code uses a resource that reflection could not describe.
void check_all_declared(const Module& module, std::span<const Declaration> declarations,
                        std::string_view shader) {
    std::set<Id> declared;
    for (const Declaration& it : declarations) declared.insert(it.variable);
    for (const Instruction& it : module.globals) {
        if (!is_resource(it) || declared.contains(it.result)) continue;
        throw CompileError(text::cat(shader, ": error: the resource '", module.name(it.result),
                                     "' is of a kind that pumice cannot bind. It binds buffers, "
                                     "push constants, textures and samplers."));
    }
}

/// Replaces each read of the first vertex, the first instance and the draw's index with 0, which
/// they are in every draw of pumice's. Slang reads them for SV_VertexID and SV_InstanceID, which
/// would otherwise need the shaderDrawParameters feature.
void zero_draw_parameters(Module& module) {
    std::set<Id> variables;
    for (const spv::BuiltIn builtin : draw_parameters) {
        for (const Id id : builtin_ids(module, builtin)) variables.insert(id);
    }
    for (Instruction& it : module.code) {
        if (it.op == OpLoad && variables.contains(it[0]))
            Module::replace(it, module.constant(OpConstantNull, it.type));
    }
}

/// Removes ArrayStride from the logical pointer types on which the code does no arithmetic. Slang
/// puts it on them all, and SwiftShader then misplaces the columns of matrices.
void remove_unused_pointer_strides(Module& module) {
    std::set<Id> stepped;
    for (const Instruction& it : module.code) {
        if (it.op == OpPtrAccessChain || it.op == OpInBoundsPtrAccessChain || it.op == OpPtrDiff)
            stepped.insert(module[it[0]].type);
    }
    module.erase_if(module.annotations, [&](const Instruction& it) {
        if (it.op != OpDecorate || it[1] != word(Decoration::ArrayStride)) return false;
        const Instruction& type = module[it[0]];
        return type.op == OpTypePointer && !is_device_address(type) && !stepped.contains(it[0]);
    });
}

/// Moves the used descriptors to set 0, numbers their bindings from 0, and returns
/// `Program::slots`.
std::vector<std::optional<std::uint32_t>> assign_slots(Module& module,
                                                       std::span<const Declaration> declarations) {
    std::vector<std::optional<std::uint32_t>> slots;
    std::map<std::tuple<std::uint32_t, std::uint32_t, ParameterKind, std::string>, std::uint32_t>
        taken;
    std::map<Id, std::uint32_t> moved;
    for (const auto& [parameter, variable] : declarations) {
        if (!parameter.used || parameter.kind == ParameterKind::push_constants) {
            slots.emplace_back();
            continue;
        }
        // Buffer blocks that share a binding alias one buffer. Textures that share a binding get
        // separate slots, unless they also share a name, as those of Slang's descriptor heap do.
        const bool is_block = parameter.kind == ParameterKind::uniform_buffer ||
                              parameter.kind == ParameterKind::storage_buffer;
        const std::string name = module.name(variable);
        const std::string identity = name.empty() ? std::to_string(variable) : name;
        const std::tuple key(module.decoration(variable, Decoration::DescriptorSet).value_or(0),
                             module.decoration(variable, Decoration::Binding).value_or(0),
                             parameter.kind, is_block ? std::string() : identity);
        const auto next = static_cast<std::uint32_t>(taken.size());
        slots.emplace_back(moved[variable] = taken.emplace(key, next).first->second);
    }
    for (Instruction& it : module.annotations) {
        const auto slot = it.op == OpDecorate ? moved.find(it[0]) : moved.end();
        if (slot == moved.end()) continue;
        if (it[1] == word(Decoration::DescriptorSet)) it.operands[2] = 0;
        if (it[1] == word(Decoration::Binding)) it.operands[2] = slot->second;
    }
    return slots;
}

}  // namespace

void size_resource_arrays(Module& module, std::uint32_t elements) {
    Id length = 0;
    for (const Instruction& it : module.globals) {
        if (!is_resource(it)) continue;
        Instruction& type = module[module.pointee(it.result).result];
        if (type.op != OpTypeRuntimeArray) continue;
        if (length == 0) length = module.uint_constant(elements);
        type = {OpTypeArray, 0, type.result, {type[0], length}, {0, 1}};
    }
    if (length != 0) {
        // The length must be defined before the arrays.
        for (const Id id : {length, module.uint_type()})
            module.move_global(id, module.globals.begin());
    }
    module.erase_if(module.capabilities, [](const Instruction& it) {
        return it[0] == word(spv::Capability::RuntimeDescriptorArray);
    });
}

Program make_program(Module module, std::string_view symbol, Stage stage,
                     std::vector<Declaration> declarations, std::uint32_t version,
                     std::string_view shader) {
    if (stage == Stage::vertex) zero_draw_parameters(module);
    keep_only_entry_point(module, symbol, stage);
    check_all_declared(module, declarations, shader);
    for (auto& [parameter, variable] : declarations) {
        parameter.used = false;
        parameter.reads.clear();
        parameter.writes.clear();
    }
    mark_uses(module, declarations);

    Program program;
    program.symbol = symbol;
    program.entry = entry_points_of(module).at(0);
    const Access pointers = pointer_access(module);
    program.reads_pointers = pointers.reads;
    program.writes_pointers = pointers.writes;

    if (stage == Stage::compute) make_workgroup_size_literal(module, program.entry, shader);
    define_signed_remainders(module);
    remove_unused_pointer_strides(module);
    size_resource_arrays(module, unsized_array_length);
    program.slots = assign_slots(module, declarations);
    program.parameters = parameters_of(std::move(declarations));

    const bool too_new = module.version > std::max(version, version_1_5);
    if (too_new) lower_to_1_5(module);
    try {
        set_code(program, module, shader);
    } catch (const CompileError& error) {
        if (!too_new) throw;
        throw FeatureError(text::cat(
            shader, " needs SPIR-V 1.6, and so a device of Vulkan 1.3.\n  As 1.5: ", error.what()));
    }
    return program;
}

}  // namespace pumice::spirv
