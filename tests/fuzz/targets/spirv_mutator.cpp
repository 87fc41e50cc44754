// A mutator that edits a module's instructions and ids, since random byte edits almost never pass
// the validator.

#include <algorithm>
#include <array>
#include <random>

#include "fuzz/targets/targets.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/ir/validation.hpp"

namespace pumice::fuzz {
namespace {

using namespace pumice::spirv;
using enum spv::Op;

/// Groups of opcodes that take the same operands, and so can replace each other.
const std::vector<std::vector<spv::Op>> families{
    {OpIAdd, OpISub, OpIMul, OpUDiv, OpSDiv, OpUMod, OpSRem, OpSMod, OpShiftRightLogical,
     OpShiftRightArithmetic, OpShiftLeftLogical, OpBitwiseOr, OpBitwiseAnd, OpBitwiseXor},
    {OpIEqual, OpINotEqual, OpULessThan, OpSLessThan, OpUGreaterThan, OpSGreaterThan,
     OpULessThanEqual, OpSLessThanEqual, OpUGreaterThanEqual, OpSGreaterThanEqual},
    {OpLogicalOr, OpLogicalAnd, OpLogicalEqual, OpLogicalNotEqual},
    {OpSNegate, OpNot, OpCopyObject, OpBitcast, OpSConvert, OpUConvert},
    {OpConstant, OpSpecConstant},
    {OpConstantTrue, OpConstantFalse, OpSpecConstantTrue, OpSpecConstantFalse, OpConstantNull},
    {OpConstantComposite, OpSpecConstantComposite},
    {OpAccessChain, OpInBoundsAccessChain, OpPtrAccessChain},
    {OpAtomicExchange, OpAtomicIAdd, OpAtomicUMax, OpAtomicXor},
    {OpImageFetch, OpImageRead},
    {OpReturn, OpUnreachable, OpKill},
    {OpExecutionMode, OpExecutionModeId}};

/// Applies one random edit. Edits bypass the Module's indexes, so they must read only its sections.
class Mutator {
public:
    Mutator(const Words& words, std::uint32_t seed) : module_(words), random_(seed) {
        for (Section* section : sections()) {
            for (auto it = section->begin(); it != section->end(); ++it) {
                all_.push_back({section, it});
                if (it->result != 0) defined_[it->result] = &*it;
            }
        }
    }

    Words run() {
        if (all_.empty() || module_.globals.empty()) return module_.words();
        // Code is most of a module, but declarations are most of what pumice reads.
        Section* section = below(3) == 0 ? &module_.globals : sections()[below(sections().size())];
        if (section->empty() || below(3) == 0) section = all_[below(all_.size())].section;
        const auto at = std::next(section->begin(), std::ptrdiff_t(below(section->size())));
        edit(*section, at);
        Words words = module_.words();
        if (below(4) == 0) words[2] = static_cast<std::uint32_t>(random_());
        if (below(40) == 0) words[1] = 0x10000 + (below(7) << 8U);
        return words;
    }

private:
    struct Entry {
        Section* section;
        Position position;
    };

    std::array<Section*, 9> sections() {
        return {&module_.capabilities, &module_.extensions,      &module_.imports,
                &module_.entry_points, &module_.execution_modes, &module_.debug,
                &module_.annotations,  &module_.globals,         &module_.code};
    }

    std::uint32_t below(std::size_t count) { return static_cast<std::uint32_t>(random_() % count); }

    std::uint32_t number(std::uint32_t old) {
        const std::array choices{old + 1,         old - 1,      old * 2,
                                 old + 16,        below(5),     below(48),
                                 1U << below(32), 0 - below(3), old ^ (1U << below(32)),
                                 0x7FFFFFF0U};
        return choices.at(below(choices.size()));
    }

    /// Picks a random id whose instruction satisfies `fits`, or returns 0. If `before` is a global
    /// or code, the id is one that is defined earlier.
    template <class Fits>
    Id earlier(const Instruction& before, const Fits& fits) {
        std::vector<Id> found;
        for (const auto& [section, it] : all_) {
            if (&*it == &before && (section == &module_.globals || section == &module_.code)) break;
            if (it->result != 0 && fits(*it)) found.push_back(it->result);
        }
        return found.empty() ? 0 : found[below(found.size())];
    }

    /// Picks a replacement for `id`: usually a value of the same type, or a type of the same kind.
    Id like(Id id, const Instruction& user) {
        const Instruction* old = defined_[id];
        if (old == nullptr) return id;
        const bool loosely = below(4) == 0;
        const Id other = earlier(user, [&](const Instruction& it) {
            if (loosely) return (it.type == 0) == (old->type == 0) && it.op != OpLabel;
            return it.type == old->type && (old->type != 0 || it.op == old->op);
        });
        return other != 0 ? other : id;
    }

    Id add(Section& section, Position before, spv::Op op, Id type, Words operands) {
        return section.insert(before, {op, type, module_.new_id(), std::move(operands)})->result;
    }

    void edit(Section& section, Position at) {
        const std::size_t size = at->operands.size();
        const std::size_t operand = size == 0 ? 0 : below(size);
        const bool is_id = std::ranges::count(at->id_operands, operand) != 0;
        const std::uint32_t kind = below(16);
        if (kind == 0) {
            section.erase(at);
        } else if (kind == 1) {
            duplicate(section, at);
        } else if (kind == 2) {
            decorate(at->result != 0 ? at->result : like(is_id ? (*at)[operand] : 0, *at));
        } else if (kind == 3) {
            resize(*at);
        } else if (kind == 4 && at->type != 0) {
            at->type = like(at->type, *at);
        } else if (kind < 7 || size == 0) {
            change_operation(*at);
        } else if (!is_id) {
            at->operands[operand] = number((*at)[operand]);
        } else if (kind < 11) {
            at->operands[operand] = like((*at)[operand], *at);
        } else {
            at->operands[operand] = wrapped(section, at, (*at)[operand]);
        }
    }

