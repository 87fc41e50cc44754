// Finds the pointers into the large buffers, and replaces each with a BufferPointer.
//
// Most pointers lead back to their variable through access chains. With the VariablePointers
// capabilities a shader can also select, store and return them. So each replaced pointer keeps its
// id, as a vector of four words that such instructions can pass on: the offset, the row, and 1 if
// it is valid. The driver removes the vectors that nothing uses.

#include "spirv/passes/large_bindings/large_bindings.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/passes/drivers/declared_capabilities.hpp"
#include "spirv/passes/inlining.hpp"
#include "spirv/passes/large_bindings/addressed_access.hpp"
#include "spirv/passes/large_bindings/buffer_pointer.hpp"
#include "spirv/passes/naga/index_guards.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;

bool is_pointer_chain(const Instruction& it) {
    return it.op == OpPtrAccessChain || it.op == OpInBoundsPtrAccessChain;
}

/// Returns whether an instruction's result points into the same buffer as its first operand does.
bool derives_pointer(const Instruction& it) {
    return is_access_chain(it) || is_pointer_chain(it) || it.op == OpCopyObject;
}

/// Returns the storage buffer variables of which the code passes on a pointer as a value. With
/// `whole_blocks`, pointers to members and elements do not count.
std::set<Id> escaping_variables(const Module& module, bool whole_blocks = false) {
    std::set<Id> variables;
    for (const Section* section : {&module.globals, &module.code}) {
        for (const Instruction& it : *section) {
            for (const std::uint16_t at : it.id_operands) {
                if (it.op == OpCopyObject || !passes_pointer_on(it, at)) continue;
                const Instruction* root = &module[it[at]];
                while (derives_pointer(*root)) root = &module[(*root)[0]];
                if (!is_resource(*root) || (*root)[0] != word(StorageClass::StorageBuffer))
                    continue;
                const Instruction& type = module.type_of(it[at]);
                if (!whole_blocks ||
                    (type.op == OpTypePointer && module.decoration(type[1], Decoration::Block))) {
                    variables.insert(root->result);
                }
            }
        }
    }
    return variables;
}

std::set<Id> variables_at(const Module& module, const std::set<std::uint32_t>& bindings) {
    std::set<Id> variables;
    for (const Instruction& it : module.globals) {
        const auto binding = module.decoration(it.result, Decoration::Binding);
        if (is_resource(it) && binding && bindings.contains(*binding)) variables.insert(it.result);
    }
    return variables;
}

bool any_escapes(const Module& module, const std::set<Id>& variables) {
    return std::ranges::any_of(escaping_variables(module),
                               [&](Id variable) { return variables.contains(variable); });
}

/// Returns how many elements an index of this type can name. One of 8 or 16 bits counts as one of
/// 32, since it is not meant to reach all of a long array.
std::uint64_t elements_named_by(const Instruction& type) {
    return type[0] == 64 ? UINT64_MAX : std::uint64_t{1} << (type[1] != 0 ? 31U : 32U);
}

class LargeBindings {
public:
    LargeBindings(Module& module, AddressTable& table, std::string_view shader)
        : module_(&module),
          table_(&table),
          shader_(shader),
          packed_type_(module.vector_type(module.uint_type(), 4)) {}

    void run(std::set<Id> variables) {
        Module& module = *module_;
        const std::size_t first_row = table_->buffers.size();
        if (any_escapes(module, variables)) {
            variables.merge(escaping_variables(module));
            retype_variable_pointers();
        }
        remove_end_guards(module, variables);
        for (const Id variable : variables) replace_variable(variable);
        enable_addresses();

        AddressedAccess access(module, *table_);
        for (auto it = module.code.begin(); it != module.code.end(); ++it) rewrite(it, access);
        module.erase_if(module.code, [](const Instruction& it) { return it.op == OpNop; });
        module.erase_if(module.annotations,
                        [&](const Instruction& it) { return is_replaced(it[0]); });

        // A pointer that is chosen at run time may lead to any of the buffers.
        const LengthLimits shared = limits_[0];
        for (std::size_t row = first_row; row < table_->buffers.size(); ++row) {
            const LengthLimits own = limits_[variable_of_row_[row - first_row]];
            table_->buffers[row].limits = {std::max(own.indexed, shared.indexed),
                                           std::min(own.queried, shared.queried)};
        }
    }

private:
    [[noreturn]] void refuse() const {
        throw LimitError(text::cat(
            shader_,
            " uses a buffer that is too large for a descriptor, or that it chooses at run time, "
            "in a tensor load or store, with cooperative vectors, or through pointers that are "
            "untyped or compared. Such accesses cannot be kept within the buffer.\n  Bind a part "
            "of a large buffer, and choose among buffers by an index into an array of them."));
    }

    bool is_replaced(Id id) const { return traced_.contains(id) || untraced_.contains(id); }

