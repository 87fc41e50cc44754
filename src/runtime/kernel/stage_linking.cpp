#include "runtime/kernel/stage_linking.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/names.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/reflect/usage.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Returns whether a value that is bound as `whole` also satisfies the declaration `part`: the
/// image type is the same, or each member of `part` is in `whole` with the same offset and type.
bool satisfies(const Parameter& whole, const Parameter& part) {
    if (!whole.type) {
        const auto form = [](const ImageType& it) {
            return std::tie(it.dimension, it.arrayed, it.multisampled, it.sampled, it.format);
        };
        return form(whole.image) == form(part.image);
    }
    const auto in_whole = [&](const Member& wanted) {
        const Member* found = layout::find_member(*whole.type, wanted.name);
        return found != nullptr && found->offset == wanted.offset &&
               same_type(*found->type, *wanted.type);
    };
    return same_type(*whole.type, *part.type) ||
           (!part.type->members.empty() && std::ranges::all_of(part.type->members, in_whole));
}

/// Merges the vertex stage's declaration of a parameter into `shared`, the fragment stage's.
void merge_parameter(Parameter& shared, Parameter vertex) {
    if (!satisfies(shared, vertex)) {
        if (shared.used && !satisfies(vertex, shared)) {
            throw BindingError(text::cat("draw: the two stages declare '", display_name(shared),
                                         "' differently. Give both the same declaration."));
        }
        std::swap(shared, vertex);
    }
    spirv::add_uses(shared, vertex);
    shared.image.depth |= vertex.image.depth;
}

void check_one_push_block(const std::vector<Parameter>& parameters) {
    std::vector<std::string> names;
    for (const Parameter& it : parameters) {
        if (it.kind == ParameterKind::push_constants && it.used) names.push_back(display_name(it));
    }
    if (names.size() < 2) return;
    throw BindingError(text::cat("draw: the stages use different push constants (",
                                 text::join(names),
                                 "). Declare one block for both, or use uniform buffers."));
}

std::string describe(const spirv::Varying& varying) {
    return text::cat(varying.components, " of ", name_of(varying.kind));
}

}  // namespace

void check_stage_interfaces(const spirv::Varyings& vertex, const spirv::Varyings& fragment,
                            const layout::Format& format) {
    if (!vertex.inputs.empty()) {
        throw BindingError(text::cat(
            "draw: the vertex stage reads location ", vertex.inputs.begin()->first,
            ", but there is no vertex buffer. Read a storage buffer at the vertex's index."));
    }
    for (const auto& [location, read] : fragment.inputs) {
        const auto written = vertex.outputs.find(location);
        const bool missing = written == vertex.outputs.end();
        if (missing || written->second.kind != read.kind ||
            written->second.components < read.components) {
            throw BindingError(text::cat("draw: the fragment stage reads ", describe(read),
                                         " at location ", location, ", but the vertex stage gives ",
                                         missing ? "nothing" : describe(written->second),
                                         " there. Make the two agree."));
        }
    }
    if (fragment.outputs.empty()) return;
    const auto& [location, color] = *fragment.outputs.begin();
    if (location != 0) {
        throw BindingError(text::cat("draw: the fragment stage writes location ", location,
                                     ", but the target is at location 0."));
    }
    const Scalar stored = format.encoding == layout::Encoding::uint ? Scalar::u32 : Scalar::i32;
    if (color.kind != (format.integer() ? stored : Scalar::f32)) {
        throw BindingError(text::cat("draw: the fragment stage writes ", name_of(color.kind),
                                     ", but the target is ", format.name,
                                     ". Make it with a format such as ",
                                     layout::format_for(format.scalar, 4, color.kind).name, "."));
    }
}

void merge_stage_parameters(spirv::Program& both, spirv::Program& vertex) {
    const auto identity = [](const Parameter& it) {
        // Each GLSL stage may give the push-constant block a different instance name.
        const bool pushed = it.kind == ParameterKind::push_constants && !it.block_name.empty();
        return std::tie(pushed ? it.block_name : it.name, it.block_name, it.kind, it.set,
                        it.binding, it.element);
    };
    std::uint32_t free_slot = 0;
    for (const auto& slot : both.slots) free_slot = std::max(free_slot, slot ? *slot + 1 : 0);
    std::map<std::uint32_t, std::uint32_t> new_bindings;
    for (std::size_t index = 0; index < vertex.parameters.size(); ++index) {
        const Parameter& parameter = vertex.parameters[index];
        const auto same = static_cast<std::size_t>(
            std::ranges::find(both.parameters, identity(parameter), identity) -
            both.parameters.begin());
        if (same == both.parameters.size()) {
            both.parameters.push_back(parameter);
            both.slots.emplace_back();
        } else if (parameter.used) {
            merge_parameter(both.parameters[same], parameter);
        }
        if (const std::optional<std::uint32_t>& slot = vertex.slots[index]) {
            const auto [place, added] =
                new_bindings.emplace(*slot, both.slots[same].value_or(free_slot));
            if (added && place->second == free_slot) ++free_slot;
            both.slots[same] = place->second;
        }
    }
    check_one_push_block(both.parameters);
    both.reads_pointers |= vertex.reads_pointers;
    both.writes_pointers |= vertex.writes_pointers;

    spirv::Module module(vertex.code);
    for (spirv::Instruction& it : module.annotations) {
        if (it.op == spv::Op::OpDecorate && it[1] == spirv::word(spv::Decoration::Binding) &&
            new_bindings.contains(it[2])) {
            it.operands[2] = new_bindings[it[2]];
        }
    }
    vertex.code = module.words();
}

}  // namespace pumice::runtime
