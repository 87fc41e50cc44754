// Moves each access into a function of its own, which makes the pointer anew and looks at the
// indices first. So the shader's blocks stay as they are. An invocation keeps its first fault in
// registers, and reports it at its end.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "pumice/error.hpp"
#include "spirv/bounds.hpp"
#include "spirv/instructions.hpp"
#include "spirv/rewriting.hpp"
#include "spirv/types.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Capability;
using spv::StorageClass;

/// Types of 8 and 16 bits that are only stored cannot be passed to functions.
void allow_in_calls(Module& module, const Instruction& type) {
    if (type.op == OpTypeStruct) {
        for (const Id member : type.operands) allow_in_calls(module, module[member]);
    } else if (type.op == OpTypeArray || type.op == OpTypeVector || type.op == OpTypeMatrix) {
        allow_in_calls(module, module[type[0]]);
    } else if (type.op == OpTypeInt && type[0] < 32) {
        module.require(type[0] == 8 ? Capability::Int8 : Capability::Int16);
    } else if (type.op == OpTypeFloat && scalar_of(type) == Scalar::f16) {
        module.require(Capability::Float16);
    }
}

/// SPIR-V has no null constant for an address.
Id zero_of(WordCode& code, const Instruction& type) {
    Module& module = code.module();
    if (!holds_address(module, type.result)) return module.constant(OpConstantNull, type.result);
    if (is_address(type)) {
        return code.emit(OpBitcast, type.result, {module.splat(code.number(0), 2)});
    }
    if (type.op == OpTypeArray) {
        // An instruction has at most 65,535 words.
        constexpr std::uint64_t longest = 65532;
        const std::uint64_t length = module.literal(type[1]).value_or(0);
        if (length > longest) {
            throw LimitError(text::cat("The shader reads an array of ", length,
                                       " pointers at once, but in checked mode the limit is ",
                                       longest, ". Read one at a time."));
        }
        return code.emit(OpCompositeConstruct, type.result,
                         Words(length, zero_of(code, module[type[0]])));
    }
    Words members;
    for (const Id member : type.operands) members.push_back(zero_of(code, module[member]));
    return code.emit(OpCompositeConstruct, type.result, members);
}

/// What a guard's function needs from its caller.
class Transplant {
public:
    Transplant(Module& module, const std::unordered_set<Id>& locals)
        : module_(&module), locals_(&locals) {}

    void need(Id id) {
        if (!locals_->contains(id) || !renamed_.emplace(id, 0).second) return;
        const Instruction& it = (*module_)[id];
        if (!derives(*module_, it)) return arguments.push_back(id);
        for (const std::uint16_t at : it.id_operands) need(it[at]);
        steps_.push_back(&it);
    }

    void receive(const Words& parameters) {
        for (std::size_t i = 0; i < arguments.size(); ++i) rename(arguments[i], parameters[i]);
    }

    /// A value of the caller, as the function knows it.
    Id operator[](Id id) const { return renamed_.contains(id) ? renamed_.at(id) : id; }

    /// Writes the access, after the instructions that lead to it.
    Id write(WordCode& code, const Instruction& access) {
        for (const Instruction* step : steps_) copy(code, *step);
        return copy(code, access);
    }

    Words arguments;

private:
    Id copy(WordCode& code, const Instruction& it) {
        Words operands = it.operands;
        for (const std::uint16_t at : it.id_operands) operands[at] = (*this)[it[at]];
        const Id result = code.emit(it.op, it.type, operands);
        if (result != 0) rename(it.result, result);
        return result;
    }

    void rename(Id outside, Id inside) {
        renamed_[outside] = inside;
        if (module_->decoration(outside, spv::Decoration::NonUniform)) {
            module_->decorate(inside, spv::Decoration::NonUniform);
        }
    }

    Module* module_;
    const std::unordered_set<Id>* locals_;
    std::unordered_map<Id, Id> renamed_;
    std::vector<const Instruction*> steps_;
};

class Guards {
public:
    explicit Guards(Probing& probing)
        : probing_(&probing),
          module_(probing.module),
          nothing_(module_.type(OpTypeVoid)),
          quad_(module_.vector_type(module_.uint_type(), 4)),
          fault_(module_.add_variable(StorageClass::Private, quad_)),
          outer_(module_.add_variable(StorageClass::Private, quad_)),
          note_(module_.new_id()),
          buffer_(probing.add_words("<faults>")) {
        for (const Instruction& it : module_.code) {
            if (it.result != 0 && it.op != OpFunction) locals_.insert(it.result);
        }
    }