    void enable_addresses() const {
        Module& module = *module_;
        module.version = std::max(module.version, version_1_3);
        module.require(spv::Capability::PhysicalStorageBufferAddresses);
        if (module.version < version_1_5) module.require("SPV_KHR_physical_storage_buffer");
        for (Instruction& it : module.imports) {
            if (it.op == OpMemoryModel)
                it.operands[0] = word(spv::AddressingModel::PhysicalStorageBuffer64);
        }
    }

    /// Gives the vector type to every storage buffer pointer that is neither a variable nor derived
    /// from another pointer.
    void retype_variable_pointers() {
        Module& module = *module_;
        std::set<Id> types;
        for (const Instruction& it : module.globals) {
            if (it.op == OpTypePointer && it[0] == word(StorageClass::StorageBuffer))
                types.insert(it.result);
        }
        replace_in_types(module, types, packed_type_);
        for (Section* section : {&module.globals, &module.code}) {
            for (Instruction& it : *section) {
                if (!types.contains(it.type) || it.op == OpVariable || derives_pointer(it))
                    continue;
                if (it.op != OpFunction) untraced_[it.result] = it.type;
                it.type = packed_type_;
                if (it.op == OpUndef && section == &module.globals) it.op = OpConstantNull;
            }
        }
        // It is not known which variable's decorations apply, so take those of them all.
        for (const Instruction& it : module.annotations) {
            if (it.op != OpDecorate && it.op != OpMemberDecorate) continue;
            const std::uint32_t which = it[it.op == OpDecorate ? 1 : 2];
            untraced_pointee_.is_coherent |= which == word(Decoration::Coherent);
            untraced_pointee_.is_volatile |= which == word(Decoration::Volatile);
        }
    }

    /// Adds the rows of a variable's buffers to the table, and turns the variable into a constant.
    void replace_variable(Id variable) {
        Module& module = *module_;
        if (module[variable].op != OpVariable) refuse();
        WideBuilder code(module);
        const auto has = [&](Decoration it) { return module.decoration(variable, it).has_value(); };
        const Instruction& type = module.pointee(variable);
        const BufferPointer pointer{.row = code.number(table_->buffers.size()),
                                    .offset = code.wide(0),
                                    .is_valid = module.constant(OpConstantTrue, module.bool_type()),
                                    .pointee = {.type = type.result,
                                                .is_coherent = has(Decoration::Coherent),
                                                .is_volatile = has(Decoration::Volatile)},
                                    .alignment = table_->alignment,
                                    .variable = variable,
                                    .is_descriptor_array = is_array(type),
                                    .pointer_type = module[variable].type};
        traced_[variable] = pointer;

        AddressedBuffer buffer{
            .binding = module.decoration(variable, Decoration::Binding).value_or(0),
            .array = runtime_array_of(module, variable)};
        first_buffers_[variable] = buffer;
        const std::uint64_t count = is_array(type) ? module.literal(type[1]).value_or(1) : 1;
        for (; buffer.element < count; ++buffer.element) {
            table_->buffers.push_back(buffer);
            variable_of_row_.push_back(variable);
        }

        remove_from_interface(module, variable);
        const Words packed{code.number(0), code.number(0), pointer.row, code.number(1)};
        module[variable] = {OpConstantComposite, packed_type_, variable, packed};
        // A Private variable may have it as its initializer, so it cannot simply go to the end.
        module.move_global(variable, module.globals.begin());
        for (const Id id : {packed[0], packed[2], packed[3], packed_type_, module.uint_type()})
            module.move_global(id, module.globals.begin());
    }

    BufferPointer pointer_of(WideBuilder& code, Id id) const {
        if (const auto known = traced_.find(id); known != traced_.end()) return known->second;
        BufferPointer pointer{
            .row = code.component(id, 2),
            .offset = code.wide_at(id, 0),
            .is_valid = code.compare(OpINotEqual, code.component(id, 3), code.number(0)),
            .pointee = untraced_pointee_,
            .pointer_type = untraced_.at(id)};
        pointer.pointee.type = (*module_)[pointer.pointer_type][1];
        return pointer;
    }

    void rewrite(Position at, AddressedAccess& access) {
        Instruction& it = *at;
        WideBuilder code(*module_, at);
        if (derives_pointer(it) && is_replaced(it[0])) return derive(code, it);
        if (it.op == OpArrayLength && is_replaced(it[0])) return query_length(code, it, access);
        if (it.op == OpSelect && is_replaced(it.result))
            return Module::replace(it, code.select(it[0], it[1], it[2]));
        follow_length(it);
        for (const std::uint16_t operand : std::vector(it.id_operands)) {
            if (operand >= it.operands.size() || !is_replaced(it[operand]) ||
                passes_pointer_on(it, operand)) {
                continue;
            }
            const BufferPointer pointer = pointer_of(code, it[operand]);
            const auto buffer = first_buffers_.find(pointer.variable);
            const bool is_known = buffer != first_buffers_.end();
            if (!access.rewrite(at, operand, pointer, is_known ? &buffer->second : nullptr))
                refuse();
            // Only a copy has a second pointer, and other instructions' operands may have moved.
            if (it.op != OpCopyMemory || operand == 1) return;
        }
    }

