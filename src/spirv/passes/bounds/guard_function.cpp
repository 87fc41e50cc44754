#include "spirv/passes/bounds/guard_function.hpp"

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/reflect/types.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Capability;

/// Declares the capabilities for passing this type to a function. The 8- and 16-bit storage
/// capabilities allow only loads and stores.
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

/// Returns a zero of this type. A device address needs code, as OpConstantNull cannot be one.
Id zero_of(PassBuilder& code, const Instruction& type) {
    Module& module = code.module();
    if (!contains_device_address(module, type.result))
        return module.constant(OpConstantNull, type.result);
    if (is_device_address(type)) {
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

/// Returns the type that the guard of an access returns. A device address is returned as two words,
/// since SwiftShader crashes on a function that returns a pointer from either of two places.
Id return_type_for(Module& module, const Instruction& access) {
    if (access.type == 0) return module.type(OpTypeVoid);
    return is_device_address(module[access.type]) ? module.vector_type(module.uint_type(), 2)
                                                  : access.type;
}

}  // namespace

std::unordered_set<Id> locals_of(const Module& module) {
    std::unordered_set<Id> locals;
    for (const Instruction& it : module.code) {
        if (it.result != 0 && it.op != OpFunction) locals.insert(it.result);
    }
    return locals;
}

bool is_in_descriptor_array(const Module& module, const IndexCheck& bound) {
    return bound.root != 0 && is_resource(module[bound.root]) &&
           is_array(module.pointee(bound.root));
}

GuardFunction::GuardFunction(Module& module, const std::unordered_set<Id>& locals,
                             const GuardedAccess& guard)
    : code(module),
      access_(guard.access),
      function_(module.new_id()),
      result_type_(return_type_for(module, *access_)) {
    for (const std::uint16_t at : access_->id_operands) need((*access_)[at], locals);
    for (const IndexCheck& bound : guard.bounds) {
        for (const Id id : bound.outer) need(id, locals);
    }
    allow_in_calls(module, module[result_type_]);
    Words types;
    for (const Id argument : arguments_) {
        types.push_back(module[argument].type);
        allow_in_calls(module, module[types.back()]);
    }
    const Words parameters = code.begin_function(function_, result_type_, types);
    for (std::size_t i = 0; i < arguments_.size(); ++i) rename(arguments_[i], parameters[i]);
}

void GuardFunction::need(Id id, const std::unordered_set<Id>& locals) {
    if (!locals.contains(id) || !renamed_.emplace(id, 0).second) return;
    const Instruction& it = code.module()[id];
    if (!only_derives_pointer(code.module(), it)) return arguments_.push_back(id);
    for (const std::uint16_t at : it.id_operands) need(it[at], locals);
    steps_.push_back(&it);
}

Id GuardFunction::copy(const Instruction& it) {
    Words operands = it.operands;
    for (const std::uint16_t at : it.id_operands) operands[at] = inside(it[at]);
    const Id result = code.emit(it.op, it.type, operands);
    if (result != 0) rename(it.result, result);
    return result;
}

void GuardFunction::rename(Id outer, Id inner) {
    renamed_[outer] = inner;
    if (code.module().decoration(outer, spv::Decoration::NonUniform)) {
        code.module().decorate(inner, spv::Decoration::NonUniform);
    }
}

Words GuardFunction::index_of(const IndexCheck& bound) {
    Words index = code.to_words(inside(bound.index));
    index.resize(2, code.number(0));
    if (bound.rows == 0) return index;
    const Id word = code.module().uint_type();
    const Id pair = code.module().type(OpTypeStruct, {word, word});
    const auto wide = [&](spv::Op op, Id a, Id b) {
        const Id both = code.emit(op, pair, {a, b});
        const Id high = code.emit(OpCompositeExtract, word, {both, 1});
        index[1] = code.calculate(OpIAdd, index[1], high);
        return code.emit(OpCompositeExtract, word, {both, 0});
    };
    const Id last_row = wide(OpUMulExtended, code.to_words(inside(bound.row_stride))[0],
                             code.number(bound.rows - 1));
    index[0] =
        wide(OpIAddCarry, wide(OpIAddCarry, index[0], last_row), code.number(bound.row_length - 1));
    return index;
}

Id GuardFunction::is_out_of_bounds(const Words& index, Id length) {
    return code.calculate(OpLogicalOr, code.compare(OpUGreaterThanEqual, index[0], length),
                          code.compare(OpINotEqual, index[1], code.number(0)));
}

void GuardFunction::skip_if(Id condition, const std::function<void()>& write_block) {
    code.return_if(condition, [&] {
        if (write_block) write_block();
        if (access_->op == OpVectorInsertDynamic) {
            code.emit(OpReturnValue, 0, {inside((*access_)[0])});
        } else if (const Instruction& type = code.module()[result_type_]; type.op != OpTypeVoid) {
            code.emit(OpReturnValue, 0, {zero_of(code, type)});
        }
    });
}

Id GuardFunction::clamp_descriptor_index(const IndexCheck& bound) {
    Module& module = code.module();
    const bool is_within_buffer = bound.resource != 0 && bound.resource != bound.index;
    if (!is_in_descriptor_array(module, bound) || is_within_buffer || bound.site.is_runtime_array ||
        module.literal(bound.index)) {
        return 0;
    }
    const Id index = inside(bound.index);
    const Id beyond = is_out_of_bounds(index_of(bound), code.number(bound.length));
    const Id exists = code.emit(OpLogicalNot, module.bool_type(), {beyond});
    const Id select =
        code.select(exists, index, module.constant(OpConstantNull, module[index].type));
    rename(bound.index, select);
    return select;
}

void GuardFunction::finish() {
    Module& module = code.module();
    for (const Instruction* step : steps_) copy(*step);
    const Id result = copy(*access_);
    if (module[result_type_].op == OpTypeVoid) {
        code.emit(OpReturn);
    } else {
        code.emit(OpReturnValue, 0, {code.bitcast(result_type_, result)});
    }
    code.emit(OpFunctionEnd);

    Words call{function_};
    call.insert(call.end(), arguments_.begin(), arguments_.end());
    if (access_->type == result_type_) {
        *access_ = {OpFunctionCall, access_->type, access_->result, call};
        return;
    }
    const Id returned = Builder(module, access_).emit(OpFunctionCall, result_type_, call);
    if (access_->result != 0) {
        *access_ = {OpBitcast, access_->type, access_->result, {returned}, {0}};
    } else {
        module.erase(module.code, access_);
    }
}

}  // namespace pumice::spirv
