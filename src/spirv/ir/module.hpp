#pragma once

// A SPIR-V module in memory, to be read and edited.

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

/// An enumerant as an operand.
template <class Enum>
constexpr std::uint32_t word(Enum value) {
    return static_cast<std::uint32_t>(value);
}

struct Instruction {
    spv::Op op = spv::Op::OpNop;
    Id type = 0;    ///< 0 if it has none.
    Id result = 0;  ///< 0 if it has none.
    /// The words after the type and the result.
    Words operands{};
    /// The positions of the operands that are ids. Parsing fills this in, but most edits do not.
    std::vector<std::uint16_t> id_operands{};

    std::uint32_t operator[](std::size_t index) const { return operands.at(index); }
    /// The literal string that starts at this operand.
    std::string string(std::size_t index) const;
};

/// A literal string as operands.
Words string_words(std::string_view text);

using Section = std::list<Instruction>;
using Position = Section::iterator;

/// The sections may be edited in place. An instruction that has a result, a name or a decoration
/// is added with `insert` and removed with `erase`, which keep the look-ups true.
class Module {
public:
    /// Parses a module that is known to be valid. See `load` for any other.
    explicit Module(std::span<const std::uint32_t> words);
    Module(Module&&) = default;
    Module& operator=(Module&&) = default;
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;
    ~Module() = default;

    Words words() const;

    std::uint32_t version = 0;
    Section capabilities, extensions;
    Section imports;  ///< Of instruction sets, then the memory model.
    Section entry_points, execution_modes;
    Section debug;        ///< Strings and source text, then names.
    Section annotations;  ///< Decoration groups have been spelled out.
    Section globals;      ///< Types, constants and global variables.
    Section code;         ///< The functions.

    // Looking up.

    /// The number that Khronos has given to the tool that made it.
    std::uint32_t generator() const { return generator_ >> 16U; }
    /// The instruction that has this result, or null.
    const Instruction* find(Id id) const;
    /// The same, for an id that must exist.
    const Instruction& operator[](Id id) const;
    Instruction& operator[](Id id);
    const Instruction& type_of(Id value) const { return (*this)[(*this)[value].type]; }
    /// The type that a variable, or any other pointer value, points to.
    const Instruction& pointee(Id pointer) const { return (*this)[type_of(pointer)[1]]; }

    /// Empty if there is none.
    std::string name(Id id) const;
    std::string member_name(Id structure, std::uint32_t member) const;
    /// The first operand of a decoration that is there, or 0 if it takes none.
    std::optional<std::uint32_t> decoration(Id id, spv::Decoration which) const;
    std::optional<std::uint32_t> decoration(Id structure, std::uint32_t member,
                                            spv::Decoration which) const;
    /// The bits of a scalar constant, or of a specialization constant's default.
    std::optional<std::uint64_t> literal(Id id) const;
    bool has(spv::Capability capability) const;
    /// The global variable with this set and binding, or 0. Of aliases, the first.
    Id variable_at(std::uint32_t set, std::uint32_t binding) const;

    // Editing.

    Id new_id() { return bound_++; }
    Position insert(Section& section, Position before, Instruction instruction);
    Position append(Section& section, Instruction instruction);
    /// Returns the next position.
    Position erase(Section& section, Position position);
    void erase_if(Section& section, const std::function<bool(const Instruction&)>& unwanted);
    /// Moves a type, a constant or a global variable, as each must follow those that it uses.
    void move_global(Id id, Position before);
    /// Makes the instruction yield `value` instead, for all that use its result.
    static void replace(Instruction& instruction, Id value);

    void require(spv::Capability capability);
    void require(std::string_view extension);
    /// An extended instruction set, such as "GLSL.std.450", imported if need be.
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
    /// The scalar itself for a `count` of 1.
    Id vector_type(Id scalar, std::uint32_t count);
    Id pointer_type(spv::StorageClass storage, Id pointee);

    /// Finds or adds a constant.
    Id constant(spv::Op op, Id type, const Words& operands = {});
    Id uint_constant(std::uint32_t value);
    Id int_constant(std::int32_t value);
    Id float_constant(float value);
    /// A vector with this constant in every component; the constant itself for a `count` of 1.
    Id splat(Id component, std::uint32_t count);

    /// Adds a global variable, and lists it in the entry points where the version asks for that.
    Id add_variable(spv::StorageClass storage, Id pointee);

private:
    const Instruction* find_note(spv::Op op, Id target, const Words& first_operands) const;
    void spell_out_decoration_groups();

    std::uint32_t generator_ = 0;
    Id bound_ = 1;
    std::unordered_map<Id, Instruction*> definitions_;
    /// Names and decorations, by target and member.
    std::multimap<std::uint64_t, const Instruction*> notes_;
};

/// Writes instructions into a module's code, one after another, before a position. At
/// `module.code.end()` it writes new functions.
class Builder {
public:
    Builder(Module& module, Position before) : module_(&module), before_(before) {}
    /// At the start of the first entry point, after its variables.
    static Builder at_entry(Module& module);

    /// Returns a new result id, or 0 if `op` has none. `type` is 0 if `op` has none.
    Id emit(spv::Op op, Id type = 0, Words operands = {});
    /// Starts a block whose id, from `new_id`, earlier branches have named.
    void label(Id id);
    /// A pointer to a member, element or component of what `base` points to.
    Id access(Id base, const std::vector<std::uint32_t>& indices);
    Id load(Id pointer);
    /// `value` as another type of the same size, if it has not that type already.
    Id bitcast(Id type, Id value);
    /// An operation whose result has the type of its first operand.
    Id calculate(spv::Op op, Id a, Id b);
    /// An operation that gives a boolean for each component.
    Id compare(spv::Op op, Id a, Id b);
    /// The condition is one boolean, or one for each component.
    Id select(Id condition, Id a, Id b);

    Module& module() const { return *module_; }

private:
    Module* module_;
    Position before_;
};

}  // namespace pumice::spirv
