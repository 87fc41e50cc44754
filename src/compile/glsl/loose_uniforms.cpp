#include "compile/glsl/loose_uniforms.hpp"

#include <algorithm>
#include <map>

#include "compile/glsl/opengl.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

using enum spv::Op;
using spirv::Id;

/// The name of the block in which glslang gathers loose uniforms.
constexpr std::string_view default_block = "gl_DefaultUniformBlock";
/// A uniform's name follows this prefix in the name of the variable that holds its default.
constexpr std::string_view default_prefix = "pumice_default_";

/// Returns whether a declaration is of uniforms outside a block. They may be opaque.
bool is_loose_uniform(const Code& code, const Declaration& it) {
    const bool is_block = code[it.type.begin] != "struct" && code.find(it.type, "{");
    return !it.parameters && !it.names.empty() && !is_block && code.find(it.qualifiers, "uniform");
}

/// Removes `location = N` from the layout qualifiers in a range.
void remove_locations(Code& code, Range qualifiers) {
    for (std::size_t at = qualifiers.begin; at < qualifiers.end; at = code.after(at)) {
        if (code[at] != "layout") continue;
        const std::size_t end = code.after(at + 1);
        const std::vector<Range> items = code.items({at + 2, end - 1});
        std::vector<std::string> kept;
        for (const Range item : items) {
            if (text::lower(code[item.begin]) != "location") kept.push_back(code.text(item));
        }
        if (kept.size() == items.size()) continue;
        code.replace({at, end}, kept.empty() ? "" : text::cat("layout(", text::join(kept), ")"));
    }
}

/// Returns the brackets of an array that has the shape of the constant `name`, where the source,
/// `lengths`, may leave any of them empty.
std::string lengths_like(std::string name, std::string_view lengths) {
    const Code brackets(lengths);
    std::string result;
    for (std::size_t at = 0; at < brackets.size(); at = brackets.after(at)) {
        result += text::cat("[", name, ".length()]");
        name += "[0]";
    }
    return result;
}

/// Returns the name of the struct that a declaration defines, and gives it one if it has none.
std::string name_struct(Code& code, const Declaration& it) {
    if (code.is_identifier(it.type.begin + 1)) return std::string(code[it.type.begin + 1]);
    std::string name = text::cat(name_prefix, "struct_of_", code[it.names[0].name]);
    code.append(it.type.begin, " " + name);
    return name;
}

/// Splits a declaration into one for each name, and follows `T x = value` with a constant, so that
/// glslang checks the value, and with a variable, so that it generates the constant.
void move_initializers(Code& code, const Declaration& it) {
    std::string type = code.text(it.type);
    code.replace(it.qualifiers, "");
    if (code[it.type.begin] == "struct") {
        type = name_struct(code, it);
        code.append(it.type.end - 1, ";");
    } else {
        code.replace(it.type, "");
    }
    code.replace(it.lengths, "");
    for (const Declarator& declarator : it.names) {
        const std::string_view name = code[declarator.name];
        const std::string lengths = code.text(declarator.lengths) + code.text(it.lengths);
        const Range head{declarator.name, declarator.lengths.end};
        if (declarator.initializer.empty()) {
            code.replace(head, text::cat(" uniform ", type, " ", name, lengths));
            code.replace(declarator.end, ";");
            continue;
        }
        const std::string constant = text::cat(block_prefix, name);
        const std::string sized = lengths_like(constant, lengths);
        code.replace(head, text::cat(" const ", type, " ", constant, lengths));
        code.replace(declarator.end,
                     text::cat("; ", type, " ", default_prefix, name, sized, " = ", constant,
                               "; uniform ", type, " ", name, sized, ";"));
    }
}

/// Returns a part of a constant composite. Every part of a null constant is null.
Id part_of(const spirv::Module& module, Id constant, std::uint64_t index) {
    const spirv::Instruction& it = module[constant];
    if (it.op == OpConstantComposite) return it[index];
    return it.op == OpConstantCompositeReplicateEXT ? it[0] : constant;
}

/// Adds the words of a constant that has the type `type` and lies at `offset`.
void add_presets(const spirv::Module& module, Id constant, const Type& type, std::uint64_t offset,
                 std::string_view name, std::vector<Preset>& presets) {
    const auto add = [&](Id part, const Type& part_type, std::uint64_t at) {
        add_presets(module, part, part_type, offset + at, name, presets);
    };
    if (type.kind == Type::Kind::structure) {
        for (std::size_t index = 0; index < type.members.size(); ++index) {
            const Member& member = type.members[index];
            add(part_of(module, constant, index), *member.type, member.offset);
        }
    } else if (type.kind == Type::Kind::matrix) {
        const std::uint64_t step = type.element->size;
        for (std::uint64_t column = 0; column < type.columns; ++column) {
            for (std::uint64_t row = 0; row < type.count; ++row) {
                add(part_of(module, part_of(module, constant, column), row), *type.element,
                    type.row_major ? row * type.stride + column * step
                                   : column * type.stride + row * step);
            }
        }
    } else if (type.kind != Type::Kind::scalar) {
        for (std::uint64_t index = 0; index < type.count; ++index)
            add(part_of(module, constant, index), *type.element, index * type.stride);
    } else {
        const std::optional<std::uint64_t> bits = module.literal(constant);
        if (!bits || type.size < sizeof(std::uint32_t)) {
            throw CompileError(text::cat("The initializer of the uniform '", name,
                                         "' must be a constant of 32- or 64-bit numbers. Remove "
                                         "it, and bind a value."));
        }
        for (std::uint64_t at = 0; at < type.size; at += sizeof(std::uint32_t))
            presets.push_back({offset + at, static_cast<std::uint32_t>(*bits >> (8 * at))});
    }
}

