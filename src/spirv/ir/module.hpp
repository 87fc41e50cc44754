#pragma once

// pumice's in-memory form of a SPIR-V module, which reflection reads and passes edit.
//
// It stays close to the binary. There is one list of instructions for each section of the
// specification's logical layout, and no control-flow graph. An instruction keeps its operands as
// raw words, so `it[0]` is the first operand after the result type and the result id, in the order
// that the specification gives. `module[id]` finds the instruction that defines an id.
//
// To edit a module, parse it, change its sections (builder.hpp writes function code), and serialize
// it with `words()`. Nothing is checked on the way: validation.hpp does that.

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <spirv/unified1/spirv.hpp11>

#include "spirv/ir/versions.hpp"

namespace pumice::spirv {

using Id = std::uint32_t;
using Words = std::vector<std::uint32_t>;

/// Converts an enumerant, such as a spv::Decoration, to an operand word.
template <class Enum>
constexpr std::uint32_t word(Enum value) {
    return static_cast<std::uint32_t>(value);
}

/// One SPIR-V instruction.
struct Instruction {
    spv::Op op = spv::Op::OpNop;
    Id type = 0;    ///< The result type, or 0 if the opcode has none.
    Id result = 0;  ///< The result id, or 0 if the opcode has none.
    /// The words that follow the result type and the result id.
    Words operands{};
    /// The positions in `operands` that hold ids rather than literals. Parsing fills this in, but
    /// most edits do not: serialize and parse again before an analysis that follows ids.
    std::vector<std::uint16_t> id_operands{};

    std::uint32_t operator[](std::size_t index) const { return operands.at(index); }
    /// Decodes the literal string that starts at this operand.
    std::string string(std::size_t index) const;
};

/// Encodes a literal string as operand words, with its terminating zero.
Words string_words(std::string_view text);

/// A section is a linked list, so that positions and pointers stay valid while a pass inserts.
using Section = std::list<Instruction>;
using Position = Section::iterator;

/// A parsed SPIR-V module, with indexes of its definitions, names and decorations.
///
/// The sections are public, and operands may be edited in place. An instruction that defines an id,
/// a name or a decoration must be added with `insert` or `append` and removed with `erase`, which
/// keep the indexes up to date.
class Module {
public:
    /// Parses a module without validating it. For untrusted words, use `load` in validation.hpp.
    explicit Module(std::span<const std::uint32_t> words);
    Module(Module&&) = default;
    Module& operator=(Module&&) = default;
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;
    ~Module() = default;

    /// Serializes the module.
    Words words() const;

    std::uint32_t version = 0;
    Section capabilities, extensions;
    Section imports;  ///< The OpExtInstImports, then OpMemoryModel.
    Section entry_points, execution_modes;
    Section debug;        ///< Strings and source text, then names.
    Section annotations;  ///< Decorations. Parsing expands decoration groups into plain ones.
    Section globals;      ///< Types, constants and global variables.
    Section code;         ///< The functions.

    // Queries.

    /// Returns the id, in Khronos's registry, of the tool that generated the module.
    std::uint32_t generator() const { return generator_ >> 16U; }
    /// Returns the instruction that defines `id`, or null if there is none.
    const Instruction* find(Id id) const;
    /// Returns the instruction that defines `id`. Throws CompileError if there is none.
    const Instruction& operator[](Id id) const;
    Instruction& operator[](Id id);
    const Instruction& type_of(Id value) const { return (*this)[(*this)[value].type]; }
    /// Returns the type that a variable, or any other pointer value, points to.
    const Instruction& pointee(Id pointer) const { return (*this)[type_of(pointer)[1]]; }

    /// Returns the OpName of an id, or an empty string if it has none.
    std::string name(Id id) const;
    std::string member_name(Id structure, std::uint32_t member) const;
    /// Returns a decoration's first operand (0 if it takes none), or nothing if the id does not
    /// have that decoration.
    std::optional<std::uint32_t> decoration(Id id, spv::Decoration which) const;
    std::optional<std::uint32_t> decoration(Id structure, std::uint32_t member,
                                            spv::Decoration which) const;
    /// Returns the bits of a scalar constant or of a specialization constant's default, or nothing
    /// if `id` is anything else.
    std::optional<std::uint64_t> literal(Id id) const;
    bool has(spv::Capability capability) const;
    /// Returns the first global variable with this descriptor set and binding, or 0.
    Id variable_at(std::uint32_t set, std::uint32_t binding) const;

    // Editing.

    Id new_id() { return bound_++; }
    Position insert(Section& section, Position before, Instruction instruction);
    Position append(Section& section, Instruction instruction);
    /// Removes an instruction, and returns the position after it.
    Position erase(Section& section, Position position);
    void erase_if(Section& section, const std::function<bool(const Instruction&)>& unwanted);
    /// Moves a type, a constant or a global variable, which SPIR-V wants defined before its uses.
    void move_global(Id id, Position before);
    /// Turns the instruction into a copy of `value`, so that all users of its result get `value`.
    static void replace(Instruction& instruction, Id value);

    /// Declares a capability or an extension, unless the module already does.
    void require(spv::Capability capability);
    void require(std::string_view extension);
    /// Returns the id of an extended instruction set, such as "GLSL.std.450", importing it if
    /// needed.
    Id import(std::string_view name);
    void decorate(Id id, spv::Decoration which, const Words& operands = {});
    void decorate_member(Id structure, std::uint32_t member, spv::Decoration which,
                         const Words& operands = {});
    void undecorate(Id id, spv::Decoration which);

    /// Finds or adds a type. Structs and arrays are always new, so that they can be decorated.
    Id type(spv::Op op, const Words& operands = {});
    Id bool_type() { return type(spv::Op::OpTypeBool); }
    Id uint_type() { return type(spv::Op::OpTypeInt, {32, 0}); }
    Id int_type() { return type(spv::Op::OpTypeInt, {32, 1}); }
    Id float_type() { return type(spv::Op::OpTypeFloat, {32}); }
    /// Finds or adds a vector type. For a `count` of 1, returns `scalar` itself.
    Id vector_type(Id scalar, std::uint32_t count);
    Id pointer_type(spv::StorageClass storage, Id pointee);

    /// Finds or adds a constant.
    Id constant(spv::Op op, Id type, const Words& operands = {});
    Id uint_constant(std::uint32_t value);
    Id int_constant(std::int32_t value);
    Id float_constant(float value);
    /// Finds or adds a constant vector with `component` in every place. For a `count` of 1, returns
    /// `component` itself.
    Id splat(Id component, std::uint32_t count);

    /// Adds a global variable, and lists it in the entry points' interfaces if the module's version
    /// requires that.
    Id add_variable(spv::StorageClass storage, Id pointee);

private:
    const Instruction* find_annotation(spv::Op op, Id target, const Words& first_operands) const;
    void expand_decoration_groups();

    std::uint32_t generator_ = 0;
    Id bound_ = 1;
    std::unordered_map<Id, Instruction*> definitions_;
    /// The index of names and decorations, keyed by target id and member.
    std::multimap<std::uint64_t, const Instruction*> annotation_index_;
};

}  // namespace pumice::spirv
