#include "spirv/ir/module.hpp"

#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

bool is_id(spv_operand_type_t type) {
    return type == SPV_OPERAND_TYPE_ID || type == SPV_OPERAND_TYPE_TYPE_ID ||
           type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID || type == SPV_OPERAND_TYPE_SCOPE_ID;
}

Instruction instruction_of(const spv_parsed_instruction_t& parsed) {
    Instruction instruction{static_cast<spv::Op>(parsed.opcode), parsed.type_id, parsed.result_id};
    const int first = 1 + (parsed.type_id != 0 ? 1 : 0) + (parsed.result_id != 0 ? 1 : 0);
    instruction.operands.assign(parsed.words + first, parsed.words + parsed.num_words);
    for (const spv_parsed_operand_t& operand : std::span(parsed.operands, parsed.num_operands)) {
        if (operand.offset >= first && is_id(operand.type)) {
            instruction.id_operands.push_back(static_cast<std::uint16_t>(operand.offset - first));
        }
    }
    return instruction;
}

/// Returns the section to which the next parsed instruction belongs.
Section& section_for(Module& module, spv::Op op) {
    if (op == OpFunction || !module.code.empty()) return module.code;
    switch (op) {
        case OpCapability:
            return module.capabilities;
        case OpExtension:
            return module.extensions;
        case OpExtInstImport:
        case OpMemoryModel:
        case OpSamplerImageAddressingModeNV:
            return module.imports;
        case OpEntryPoint:
            return module.entry_points;
        case OpExecutionMode:
        case OpExecutionModeId:
            return module.execution_modes;
        case OpString:
        case OpSource:
        case OpSourceContinued:
        case OpSourceExtension:
        case OpName:
        case OpMemberName:
        case OpModuleProcessed:
            return module.debug;
        case OpDecorate:
        case OpDecorateId:
        case OpDecorateString:
        case OpMemberDecorate:
        case OpMemberDecorateString:
        case OpDecorationGroup:
        case OpGroupDecorate:
        case OpGroupMemberDecorate:
            return module.annotations;
        default:
            return module.globals;
    }
}

/// Returns the key under which a name or a decoration is indexed: the target id in the high word,
/// and in the low word the member's index plus one, or 0 for the target as a whole.
std::uint64_t annotation_key(spv::Op op, Id target, const Words& after_target) {
    const bool of_member = op == OpMemberName || op == OpMemberDecorate;
    return (std::uint64_t{target} << 32U) | (of_member ? after_target.at(0) + 1 : 0);
}

std::optional<std::uint64_t> annotation_key(const Instruction& it) {
    if (it.op == OpName || it.op == OpDecorate) return annotation_key(it.op, it[0], {});
    if (it.op == OpMemberName || it.op == OpMemberDecorate)
        return annotation_key(it.op, it[0], {it[1]});
    return {};
}

Words joined(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

const Instruction* find_same(const Section& section, spv::Op op, Id type, const Words& operands) {
    for (const Instruction& it : section) {
        if (it.op == op && it.type == type && it.operands == operands) return &it;
    }
    return nullptr;
}

}  // namespace

std::string Instruction::string(std::size_t index) const {
    const std::span rest = std::span(operands).subspan(index);
    const auto* text = reinterpret_cast<const char*>(rest.data());
    return text::valid_utf8({text, strnlen(text, rest.size_bytes())});
}

Words string_words(std::string_view text) {
    Words words((text.size() / 4) + 1);
    std::ranges::copy(text, reinterpret_cast<char*>(words.data()));
    return words;
}

Module::Module(std::span<const std::uint32_t> words) {
    const std::unique_ptr<spv_context_t, void (*)(spv_context)> context(
        spvContextCreate(SPV_ENV_UNIVERSAL_1_6), spvContextDestroy);
    const auto add = [](void* self, const spv_parsed_instruction_t* parsed) {
        Module& module = *static_cast<Module*>(self);
        Instruction instruction = instruction_of(*parsed);
        Section& section = section_for(module, instruction.op);
        module.append(section, std::move(instruction));
        return SPV_SUCCESS;
    };
    if (spvBinaryParse(context.get(), this, words.data(), words.size(), nullptr, add, nullptr) !=
        SPV_SUCCESS) {
        throw CompileError("A compiler made SPIR-V that cannot be parsed.");
    }
    version = words[1];
    generator_ = words[2];
    bound_ = words[3];
    expand_decoration_groups();
}