    /// Copies an instruction. The copy gets the original's names and decorations, and some of its
    /// uses.
    void duplicate(Section& section, Position at) {
        Instruction twin = *at;
        if (twin.result != 0) twin.result = module_.new_id();
        const auto copy = module_.insert(section, std::next(at), std::move(twin));
        if (at->op == OpEntryPoint) copy->operands.at(2) ^= 1U;
        if (at->result == 0) return;
        for (const auto& [place, user] : all_) {
            for (const std::uint16_t index : user->id_operands) {
                if ((*user)[index] != at->result) continue;
                if (place == &module_.annotations || place == &module_.debug) {
                    place->insert(user, *user)->operands[index] = copy->result;
                } else if (place == &module_.entry_points) {
                    if (at->op == OpVariable) user->operands.push_back(copy->result);
                } else if (below(2) == 0) {
                    user->operands[index] = copy->result;
                }
            }
        }
    }

    void decorate(Id target) {
        using enum spv::Decoration;
        constexpr std::array with_value{SpecId,   ArrayStride, MatrixStride, BuiltIn,      Offset,
                                        Location, Component,   Binding,      DescriptorSet};
        constexpr std::array plain{Block,       BufferBlock, RowMajor, ColMajor,
                                   NonWritable, NonReadable, Aliased,  Flat};
        Words operands{target, word(plain.at(below(plain.size())))};
        if (below(2) == 0) {
            operands = {target, word(with_value.at(below(with_value.size()))), number(24)};
        }
        Section& notes = module_.annotations;
        const std::uint32_t form = below(4);
        if (form == 0) {
            operands.insert(operands.begin() + 1, below(3));
            notes.push_back({OpMemberDecorate, 0, 0, operands});
        } else if (form == 1) {
            operands[0] = module_.new_id();
            notes.push_back({OpDecorate, 0, 0, operands});
            module_.append(notes, {OpDecorationGroup, 0, operands[0]});
            notes.push_back({OpGroupDecorate, 0, 0, {operands[0], target}});
        } else {
            notes.push_back({OpDecorate, 0, 0, operands});
        }
    }

    void resize(Instruction& it) {
        if (it.op == OpCapability) {
            module_.capabilities.push_back({OpCapability, 0, 0, {number(it[0])}});
        } else if (!it.operands.empty() && below(2) == 0) {
            it.operands.pop_back();
        } else {
            it.operands.push_back(it.operands.empty() ? 0 : like(it.operands.back(), it));
        }
    }

    void change_operation(Instruction& it) {
        const auto other = [&](spv::Op op) {
            for (const auto& family : families) {
                if (std::ranges::count(family, op) != 0) return family[below(family.size())];
            }
            return op;
        };
        if (it.op == OpSpecConstantOp) {
            it.operands[0] = word(other(static_cast<spv::Op>(it[0])));
        } else if (it.op == OpTypeArray) {
            it = {OpTypeRuntimeArray, 0, it.result, {it[0]}};
        } else if ((it.op == OpConstant || it.op == OpConstantComposite) && below(3) == 0) {
            it = {below(2) == 0 ? OpConstantNull : OpUndef, it.type, it.result};
        } else {
            it.op = other(it.op);
        }
    }

    /// Wraps a type in a new array or struct, or a value in a new operation, and returns the new
    /// id.
    Id wrapped(Section& section, Position user, Id id) {
        const Instruction* old = defined_[id];
        const bool global = &section == &module_.globals;
        if (old == nullptr || (!global && &section != &module_.code)) return id;
        if (old->type == 0) return global ? wrapped_type(user, id) : id;
        if (global) {
            const spv::Op op = families[0][below(families[0].size())];
            return add(section, user, OpSpecConstantOp, old->type, {word(op), id, like(id, *user)});
        }
        const Id truth = earlier(*user, [&](const Instruction& it) {
            return defined_[it.type] != nullptr && defined_[it.type]->op == OpTypeBool;
        });
        if (truth != 0 && below(3) == 0) {
            return add(section, user, OpSelect, old->type, {truth, id, like(id, *user)});
        }
        const bool pointer =
            defined_[old->type] != nullptr && defined_[old->type]->op == OpTypePointer;
        return add(section, user, pointer && below(2) == 0 ? OpAccessChain : OpCopyObject,
                   old->type, {id});
    }

    Id wrapped_type(Position user, Id type) {
        Section& globals = module_.globals;
        const Id length = earlier(*user, [](const Instruction& it) {
            return it.op == OpConstant || it.op == OpSpecConstant || it.op == OpSpecConstantOp;
        });
        const bool array = length != 0 && below(2) == 0;
        const Id made = array ? add(globals, user, OpTypeArray, 0, {type, length})
                              : add(globals, user, OpTypeStruct, 0, Words(below(4) != 0, type));
        if (below(2) == 0) return made;
        module_.annotations.push_back(
            array
                ? Instruction{OpDecorate, 0, 0, {made, word(spv::Decoration::ArrayStride), 64}}
                : Instruction{OpMemberDecorate, 0, 0, {made, 0, word(spv::Decoration::Offset), 0}});
        return made;
    }

    Module module_;
    std::minstd_rand random_;
    std::vector<Entry> all_;
    std::unordered_map<Id, const Instruction*> defined_;
};

}  // namespace

std::string mutate_spirv(std::string_view input, std::uint32_t seed) {
    std::string result(input);
    accepts([&] {
        const Words words = Mutator(words_of(input, "input"), seed).run();
        result.assign(reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]);
    });
    return result;
}

}  // namespace pumice::fuzz