    std::vector<BoundsSite> write(const std::vector<Guard>& guards) {
        const Id report = module_.new_id();
        Builder start = Builder::at_entry(module_);
        for (const Id variable : {fault_, outer_}) {
            start.emit(OpStore, 0, {variable, module_.constant(OpConstantNull, quad_)});
        }
        call_at_exit(module_, report);
        for (const Guard& guard : guards) write_guard(guard);
        write_note();
        write_report(report);
        return std::move(sites_);
    }

private:
    Id has_fault(WordCode& code) const {
        return code.compare(OpINotEqual, code.component(code.load(fault_), 0), code.number(0));
    }

    Id length_of(WordCode& code, const Bound& bound, const Transplant& inside) const {
        if (!bound.site.open_ended) return code.number(bound.length);
        Id position = code.number(bound.position);
        if (bound.resource != 0) {
            const Id chosen = code.words_of(inside[bound.resource])[0];
            const Id exists =
                code.compare(OpULessThan, chosen, code.number(bound.site.resources.size()));
            position =
                code.calculate(OpIAdd, position, code.select(exists, chosen, code.number(0)));
        }
        const Id size = probing_->size(code, position);
        const Id offset = code.number(bound.offset);
        const Id bytes = code.select(code.compare(OpUGreaterThan, size, offset),
                                     code.calculate(OpISub, size, offset), code.number(0));
        return code.calculate(OpUDiv, bytes, code.number(bound.stride));
    }

    /// The low and the high word of the furthest index that the access touches.
    Words index_of(WordCode& code, const Bound& bound, const Transplant& inside) const {
        Words index = code.words_of(inside[bound.index]);
        index.resize(2, code.number(0));
        if (bound.rows == 0) return index;
        const Id word = module_.uint_type();
        const Id pair = module_.type(OpTypeStruct, {word, word});
        const auto wide = [&](spv::Op op, Id a, Id b) {
            const Id both = code.emit(op, pair, {a, b});
            const Id high = code.emit(OpCompositeExtract, word, {both, 1});
            index[1] = code.calculate(OpIAdd, index[1], high);
            return code.emit(OpCompositeExtract, word, {both, 0});
        };
        const Id last_row = wide(OpUMulExtended, code.words_of(inside[bound.row_stride])[0],
                                 code.number(bound.rows - 1));
        index[0] = wide(OpIAddCarry, wide(OpIAddCarry, index[0], last_row),
                        code.number(bound.row_length - 1));
        return index;
    }

    /// Gives whether the bound is broken, and the arguments with which to note that.
    Words write_check(WordCode& code, const Bound& bound, const Transplant& inside) {
        sites_.push_back(bound.site);
        const Words index = index_of(code, bound, inside);
        const Id length = length_of(code, bound, inside);
        const Id broken =
            code.calculate(OpLogicalOr, code.compare(OpUGreaterThanEqual, index[0], length),
                           code.compare(OpINotEqual, index[1], code.number(0)));
        Words outer;
        for (const Id id : bound.outer) outer.push_back(code.words_of(inside[id])[0]);
        outer.resize(BoundsSite::max_outer, code.number(0));
        return {broken, code.vector({code.number(sites_.size()), index[0], index[1], length}),
                code.vector(outer)};
    }

    void give_zero(WordCode& code, Id type) const {
        if (type != nothing_) code.emit(OpReturnValue, 0, {zero_of(code, module_[type])});
    }

    /// lavapipe runs a short branch even if no invocation takes it, and there loads from a uniform
    /// address that may be null. A store that never happens makes this one long.
    void keep_branch(WordCode& code, Id result_type) const {
        const Id dispatch = probing_->setting(code, offsetof(ProbeSettings, dispatch));
        code.leave_if(code.compare(OpIEqual, dispatch, code.number(0)), [&] {
            code.emit(OpStore, 0, {code.word_at(buffer_, dispatch), dispatch});
            give_zero(code, result_type);
        });
    }

    void write_guard(const Guard& guard) {
        Instruction& access = *guard.access;
        Transplant inside(module_, locals_);
        for (const std::uint16_t at : access.id_operands) inside.need(access[at]);
        for (const Bound& bound : guard.bounds) {
            for (const Id id : bound.outer) inside.need(id);
        }
        const Id result_type = access.type != 0 ? access.type : nothing_;
        allow_in_calls(module_, module_[result_type]);
        Words types;
        for (const Id argument : inside.arguments) {
            types.push_back(module_[argument].type);
            allow_in_calls(module_, module_[types.back()]);
        }

        WordCode code(module_);
        Words call{module_.new_id()};
        inside.receive(code.begin_function(call[0], result_type, types));
        std::vector<Words> checks;
        Id skips = guard.bounds.empty() ? has_fault(code) : 0;
        for (const Bound& bound : guard.bounds) {
            const Id broken = checks.emplace_back(write_check(code, bound, inside))[0];
            skips = skips == 0 ? broken : code.calculate(OpLogicalOr, skips, broken);
        }
        code.leave_if(skips, [&] {
            for (const Words& check : checks) {
                code.emit(OpFunctionCall, nothing_, {note_, check[0], check[1], check[2]});
            }
            if (access.op != OpVectorInsertDynamic) return give_zero(code, result_type);
            code.emit(OpReturnValue, 0, {inside[access[0]]});
        });
        if (guard.bounds.empty()) keep_branch(code, result_type);
        const Id result = inside.write(code, access);
        code.emit(result_type == nothing_ ? OpReturn : OpReturnValue, 0,
                  result_type == nothing_ ? Words{} : Words{result});
        code.emit(OpFunctionEnd);

        call.insert(call.end(), inside.arguments.begin(), inside.arguments.end());
        if (access.result != 0) {
            access = {OpFunctionCall, access.type, access.result, call};
        } else {
            Builder(module_, guard.access).emit(OpFunctionCall, nothing_, call);
            module_.erase(module_.code, guard.access);
        }
    }

