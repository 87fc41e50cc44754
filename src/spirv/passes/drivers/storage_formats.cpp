#include "spirv/passes/drivers/storage_formats.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/inlining.hpp"
#include "spirv/reflect/types.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

/// The position of the format among the operands of OpTypeImage.
constexpr std::size_t format_operand = 6;

/// Returns the spv::ImageFormat that WGSL calls `name`, or 0 (Unknown) if there is none.
std::uint32_t format_number(std::string_view name) {
    static const std::vector<std::string> names = [] {
        Module module(Words{spv::MagicNumber, version_1_3, 0, 1, 0});
        std::vector<std::string> all;
        for (std::uint32_t format = 0; format <= word(spv::ImageFormat::R64i); ++format) {
            const Words operands{module.float_type(), word(spv::Dim::Dim2D), 0, 0, 0, 2, format};
            all.push_back(image_of(module, {OpTypeImage, 0, 0, operands}).format);
        }
        return all;
    }();
    const auto found = std::ranges::find(names, name);
    return found != names.end() ? static_cast<std::uint32_t>(found - names.begin()) : 0;
}

/// Finds or adds a type that is like this image, or array of images or pointer, but has a format.
Id type_with_format(Module& module, Id type, std::uint32_t format, std::map<Words, Id>& made) {
    if (const auto found = made.find({type, format}); found != made.end()) return found->second;
    const Instruction& old = module[type];
    Words operands = old.operands;
    if (old.op == OpTypeImage) {
        operands[format_operand] = format;
    } else {
        Id& inner = operands[old.op == OpTypePointer ? 1 : 0];
        inner = type_with_format(module, inner, format, made);
    }
    return made[{type, format}] = module.type(old.op, operands);
}

}  // namespace

bool is_declarable_format(std::string_view name) { return format_number(name) != 0; }

Words with_storage_formats(std::span<const std::uint32_t> code,
                           const std::map<std::uint32_t, std::string>& formats) {
    const Module module(code);
    std::map<Id, std::string> by_variable;
    for (const Instruction& it : module.globals) {
        if (it.op != OpVariable) continue;
        const auto binding = module.decoration(it.result, spv::Decoration::Binding);
        if (binding && formats.contains(*binding)) by_variable[it.result] = formats.at(*binding);
    }
    return with_formats_of_variables(code, by_variable);
}

Words with_formats_of_variables(std::span<const std::uint32_t> code,
                                const std::map<Id, std::string>& formats) {
    // One function may be called with images of two formats, which need two types.
    const std::optional<Words> inlined = with_calls_inlined(code);
    Module module(inlined ? std::span<const std::uint32_t>(*inlined) : code);
    std::map<Id, std::uint32_t> format_of;
    for (const Instruction& it : module.globals) {
        if (!formats.contains(it.result)) continue;
        const Instruction& image = element_type_of(module, it.result);
        if (image.op == OpTypeImage && image[format_operand] == 0)
            format_of.emplace(it.result, format_number(formats.at(it.result)));
    }
    for (const Instruction& it : module.code) {
        const bool passes_on = is_access_chain(it) || it.op == OpLoad || it.op == OpCopyObject;
        if (passes_on && format_of.contains(it[0]))
            format_of.emplace(it.result, format_of.at(it[0]));
        if (it.op == OpStore && format_of.contains(it[1]))
            format_of.emplace(it[0], format_of.at(it[1]));
    }

    std::map<Words, Id> made;
    for (const auto& [id, format] : format_of) {
        Instruction& it = module[id];
        it.type = type_with_format(module, it.type, format, made);
        // A global variable must be defined after its new type.
        if (it.op == OpVariable && it[0] != word(spv::StorageClass::Function))
            module.move_global(id, module.globals.end());
    }
    module.require(spv::Capability::StorageImageExtendedFormats);
    return module.words();
}

}  // namespace pumice::spirv