    /// Replaces an access chain, or the copy of a pointer.
    void derive(WideBuilder& code, Instruction& it) {
        const Module& module = *module_;
        BufferPointer pointer = pointer_of(code, it[0]);
        std::uint64_t& indexed = limits_[pointer.variable].indexed;
        std::span indices = std::span(it.operands).subspan(1);
        if (is_pointer_chain(it)) {
            const auto stride = module.decoration(pointer.pointer_type, Decoration::ArrayStride);
            if (!stride) refuse();
            pointer.advance(code, indices[0], *stride);
            indices = indices.subspan(1);
            indexed = UINT64_MAX;  // Steps can add up to any distance.
        }
        for (Id index : indices) {
            if (module[pointer.pointee.type].op == OpTypeRuntimeArray) {
                index = unguarded_index(module, index);
                if (!module.literal(index))
                    indexed = std::max(indexed, elements_named_by(module.type_of(index)));
            }
            pointer.step(code, index);
        }
        pointer.pointer_type = it.type;
        traced_[it.result] = pointer;
        const Id is_valid = code.select(pointer.is_valid, code.number(1), code.number(0));
        it = {OpCompositeConstruct,
              packed_type_,
              it.result,
              {pointer.offset.low, pointer.offset.high, pointer.row, is_valid}};
    }

    void query_length(WideBuilder& code, Instruction& it, const AddressedAccess& access) {
        const BufferPointer block = pointer_of(code, it[0]);
        const Wide length = access.length(code, block);
        if ((*module_)[it.type][0] == 64)
            return Module::replace(it, code.bitcast(it.type, code.pair(length)));
        if (!is_index_guard(*module_, it.result)) {
            std::uint64_t& queried = limits_[block.variable].queried;
            queried = std::min<std::uint64_t>(queried, UINT32_MAX);
            lengths_[it.result] = block.variable;
        }
        Module::replace(it, length.low);
    }

    /// Notices a length that is converted to a signed integer, as GLSL's `length()` is.
    void follow_length(const Instruction& it) {
        if (it.op != OpBitcast && it.op != OpCopyObject && it.op != OpSelect) return;
        const auto length = lengths_.find(it[it.op == OpSelect ? 1 : 0]);
        if (length == lengths_.end()) return;
        lengths_[it.result] = length->second;
        const Instruction& type = (*module_)[it.type];
        if (type.op == OpTypeInt && type[1] != 0) limits_[length->second].queried = INT32_MAX;
    }

    Module* module_;
    AddressTable* table_;
    std::string_view shader_;
    /// The vector of four words that takes the place of a pointer.
    Id packed_type_;
    /// The replaced variables, and the pointers that are derived from other replaced pointers.
    std::map<Id, BufferPointer> traced_;
    /// The other replaced pointers, with their former types, and the decorations that they all get.
    std::map<Id, Id> untraced_;
    Pointee untraced_pointee_;
    std::map<Id, AddressedBuffer> first_buffers_;
    /// The variable of each row that this module has added to the table.
    Words variable_of_row_;
    /// The limits of each variable. Those at 0 come from pointers that are chosen at run time.
    std::map<Id, LengthLimits> limits_;
    /// The values that are the length of a variable's array, with that variable.
    std::map<Id, Id> lengths_;
};

}  // namespace

Words with_large_bindings(std::span<const std::uint32_t> code,
                          const std::set<std::uint32_t>& bindings, AddressTable& table,
                          std::string_view shader) {
    Module module(code);
    const std::set<Id> variables = variables_at(module, bindings);
    if (variables.empty()) return {code.begin(), code.end()};
    if (any_escapes(module, variables)) {
        if (const std::optional<Words> flat = with_calls_inlined(code)) module = Module(*flat);
    }
    LargeBindings(module, table, shader).run(variables);
    return module.words();
}

std::set<std::uint32_t> bindings_chosen_at_run_time(std::span<const std::uint32_t> code) {
    const auto is_variable_pointers = [](spv::Capability it) {
        return it == spv::Capability::VariablePointers ||
               it == spv::Capability::VariablePointersStorageBuffer;
    };
    if (std::ranges::none_of(declared_capabilities(code), is_variable_pointers)) return {};
    Module module(code);
    if (escaping_variables(module, true).empty()) return {};
    if (const std::optional<Words> flat = with_calls_inlined(code)) module = Module(*flat);
    std::set<std::uint32_t> bindings;
    for (const Id variable : escaping_variables(module, true))
        bindings.insert(module.decoration(variable, Decoration::Binding).value_or(0));
    return bindings;
}

}  // namespace pumice::spirv