    /// Keeps a fault, if it is one and the first.
    void write_note() {
        WordCode code(module_);
        const Words given =
            code.begin_function(note_, nothing_, {module_.bool_type(), quad_, quad_});
        const Id is_new =
            code.calculate(OpLogicalAnd, given[0],
                           code.emit(OpLogicalNot, module_.bool_type(), {has_fault(code)}));
        code.emit(OpStore, 0, {fault_, code.select(is_new, given[1], code.load(fault_))});
        code.emit(OpStore, 0, {outer_, code.select(is_new, given[2], code.load(outer_))});
        code.end_function();
    }

    /// This invocation's place in the grid, row by row.
    Id place_in_grid(WordCode& code) const {
        const Id id = probing_->invocation(code);
        const Id groups = probing_->groups(code);
        Id place = code.component(id, 2);
        for (const std::uint32_t axis : {1, 0}) {
            const Id side =
                code.calculate(OpIMul, code.component(groups, axis),
                               code.number(probing_->program.entry.workgroup_size[axis]));
            place = code.calculate(OpIAdd, code.calculate(OpIMul, place, side),
                                   code.component(id, axis));
        }
        return place;
    }

    void write_report(Id function) {
        WordCode code(module_);
        code.begin_function(function, nothing_, {});
        const auto header = [&](std::size_t offset) {
            return code.word_at(buffer_, code.number(offset / 4));
        };
        const auto setting = [&](std::size_t offset) { return probing_->setting(code, offset); };
        const Id zero = code.number(0);
        code.leave_if(code.emit(OpLogicalNot, module_.bool_type(), {has_fault(code)}));
        code.leave_if(probing_->is_silent(code));
        const Id own = setting(offsetof(ProbeSettings, dispatch));
        const Id first = code.atomic(OpAtomicCompareExchange,
                                     header(offsetof(FaultHeader, dispatch)), {own, zero});
        code.leave_if(code.calculate(OpLogicalAnd, code.compare(OpINotEqual, first, zero),
                                     code.compare(OpINotEqual, first, own)));
        code.atomic(OpAtomicIIncrement, header(offsetof(FaultHeader, invocations)), {});
        const Id rank = code.emit(OpNot, module_.uint_type(), {place_in_grid(code)});
        const Id best = code.atomic(OpAtomicUMax, header(offsetof(FaultHeader, lowest)), {rank});
        code.leave_if(code.compare(OpULessThan, rank, best));
        const Id row = code.atomic(OpAtomicIIncrement, header(offsetof(FaultHeader, faults)), {});
        code.leave_if(code.compare(OpUGreaterThanEqual, row, code.number(max_faults)));

        Words record;
        for (const Id vector : {code.load(fault_), code.load(outer_), probing_->invocation(code),
                                setting(offsetof(ProbeSettings, last_wanted))}) {
            for (std::uint32_t i = 0; i < module_.type_of(vector)[1]; ++i) {
                record.push_back(code.component(vector, i));
            }
        }
        record.push_back(setting(offsetof(ProbeSettings, kernel)));
        const Id start = code.calculate(OpIMul, row, code.number(sizeof(Fault) / 4));
        for (std::size_t i = 0; i < record.size(); ++i) {
            const Id at = code.calculate(OpIAdd, start, code.number((sizeof(FaultHeader) / 4) + i));
            code.emit(OpStore, 0, {code.word_at(buffer_, at), record[i]});
        }
        code.end_function();
    }

    Probing* probing_;
    Module& module_;
    Id nothing_, quad_;
    /// Private variables, with the first two rows of a Fault.
    Id fault_, outer_;
    Id note_, buffer_;
    std::unordered_set<Id> locals_;
    std::vector<BoundsSite> sites_;
};

}  // namespace

std::vector<BoundsSite> write_guards(Probing& probing, const std::vector<Guard>& guards) {
    return Guards(probing).write(guards);
}

}  // namespace pumice::spirv