/// Removes the assignments of the defaults from the code, and returns their values by uniform.
std::map<std::string, Id> take_defaults(spirv::Module& module) {
    std::map<std::string, Id> defaults;
    const auto note = [&](Id variable, Id value) {
        const std::string name = module.name(variable);
        if (name.starts_with(default_prefix)) defaults[name.substr(default_prefix.size())] = value;
        return name.starts_with(default_prefix);
    };
    for (const spirv::Instruction& it : module.globals) {
        if (it.op == OpVariable && it.operands.size() > 1) note(it.result, it[1]);
    }
    module.erase_if(module.code, [&](const spirv::Instruction& it) {
        return it.op == OpStore && note(it[0], it[1]);
    });
    return defaults;
}

/// Returns the type without the members named "/*name*/", or null if nothing else is left.
TypePtr without_samplers(const TypePtr& type) {
    if (type->kind == Type::Kind::array) {
        const TypePtr element = without_samplers(type->element);
        if (element == type->element) return type;
        return element ? array_type(element, type->count, type->stride, type->name) : nullptr;
    }
    std::vector<Member> members;
    bool changed = false;
    for (const Member& it : type->members) {
        const TypePtr kept = it.name.starts_with('/') ? nullptr : without_samplers(it.type);
        changed = changed || kept != it.type;
        if (kept) members.push_back({it.name, it.offset, kept});
    }
    if (!changed) return type;
    return members.empty() ? nullptr : struct_type(std::move(members), type->size, type->name);
}

}  // namespace

void rewrite_loose_uniforms(Code& code) {
    for (const Declaration& it : code.declarations()) {
        if (!is_loose_uniform(code, it)) continue;
        if (code[it.type.begin].find("sampler2DRect") <= 1) {
            throw SourceFault(code, it.type.begin,
                              "Vulkan has no rectangle textures. Declare a sampler2D, and divide "
                              "the coordinates by textureSize, or use texelFetch");
        }
        const auto is_initialized = [](const Declarator& name) {
            return !name.initializer.empty();
        };
        if (std::ranges::any_of(it.names, is_initialized)) {
            move_initializers(code, it);
            continue;
        }
        remove_locations(code, it.qualifiers);
        // glslang takes samplers only out of a struct that has a name.
        if (code[it.type.begin] == "struct") name_struct(code, it);
    }
}

bool has_samplers_in_structs(const spirv::Module& module) {
    return std::ranges::any_of(module.globals, [&](const spirv::Instruction& it) {
        return it.op == OpVariable && it[0] == spirv::word(spv::StorageClass::UniformConstant) &&
               spirv::element_type_of(module, it.result).op == OpTypeStruct;
    });
}

void check_uniforms(const spirv::Module& module, std::string_view shader) {
    for (const spirv::Instruction& it : module.globals) {
        if (it.op != OpVariable || !spirv::is_resource(it)) continue;
        const std::string name = with_original_names(module.name(it.result));
        const spirv::Instruction& type = module.pointee(it.result);
        if (spirv::is_array(type) && spirv::is_array(module[type[0]])) {
            throw CompileError(text::cat(shader, ": error: '", name,
                                         "' is an array of arrays of resources, which Vulkan "
                                         "lacks. Give it one dimension."));
        }
        // The relaxed rules look up a sampler by its path, and make up one that they do not find.
        if (spirv::is_handle(spirv::element_type_of(module, it.result)) &&
            !module.decoration(it.result, spv::Decoration::DescriptorSet)) {
            throw CompileError(text::cat(
                shader, ": error: cannot tell which sampler '", name,
                "' is. With uniforms outside a block, a sampler cannot come from an array that is "
                "a parameter, or from an array of structs at a variable index. Index a global "
                "array of samplers."));
        }
    }
}

spirv::BooleanMembers loose_booleans(std::string_view preprocessed) {
    const Code code(preprocessed);
    spirv::BooleanMembers members;
    for (const Declaration& it : code.declarations()) {
        const std::string_view type = code[it.type.begin];
        const bool is_boolean = type == "bool" || (type.starts_with("bvec") && type.size() == 5);
        if (!is_boolean || !is_loose_uniform(code, it)) continue;
        for (const Declarator& name : it.names)
            members.insert({true, std::string(default_block), std::string(code[name.name])});
    }
    return members;
}

void remove_uniform_locations(spirv::Module& module) {
    for (const spirv::Instruction& it : module.globals) {
        if (spirv::is_resource(it) && module.decoration(it.result, spv::Decoration::Location))
            module.undecorate(it.result, spv::Decoration::Location);
    }
}

void amend_loose_uniforms(spirv::Module& module, std::vector<spirv::Declaration>& declarations) {
    const auto found = std::ranges::find_if(declarations, [](const spirv::Declaration& it) {
        return it.parameter.block_name == default_block;
    });
    if (found == declarations.end()) return;
    Parameter& block = found->parameter;
    const std::map<std::string, Id> defaults = take_defaults(module);
    for (const Member& member : block.type->members) {
        const auto value = defaults.find(member.name);
        if (value == defaults.end()) continue;
        add_presets(module, value->second, *member.type, member.offset, member.name, block.presets);
    }
    const TypePtr data = without_samplers(block.type);
    block.type = data ? data : struct_type({}, block.type->size, block.type->name);
}

}  // namespace pumice::compile::glsl
