#include "spirv/link/unsized_arrays.hpp"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "spirv/ir/entry.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/link/requirements.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::spirv {
namespace {

/// The buffers of each kind that are left for passes to add, as printf and checked mode do.
constexpr std::uint32_t hidden_buffers = 4;

/// A SlotUse describes the descriptors at one binding.
struct SlotUse {
    ParameterKind kind{};
    std::uint32_t count = 0;
    bool unsized = false;
};

std::map<std::uint32_t, SlotUse> slot_uses(const Program& program) {
    std::map<std::uint32_t, SlotUse> uses;
    for (std::size_t index = 0; index < program.parameters.size(); ++index) {
        const std::optional<std::uint32_t>& slot = program.slots[index];
        if (!slot) continue;
        const Parameter& parameter = program.parameters[index];
        SlotUse& use = uses[*slot];
        use.kind = parameter.kind;
        use.count = std::max(use.count, parameter.element + 1);
        // A descriptor handle of Slang's can be optional too, but its name has no such index.
        use.unsized |= parameter.optional && parameter.element == unsized_array_length - 1 &&
                       parameter.name.find('[') != std::string::npos;
    }
    return uses;
}

}  // namespace

std::uint32_t fitting_array_length(const Program& program, const DescriptorLimits& limits) {
    const std::map<std::uint32_t, SlotUse> uses = slot_uses(program);
    std::int64_t length = unsized_array_length;
    const auto fit = [&](std::initializer_list<ParameterKind> kinds, std::int64_t room) {
        std::int64_t arrays = 0;
        for (const auto& [slot, use] : uses) {
            if (std::ranges::count(kinds, use.kind) == 0) continue;
            arrays += use.unsized ? 1 : 0;
            room -= use.count - (use.unsized ? unsized_array_length : 0);
        }
        if (arrays != 0) length = std::clamp<std::int64_t>(room / arrays, 1, length);
    };
    using enum ParameterKind;
    fit({uniform_buffer}, std::int64_t{limits.uniform_buffers} - hidden_buffers);
    fit({storage_buffer}, std::int64_t{limits.storage_buffers} - hidden_buffers);
    fit({sampler, combined_texture}, limits.samplers);
    fit({sampled_texture, combined_texture, uniform_texel_buffer}, limits.sampled_textures);
    fit({storage_texture, storage_texel_buffer}, limits.storage_textures);
    return static_cast<std::uint32_t>(length);
}

Program with_array_length(Program program, std::uint32_t length, std::string_view shader) {
    if (length == unsized_array_length) return program;
    std::map<std::uint32_t, SlotUse> uses = slot_uses(program);
    std::vector<Parameter> parameters;
    std::vector<std::optional<std::uint32_t>> slots;
    for (std::size_t index = 0; index < program.parameters.size(); ++index) {
        const std::optional<std::uint32_t>& slot = program.slots[index];
        if (slot && uses[*slot].unsized && program.parameters[index].element >= length) continue;
        parameters.push_back(std::move(program.parameters[index]));
        slots.push_back(slot);
    }
    program.parameters = std::move(parameters);
    program.slots = std::move(slots);

    Module module(program.code);
    const Id constant = module.uint_constant(length);
    // The length must be defined before the arrays.
    for (const Id id : {constant, module.uint_type()})
        module.move_global(id, module.globals.begin());
    for (const Instruction& it : module.globals) {
        if (!is_resource(it)) continue;
        const auto slot = module.decoration(it.result, spv::Decoration::Binding);
        if (!slot || !uses[*slot].unsized) continue;
        Instruction& type = module[module.pointee(it.result).result];
        if (type.op == spv::Op::OpTypeArray) type.operands[1] = constant;
    }
    set_code(program, module, shader);
    return program;
}

}  // namespace pumice::spirv
