#include "spirv/link/constants.hpp"

#include <algorithm>
#include <map>

#include "layout/packing/packing.hpp"
#include "pumice/error.hpp"
#include "spirv/link/folding.hpp"
#include "spirv/reflect/types.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

bool is_specializable(const Instruction& it) {
    return it.op == OpSpecConstant || it.op == OpSpecConstantTrue || it.op == OpSpecConstantFalse;
}

/// Maps each SpecId to its constant, preferring one that has a name: GLSL's `local_size_x_id` makes
/// a second, nameless constant with the same SpecId.
std::map<std::uint32_t, const Instruction*> constants_by_id(const Module& module) {
    std::map<std::uint32_t, const Instruction*> constants;
    for (const Instruction& it : module.globals) {
        const auto id = module.decoration(it.result, spv::Decoration::SpecId);
        if (!id || !is_specializable(it)) continue;
        const Instruction*& chosen = constants[*id];
        if (chosen == nullptr || module.name(chosen->result).empty()) chosen = &it;
    }
    return constants;
}

/// Finds a constant by its name or its decimal id. Throws a BindingError that lists them all.
std::size_t index_of(std::span<const Constant> declared, const std::string& name,
                     std::string_view shader) {
    auto found = std::ranges::find(declared, name, &Constant::name);
    if (found == declared.end()) {
        found = std::ranges::find_if(
            declared, [&](const Constant& it) { return it.id && std::to_string(*it.id) == name; });
    }
    if (found != declared.end()) return static_cast<std::size_t>(found - declared.begin());

    std::vector<std::string> names;
    std::vector<std::string> entries;
    for (const Constant& it : declared) {
        names.push_back(it.name);
        entries.push_back(text::cat(it.name, " (", name_of(it.type), ")"));
    }
    throw BindingError(text::cat(shader, " has no constant named '", name, "'.",
                                 text::suggestion(name, names), "\n  It declares",
                                 names.empty() ? " none." : ": ", text::join(entries)));
}

/// Returns the length of an array type if it is zero or negative.
std::optional<std::int64_t> invalid_length(const Module& module, const Instruction& type) {
    const auto bits = type.op == OpTypeArray ? module.literal(type[1]) : std::nullopt;
    if (!bits) return {};
    const Value length = constant_value(scalar_of(module.type_of(type[1])), *bits);
    const auto* with_sign = length.get_if<std::int64_t>();
    if (*bits != 0 && (with_sign == nullptr || *with_sign > 0)) return {};
    return with_sign != nullptr ? *with_sign : 0;
}

/// Fixes each specialization constant, at the bits in `values` for its SpecId or at its default.
void fix_constants(Module& module, const std::map<std::uint32_t, std::uint64_t>& values) {
    std::map<std::uint32_t, std::uint64_t> named_defaults;
    for (const auto& [id, it] : constants_by_id(module)) {
        named_defaults[id] = module.literal(it->result).value_or(0);
    }

    for (auto it = module.globals.begin(); it != module.globals.end(); ++it) {
        if (!is_specializable(*it)) {
            fold(module, it);
            continue;
        }
        std::uint64_t value = module.literal(it->result).value_or(0);
        if (const auto id = module.decoration(it->result, spv::Decoration::SpecId)) {
            // glslang gives `local_size_x_id` a nameless constant whose default is 1. It takes the
            // default of the named constant with the same SpecId.
            if (value == 1 && module.name(it->result).empty()) value = named_defaults[*id];
            if (values.contains(*id)) value = values.at(*id);
        }
        *it = scalar_constant(module[it->type], it->result, value);
    }
    module.erase_if(module.annotations, [](const Instruction& it) {
        return it.op == OpDecorate && it[1] == word(spv::Decoration::SpecId);
    });
}

}  // namespace

Value constant_value(Scalar type, std::uint64_t bits) {
    const std::uint32_t width = 8 * size_of(type);
    switch (type) {
        case Scalar::boolean:
            return bits != 0;
        case Scalar::i8:
        case Scalar::i16:
        case Scalar::i32:
        case Scalar::i64:
            return sign_extended(bits, width);
        case Scalar::u8:
        case Scalar::u16:
        case Scalar::u32:
        case Scalar::u64:
            return bits;
        default: {
            double number = 0;
            layout::Unpacking(scalar_type(type), Array::view(&number, scalar_type(Scalar::f64), {}),
                              "constant")
                .read(0, std::as_bytes(std::span(&bits, 1)).first(width / 8));
            return number;
        }
    }
}

std::vector<Constant> constants_of(const Module& module) {
    std::vector<Constant> constants;
    for (const auto& [id, it] : constants_by_id(module)) {
        const std::string name = module.name(it->result);
        const Scalar type = scalar_of(module[it->type]);
        constants.push_back(
            {.name = name.empty() ? std::to_string(id) : name,
             .id = id,
             .type = type,
             .default_value = constant_value(type, module.literal(it->result).value_or(0))});
    }
    return constants;
}

std::vector<std::optional<std::uint64_t>> constant_bits(std::span<const Constant> declared,
                                                        const Record& given,
                                                        std::string_view shader) {
    std::vector<std::optional<std::uint64_t>> values(declared.size());
    for (const auto& [name, value] : given) {
        const std::size_t index = index_of(declared, name, shader);
        const Constant& constant = declared[index];
        if (values[index]) {
            throw BindingError(text::cat("The constant '", constant.name, "' of ", shader,
                                         " is given twice. Give it by its name or by its id."));
        }
        const std::uint32_t size = constant.type == Scalar::boolean ? 4 : size_of(constant.type);
        std::uint64_t bits = 0;
        layout::Packing(scalar_type(constant.type, {.size = size}), value, constant.name)
            .write(0, std::as_writable_bytes(std::span(&bits, 1)).first(size));
        values[index] = bits;
    }
    return values;
}

void specialize_constants(Module& module, std::span<const Constant> declared, const Record& given,
                          std::string_view shader) {
    const auto bits = constant_bits(declared, given, shader);
    std::map<std::uint32_t, std::uint64_t> values;
    for (std::size_t index = 0; index < declared.size(); ++index) {
        const auto& id = declared[index].id;
        if (const auto& value = bits[index]; id && value) values[*id] = *value;
    }
    fix_constants(module, values);
    for (const Instruction& it : module.globals) {
        const auto length = invalid_length(module, it);
        if (!length) continue;
        const std::string name = module.name(it[1]);
        throw BindingError(
            text::cat("With these constants an array in ", shader, " has the length ", *length,
                      name.empty() ? "" : text::cat(" (", name, ")"), ". It must be at least 1."));
    }
}

void specialize_constants(Module& module) {
    fix_constants(module, {});
    for (auto it = module.globals.begin(); it != module.globals.end(); ++it) {
        if (invalid_length(module, *it))
            it->operands[1] = insert_constant(module, it, module[(*it)[1]].type, 1);
    }
}

}  // namespace pumice::spirv