void Module::expand_decoration_groups() {
    const auto of_group = [&](const Instruction& it) {
        const Instruction* target = it.operands.empty() ? nullptr : find(it[0]);
        return target != nullptr && target->op == OpDecorationGroup;
    };
    std::multimap<Id, Words> groups;
    for (auto it = annotations.begin(); it != annotations.end();) {
        if (!of_group(*it)) {
            ++it;
            continue;
        }
        const Instruction use = *it;
        it = erase(annotations, it);
        if (use.op == OpDecorate) {
            groups.emplace(use[0], Words(use.operands.begin() + 1, use.operands.end()));
        }
        if (use.op != OpGroupDecorate && use.op != OpGroupMemberDecorate) continue;
        const std::size_t step = use.op == OpGroupDecorate ? 1 : 2;
        for (std::size_t at = 1; at < use.operands.size(); at += step) {
            const Words target = step == 1 ? Words{use[at]} : Words{use[at], use[at + 1]};
            for (auto [held, end] = groups.equal_range(use[0]); held != end; ++held) {
                insert(annotations, it,
                       {step == 1 ? OpDecorate : OpMemberDecorate, 0, 0,
                        joined(target, held->second)});
            }
        }
    }
    erase_if(debug, [&](const Instruction& it) { return it.op == OpName && of_group(it); });
    erase_if(annotations, [](const Instruction& it) { return it.op == OpDecorationGroup; });
}

Words Module::words() const {
    Words words{spv::MagicNumber, version, generator_, bound_, 0};
    for (const Section* section : {&capabilities, &extensions, &imports, &entry_points,
                                   &execution_modes, &debug, &annotations, &globals, &code}) {
        for (const Instruction& it : *section) {
            // Names and decorations whose target has been erased are left out.
            const bool is_annotation =
                annotation_key(it) || (section == &annotations && it.result == 0);
            if (is_annotation && find(it[0]) == nullptr) continue;
            const std::size_t start = words.size();
            words.push_back(word(it.op));
            if (it.type != 0) words.push_back(it.type);
            if (it.result != 0) words.push_back(it.result);
            words.insert(words.end(), it.operands.begin(), it.operands.end());
            words[start] |= static_cast<std::uint32_t>(words.size() - start) << spv::WordCountShift;
        }
    }
    return words;
}

const Instruction* Module::find(Id id) const {
    const auto found = definitions_.find(id);
    return found == definitions_.end() ? nullptr : found->second;
}

const Instruction& Module::operator[](Id id) const {
    if (const Instruction* found = find(id)) return *found;
    throw CompileError(text::cat("The SPIR-V uses %", id, ", which it does not define."));
}

Instruction& Module::operator[](Id id) { return *definitions_.at(std::as_const(*this)[id].result); }

const Instruction* Module::find_annotation(spv::Op op, Id target,
                                           const Words& first_operands) const {
    auto [it, end] = annotation_index_.equal_range(annotation_key(op, target, first_operands));
    for (; it != end; ++it) {
        const Instruction& annotation = *it->second;
        if (annotation.op == op && std::equal(first_operands.begin(), first_operands.end(),
                                              annotation.operands.begin() + 1)) {
            return &annotation;
        }
    }
    return nullptr;
}

std::string Module::name(Id id) const {
    const Instruction* annotation = find_annotation(OpName, id, {});
    return annotation != nullptr ? annotation->string(1) : "";
}

std::string Module::member_name(Id structure, std::uint32_t member) const {
    const Instruction* annotation = find_annotation(OpMemberName, structure, {member});
    return annotation != nullptr ? annotation->string(2) : "";
}

std::optional<std::uint32_t> Module::decoration(Id id, spv::Decoration which) const {
    const Instruction* annotation = find_annotation(OpDecorate, id, {word(which)});
    if (annotation == nullptr) return {};
    return annotation->operands.size() > 2 ? (*annotation)[2] : 0;
}

std::optional<std::uint32_t> Module::decoration(Id structure, std::uint32_t member,
                                                spv::Decoration which) const {
    const Instruction* annotation =
        find_annotation(OpMemberDecorate, structure, {member, word(which)});
    if (annotation == nullptr) return {};
    return annotation->operands.size() > 3 ? (*annotation)[3] : 0;
}

std::optional<std::uint64_t> Module::literal(Id id) const {
    const Instruction& it = (*this)[id];
    switch (it.op) {
        case OpConstantTrue:
        case OpSpecConstantTrue:
            return 1;
        case OpConstantFalse:
        case OpSpecConstantFalse:
        case OpConstantNull:
            return 0;
        case OpConstant:
        case OpSpecConstant:
            return it[0] | (it.operands.size() > 1 ? std::uint64_t{it[1]} << 32U : 0);
        default:
            return {};
    }
}

bool Module::has(spv::Capability capability) const {
    return find_same(capabilities, OpCapability, 0, {word(capability)}) != nullptr;
}

