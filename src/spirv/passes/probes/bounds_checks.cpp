// Checked mode: the bounds checks that report to the host. An invocation keeps its first fault in
// private variables, and writes it to the fault buffer when it exits.

#include <unordered_set>

#include "spirv/passes/bounds/guard_function.hpp"
#include "spirv/passes/bounds/search.hpp"
#include "spirv/passes/probes/instrumentation.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::StorageClass;

/// Emits the checks, and the two functions that they share: one records a fault, one reports it.
class BoundsChecks {
public:
    explicit BoundsChecks(Instrumentation& instrumentation)
        : instrumentation_(&instrumentation),
          module_(instrumentation.module),
          void_(module_.type(OpTypeVoid)),
          uvec4_(module_.vector_type(module_.uint_type(), 4)),
          fault_(module_.add_variable(StorageClass::Private, uvec4_)),
          outer_(module_.add_variable(StorageClass::Private, uvec4_)),
          length_high_(module_.add_variable(StorageClass::Private, module_.uint_type())),
          recorder_(module_.new_id()),
          buffer_(instrumentation.add_word_buffer("<faults>")),
          locals_(locals_of(module_)) {}

    std::vector<BoundsSite> write(const std::vector<GuardedAccess>& guards) {
        const Id report = module_.new_id();
        Builder start = Builder::at_entry(module_);
        for (const Id variable : {fault_, outer_, length_high_}) {
            const Id zero = module_.constant(OpConstantNull, module_.pointee(variable).result);
            start.emit(OpStore, 0, {variable, zero});
        }
        call_at_exit(module_, report);
        for (const GuardedAccess& guard : guards) write_guard(guard);
        write_recorder();
        write_report(report);
        return std::move(sites_);
    }

private:
    Id has_fault(PassBuilder& code) const {
        return code.compare(OpINotEqual, code.component(code.load(fault_), 0), code.number(0));
    }

    /// Emits the length that an index must stay below. The host passes that of a runtime array.
    Wide length_of(GuardFunction& function, const IndexCheck& bound) const {
        PassBuilder& code = function.code;
        if (!bound.site.is_runtime_array) return {code.number(bound.length), code.number(0)};
        Id position = code.number(bound.position);
        if (bound.resource != 0) {
            const Id chosen = code.to_words(function.inside(bound.resource))[0];
            const Id exists =
                code.compare(OpULessThan, chosen, code.number(bound.site.resources.size()));
            position =
                code.calculate(OpIAdd, position, code.select(exists, chosen, code.number(0)));
        }
        return instrumentation_->length(code, position);
    }

    /// Emits the test of one index, and returns the arguments of the function that records a
    /// fault: whether the test failed, and the values for `fault_`, `outer_` and `length_high_`.
    Words write_check(GuardFunction& function, const IndexCheck& bound) {
        WideBuilder code(function.code);
        sites_.push_back(bound.site);
        const Words index = function.index_of(bound);
        const Wide length = length_of(function, bound);
        // A negative index must not pass for one of the elements from 2^31 on.
        const Wide compared = bound.site.is_signed ? code.widen(function.inside(bound.index))
                                                   : Wide{index[0], index[1]};
        const Id broken = code.negation(code.is_less(compared, length));
        Words outer;
        for (const Id id : bound.outer) outer.push_back(code.to_words(function.inside(id))[0]);
        outer.resize(BoundsSite::max_outer, code.number(0));
        return {broken, code.vector({code.number(sites_.size()), index[0], index[1], length.low}),
                code.vector(outer), length.high};
    }

    /// Works around lavapipe, which flattens a short branch and so loads from a uniform address
    /// even when no invocation takes the branch, and the address may be null. A store that never
    /// runs (`dispatch` is never 0) keeps the branch from being flattened.
    void prevent_flattening(GuardFunction& function) const {
        PassBuilder& code = function.code;
        const Id dispatch = instrumentation_->setting(code, offsetof(ProbeSettings, dispatch));
        function.skip_if(code.compare(OpIEqual, dispatch, code.number(0)), [&] {
            code.emit(OpStore, 0, {code.word_at(buffer_, dispatch), dispatch});
        });
    }

    void write_guard(const GuardedAccess& guard) {
        GuardFunction function(module_, locals_, guard);
        PassBuilder& code = function.code;
        std::vector<Words> checks;
        Id skips = guard.bounds.empty() ? has_fault(code) : 0;
        for (const IndexCheck& bound : guard.bounds) {
            const Id broken = checks.emplace_back(write_check(function, bound))[0];
            skips = skips == 0 ? broken : code.calculate(OpLogicalOr, skips, broken);
        }
        function.skip_if(skips, [&] {
            for (const Words& check : checks) {
                code.emit(OpFunctionCall, void_,
                          {recorder_, check[0], check[1], check[2], check[3]});
            }
        });
        for (const IndexCheck& bound : guard.bounds) function.clamp_descriptor_index(bound);
        if (guard.bounds.empty()) prevent_flattening(function);
        function.finish();
    }

