#include "spirv/reflect/reflection.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/reflect/types.hpp"
#include "support/text.hpp"

namespace pumice {

std::string_view name_of(ParameterKind kind) {
    static constexpr auto names = std::to_array<std::string_view>(
        {"uniform_buffer", "storage_buffer", "push_constants", "sampled_texture", "storage_texture",
         "combined_texture", "sampler", "uniform_texel_buffer", "storage_texel_buffer"});
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Stage stage) {
    static constexpr auto names =
        std::to_array<std::string_view>({"compute", "vertex", "fragment"});
    return names.at(static_cast<std::size_t>(stage));
}

namespace spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;

/// Fills in the kind and type of a texture, texel buffer or sampler. Returns false for other types.
bool describe_handle(const Module& module, const Instruction& type, Parameter& parameter) {
    if (type.op == OpTypeSampler) {
        parameter.kind = ParameterKind::sampler;
        parameter.type_name = "sampler";
        return true;
    }
    const bool combined = type.op == OpTypeSampledImage;
    const Instruction& image = combined ? module[type[0]] : type;
    if (image.op != OpTypeImage || image[1] > word(spv::Dim::Buffer)) return false;
    parameter.image = image_of(module, image);
    const bool texels = parameter.image.dimension == Dimension::buffer;
    if (image[5] == 2) {
        parameter.kind =
            texels ? ParameterKind::storage_texel_buffer : ParameterKind::storage_texture;
        parameter.type_name = glsl_name(parameter.image, "image");
        return true;
    }
    parameter.kind = combined ? ParameterKind::combined_texture : ParameterKind::sampled_texture;
    if (texels) parameter.kind = ParameterKind::uniform_texel_buffer;
    parameter.type_name = glsl_name(parameter.image, combined ? "sampler" : "texture");
    return true;
}

/// Fills in the kind and type of a uniform buffer, a storage buffer or the push constants.
void describe_block(const Module& module, StorageClass storage, const Instruction& type,
                    TypeReader& types, Parameter& parameter) {
    if (storage == StorageClass::PushConstant) {
        parameter.kind = ParameterKind::push_constants;
    } else if (storage == StorageClass::Uniform &&
               !module.decoration(type.result, Decoration::BufferBlock)) {
        parameter.kind = ParameterKind::uniform_buffer;
    }
    parameter.block_name = module.name(type.result);
    parameter.type = types.read(type.result);
    // Unwrap the nameless struct of one nameless member that a compiler puts around a named
    // variable.
    const std::vector<Member>& members = parameter.type->members;
    if (!parameter.name.empty() && parameter.block_name.empty() && members.size() == 1 &&
        members[0].offset == 0 && module.member_name(type.result, 0).empty()) {
        parameter.type = TypePtr(members[0].type);
    }
    parameter.type_name = parameter.type->name;
}

void check_parameter_count(std::uint64_t declared, std::uint64_t more, std::string_view name) {
    if (more > max_parameters || declared + more > max_parameters) {
        throw LimitError(text::cat("With the ", more, " of '", name, "' a shader has more than ",
                                   max_parameters, " resources, which is the limit."));
    }
}

}  // namespace

void declare_elements(std::vector<Declaration>& declarations, const Declaration& array,
                      std::optional<std::uint64_t> length) {
    const std::uint64_t count = length.value_or(unsized_array_length);
    check_parameter_count(declarations.size(), count, array.parameter.name);
    for (std::uint32_t index = 0; index < count; ++index) {
        Parameter& element = declarations.emplace_back(array).parameter;
        element.name += text::cat("[", index, "]");
        if (!element.block_name.empty()) element.block_name += text::cat("[", index, "]");
        element.element = index;
        element.optional = !length;
    }
}