Id Module::variable_at(std::uint32_t set, std::uint32_t binding) const {
    for (const Instruction& it : globals) {
        if (it.op == OpVariable && decoration(it.result, spv::Decoration::Binding) == binding &&
            decoration(it.result, spv::Decoration::DescriptorSet) == set) {
            return it.result;
        }
    }
    return 0;
}

Position Module::insert(Section& section, Position before, Instruction instruction) {
    const auto position = section.insert(before, std::move(instruction));
    if (position->result != 0) definitions_[position->result] = &*position;
    if (const auto key = annotation_key(*position)) annotation_index_.emplace(*key, &*position);
    return position;
}

Position Module::append(Section& section, Instruction instruction) {
    return insert(section, section.end(), std::move(instruction));
}

Position Module::erase(Section& section, Position position) {
    if (find(position->result) == &*position) definitions_.erase(position->result);
    if (const auto key = annotation_key(*position)) {
        auto annotation = annotation_index_.lower_bound(*key);
        while (annotation->second != &*position) ++annotation;
        annotation_index_.erase(annotation);
    }
    return section.erase(position);
}

void Module::erase_if(Section& section, const std::function<bool(const Instruction&)>& unwanted) {
    for (auto it = section.begin(); it != section.end();) {
        it = unwanted(*it) ? erase(section, it) : std::next(it);
    }
}

void Module::move_global(Id id, Position before) {
    globals.splice(before, globals, std::ranges::find(globals, id, &Instruction::result));
}

void Module::replace(Instruction& instruction, Id value) {
    instruction = {OpCopyObject, instruction.type, instruction.result, {value}, {0}};
}

void Module::require(spv::Capability capability) {
    if (!has(capability)) append(capabilities, {OpCapability, 0, 0, {word(capability)}});
}

void Module::require(std::string_view extension) {
    const Words name = string_words(extension);
    if (find_same(extensions, OpExtension, 0, name) == nullptr) {
        append(extensions, {OpExtension, 0, 0, name});
    }
}

Id Module::import(std::string_view name) {
    const Words operands = string_words(name);
    if (const Instruction* it = find_same(imports, OpExtInstImport, 0, operands)) return it->result;
    return insert(imports, imports.begin(), {OpExtInstImport, 0, new_id(), operands})->result;
}

void Module::decorate(Id id, spv::Decoration which, const Words& operands) {
    append(annotations, {OpDecorate, 0, 0, joined({id, word(which)}, operands), {0}});
}

void Module::decorate_member(Id structure, std::uint32_t member, spv::Decoration which,
                             const Words& operands) {
    append(annotations,
           {OpMemberDecorate, 0, 0, joined({structure, member, word(which)}, operands), {0}});
}

void Module::undecorate(Id id, spv::Decoration which) {
    erase_if(annotations, [&](const Instruction& it) {
        return it.op == OpDecorate && it[0] == id && it[1] == word(which);
    });
}

Id Module::type(spv::Op op, const Words& operands) {
    if (op == OpTypeStruct || op == OpTypeArray || op == OpTypeRuntimeArray) {
        return append(globals, {op, 0, new_id(), operands})->result;
    }
    return constant(op, 0, operands);
}

Id Module::vector_type(Id scalar, std::uint32_t count) {
    return count == 1 ? scalar : type(OpTypeVector, {scalar, count});
}

Id Module::pointer_type(spv::StorageClass storage, Id pointee) {
    return type(OpTypePointer, {word(storage), pointee});
}

Id Module::constant(spv::Op op, Id type, const Words& operands) {
    if (const Instruction* it = find_same(globals, op, type, operands)) return it->result;
    return append(globals, {op, type, new_id(), operands})->result;
}

Id Module::uint_constant(std::uint32_t value) { return constant(OpConstant, uint_type(), {value}); }

Id Module::int_constant(std::int32_t value) {
    return constant(OpConstant, int_type(), {static_cast<std::uint32_t>(value)});
}

Id Module::float_constant(float value) {
    return constant(OpConstant, float_type(), {std::bit_cast<std::uint32_t>(value)});
}

Id Module::splat(Id component, std::uint32_t count) {
    if (count == 1) return component;
    return constant(OpConstantComposite, vector_type((*this)[component].type, count),
                    Words(count, component));
}

Id Module::add_variable(spv::StorageClass storage, Id pointee) {
    const Id pointer = pointer_type(storage, pointee);
    const Id variable = append(globals, {OpVariable, pointer, new_id(), {word(storage)}})->result;
    if (version >= version_1_4 || storage == spv::StorageClass::Input ||
        storage == spv::StorageClass::Output) {
        for (Instruction& entry : entry_points) entry.operands.push_back(variable);
    }
    return variable;
}

}  // namespace pumice::spirv
