#include "runtime/binding/signature.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "spirv/passes/array_length.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "support/checked.hpp"

namespace pumice::runtime {

Signature::Signature(std::string shader, const spirv::Program& program, bool checked)
    : parameters(program.parameters),
      names(std::move(shader), parameters),
      descriptor_of(parameters.size()),
      pointers{program.reads_pointers, program.writes_pointers},
      queries_array_length(spirv::queries_array_length(program.code)),
      reports(checked || spirv::uses_printf(program)) {
    // Group the parameters by binding number, and then by array element.
    std::map<std::uint32_t, std::vector<std::vector<std::size_t>>> bindings;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Parameter& parameter = parameters[index];
        if (parameter.kind == ParameterKind::push_constants && parameter.used) {
            push_constants = index;
            push_constant_size = round_up(fixed_block_size(parameter), 4);
        } else if (const auto slot = program.slots[index]) {
            auto& elements = bindings[*slot];
            elements.resize(std::max<std::size_t>(elements.size(), parameter.element + 1));
            elements[parameter.element].push_back(index);
        }
    }

    for (auto& [binding, elements] : bindings) {
        slots.push_back({binding, parameters[elements.back().front()].kind,
                         static_cast<std::uint32_t>(elements.size())});
        for (std::vector<std::size_t>& aliases : elements) {
            const auto written = [&](std::size_t index) {
                return !parameters[index].writes.empty();
            };
            const bool any_writes = std::any_of(aliases.begin(), aliases.end(), written);
            for (const std::size_t index : aliases) {
                descriptor_of[index] = descriptors.size();
                if (aliases.size() == 1) continue;
                parameters[index].reads = {ByteRange{}};
                if (any_writes) parameters[index].writes = {ByteRange{}};
            }
            descriptor_names.push_back(aliases.empty() ? "" : display_name(parameters[aliases[0]]));
            descriptors.push_back(std::move(aliases));
        }
    }
}

std::uint64_t fixed_block_size(const Parameter& parameter) {
    std::uint64_t size = parameter.type->size;
    for (const Preset& preset : parameter.presets)
        size = std::max(size, preset.offset + sizeof preset.value);
    return size;
}

std::vector<std::size_t> Signature::aliases_of(std::size_t parameter) const {
    const std::optional<std::size_t> descriptor = descriptor_of[parameter];
    if (!descriptor) return {};
    std::vector<std::size_t> others = descriptors[*descriptor];
    std::erase(others, parameter);
    return others;
}

}  // namespace pumice::runtime