std::vector<Declaration> declarations_of(const Module& module, const BooleanMembers& booleans) {
    TypeReader types(module, booleans);
    std::vector<Declaration> declarations;
    for (const Instruction& it : module.globals) {
        if (it.op != OpVariable || !is_resource(it)) continue;
        Declaration declaration{.parameter = {}, .variable = it.result};
        Parameter& parameter = declaration.parameter;
        parameter.name = module.name(it.result);
        parameter.set = module.decoration(it.result, Decoration::DescriptorSet).value_or(0);
        parameter.binding = module.decoration(it.result, Decoration::Binding).value_or(0);

        const Instruction& whole = module.pointee(it.result);
        const Instruction& type = is_array(whole) ? module[whole[0]] : whole;
        const auto storage = static_cast<StorageClass>(it[0]);
        if (storage == StorageClass::UniformConstant) {
            if (!describe_handle(module, type, parameter)) continue;
        } else if (type.op == OpTypeStruct) {
            describe_block(module, storage, type, types, parameter);
        } else {
            continue;
        }

        const bool members_have_names = !module.member_name(type.result, 0).empty();
        if (parameter.name.empty() && (is_array(whole) || !members_have_names)) {
            parameter.name = parameter.kind == ParameterKind::push_constants
                                 ? "push_constants"
                                 : text::cat("set", parameter.set, "_binding", parameter.binding);
        }
        if (is_array(whole)) {
            declare_elements(declarations, declaration, length_of(module, whole));
        } else {
            check_parameter_count(declarations.size(), 1, parameter.name);
            declarations.push_back(std::move(declaration));
        }
    }
    // Compilers list variables in the order of first use, but users expect the order of the
    // bindings.
    std::ranges::stable_sort(declarations, {}, [](const Declaration& it) {
        const Parameter& parameter = it.parameter;
        return std::tuple(parameter.kind == ParameterKind::push_constants, parameter.set,
                          parameter.binding);
    });
    return declarations;
}

std::vector<EntryPoint> entry_points_of(const Module& module) {
    std::vector<EntryPoint> entries;
    auto sizes = workgroup_sizes_of(module);
    for (const Instruction& it : module.entry_points) {
        const std::optional<Stage> stage = stage_of(it);
        if (!stage) continue;
        EntryPoint entry{.name = it.string(2), .stage = *stage};
        if (*stage == Stage::compute) entry.workgroup_size = sizes[it[1]];
        entries.push_back(std::move(entry));
    }
    return entries;
}

std::vector<Parameter> parameters_of(std::vector<Declaration> declarations) {
    std::vector<Parameter> parameters;
    parameters.reserve(declarations.size());
    for (Declaration& it : declarations) parameters.push_back(std::move(it.parameter));
    return parameters;
}

const EntryPoint& choose_entry(std::span<const EntryPoint> entries, std::string_view name,
                               std::optional<Stage> stage, std::string_view shader) {
    std::vector<const EntryPoint*> fitting;
    std::vector<std::string> names;
    std::vector<std::string> listed;
    for (const EntryPoint& it : entries) {
        const bool fits_stage = !stage || it.stage == *stage;
        if (fits_stage && (name.empty() || it.name == name)) fitting.push_back(&it);
        if (fits_stage) names.push_back(it.name);
        listed.push_back(text::cat(it.name, " (", name_of(it.stage), ")"));
    }
    if (fitting.size() == 1 || (!fitting.empty() && !name.empty())) return *fitting[0];

    const std::string kind =
        text::cat(stage ? name_of(*stage) : "", stage ? " " : "", "entry point");
    std::string fault = text::cat("no ", kind, ".");
    if (!name.empty()) {
        fault = text::cat("no ", kind, " named '", name, "'.", text::suggestion(name, names));
    } else if (!fitting.empty()) {
        fault = text::cat(fitting.size(), " ", kind, "s. Choose one with 'entry' (--entry).");
    }
    throw BindingError(text::cat(shader, " has ", fault,
                                 listed.empty() ? "" : "\n  It declares: ", text::join(listed)));
}

}  // namespace spirv
}  // namespace pumice