    /// Emits the function that records a fault if its test failed and no earlier one is recorded.
    void write_recorder() {
        PassBuilder code(module_);
        const Words given = code.begin_function(
            recorder_, void_, {module_.bool_type(), uvec4_, uvec4_, module_.uint_type()});
        const Id is_new =
            code.calculate(OpLogicalAnd, given[0],
                           code.emit(OpLogicalNot, module_.bool_type(), {has_fault(code)}));
        code.emit(OpStore, 0, {fault_, code.select(is_new, given[1], code.load(fault_))});
        code.emit(OpStore, 0, {outer_, code.select(is_new, given[2], code.load(outer_))});
        code.emit(OpStore, 0,
                  {length_high_, code.select(is_new, given[3], code.load(length_high_))});
        code.end_function();
    }

    /// Emits this invocation's linear index in the whole grid, with x varying fastest.
    Id linear_index(PassBuilder& code) const {
        const Id id = instrumentation_->invocation(code);
        const Id threads = instrumentation_->threads(code);
        Id place = code.component(id, 2);
        for (const std::uint32_t axis : {1, 0}) {
            const Id side = code.component(threads, axis);
            place = code.calculate(OpIAdd, code.calculate(OpIMul, place, side),
                                   code.component(id, axis));
        }
        return place;
    }

    /// Emits the function that runs at exit and writes the recorded fault to the buffer.
    /// FaultHeader describes the protocol.
    void write_report(Id function) {
        PassBuilder code(module_);
        code.begin_function(function, void_, {});
        const auto setting = [&](std::size_t offset) {
            return instrumentation_->setting(code, offset);
        };
        const Id zero = code.number(0);
        code.return_if(code.emit(OpLogicalNot, module_.bool_type(), {has_fault(code)}));
        code.return_if(instrumentation_->is_outside_report_range(code));
        const Id own = setting(offsetof(ProbeSettings, dispatch));
        const Id first =
            code.atomic(OpAtomicCompareExchange,
                        code.word_at_byte(buffer_, offsetof(FaultHeader, dispatch)), {own, zero});
        code.return_if(code.calculate(OpLogicalAnd, code.compare(OpINotEqual, first, zero),
                                      code.compare(OpINotEqual, first, own)));
        code.atomic(OpAtomicIIncrement,
                    code.word_at_byte(buffer_, offsetof(FaultHeader, invocations)), {});
        const Id rank = code.emit(OpNot, module_.uint_type(), {linear_index(code)});
        const Id best = code.atomic(
            OpAtomicUMax, code.word_at_byte(buffer_, offsetof(FaultHeader, lowest)), {rank});
        code.return_if(code.compare(OpULessThan, rank, best));
        const Id row = code.atomic(OpAtomicIIncrement,
                                   code.word_at_byte(buffer_, offsetof(FaultHeader, faults)), {});
        code.return_if(code.compare(OpUGreaterThanEqual, row, code.number(max_faults)));

        Words record;
        for (const Id vector :
             {code.load(fault_), code.load(outer_), instrumentation_->invocation(code),
              setting(offsetof(ProbeSettings, last_requested))}) {
            for (std::uint32_t i = 0; i < module_.type_of(vector)[1]; ++i) {
                record.push_back(code.component(vector, i));
            }
        }
        record.insert(record.begin() + (offsetof(BoundsFault, length_high) / 4),
                      code.load(length_high_));
        record.push_back(setting(offsetof(ProbeSettings, kernel)));
        const Id start = code.calculate(OpIMul, row, code.number(sizeof(BoundsFault) / 4));
        for (std::size_t i = 0; i < record.size(); ++i) {
            const Id at = code.calculate(OpIAdd, start, code.number((sizeof(FaultHeader) / 4) + i));
            code.emit(OpStore, 0, {code.word_at(buffer_, at), record[i]});
        }
        code.end_function();
    }

    Instrumentation* instrumentation_;
    Module& module_;
    Id void_, uvec4_;
    /// Private variables with the first nine words of a BoundsFault: the site, the index and the
    /// length's low word in `fault_`, and the outer indices in `outer_`.
    Id fault_, outer_, length_high_;
    /// The function that records a fault, and the variable of the fault buffer.
    Id recorder_, buffer_;
    std::unordered_set<Id> locals_;
    std::vector<BoundsSite> sites_;
};

}  // namespace

std::vector<BoundsSite> add_bounds_checks(Instrumentation& instrumentation,
                                          const std::vector<GuardedAccess>& guards) {
    return BoundsChecks(instrumentation).write(guards);
}

}  // namespace pumice::spirv
