#include "spirv/probe_code.hpp"

#include <algorithm>

#include "spirv/grid.hpp"
#include "spirv/rewriting.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {

using enum spv::Op;
using spv::StorageClass;

Id WordCode::number(std::uint64_t value) const {
    return module().uint_constant(static_cast<std::uint32_t>(value));
}

Id WordCode::component(Id vector, std::uint32_t index) {
    return emit(OpCompositeExtract, module().type_of(vector)[0], {vector, index});
}

Id WordCode::vector(const Words& components) {
    const auto count = static_cast<std::uint32_t>(components.size());
    return emit(OpCompositeConstruct, module().vector_type(module()[components[0]].type, count),
                components);
}

Words WordCode::words_of(Id scalar) {
    const Instruction& type = module().type_of(scalar);
    const Id word = module().uint_type();
    if (type.op == OpTypeBool) return {select(scalar, number(1), number(0))};
    if (type.op == OpTypePointer || type[0] == 64) {
        const Id pair = emit(OpBitcast, module().vector_type(word, 2), {scalar});
        return {component(pair, 0), component(pair, 1)};
    }
    if (type[0] < 32 && type.op == OpTypeFloat) {
        scalar = emit(OpFConvert, module().float_type(), {scalar});
    } else if (type[0] < 32) {
        scalar = emit(type[1] != 0 ? OpSConvert : OpUConvert, word, {scalar});
    }
    return {bitcast(word, scalar)};
}

Id WordCode::word_at(Id buffer, Id index) {
    return emit(OpAccessChain,
                module().pointer_type(StorageClass::StorageBuffer, module().uint_type()),
                {buffer, number(0), index});
}

Id WordCode::atomic(spv::Op op, Id pointer, const Words& values) {
    Words operands{pointer, widest_scope(module())};
    operands.insert(operands.end(), op == OpAtomicCompareExchange ? 2 : 1, number(0));  // Relaxed.
    operands.insert(operands.end(), values.begin(), values.end());
    return emit(op, module().uint_type(), operands);
}

Words WordCode::begin_function(Id function, Id result_type, const Words& parameter_types) {
    Words signature{result_type};
    signature.insert(signature.end(), parameter_types.begin(), parameter_types.end());
    module().append(
        module().code,
        {OpFunction, result_type, function, {0, module().type(OpTypeFunction, signature)}});
    Words parameters;
    for (const Id type : parameter_types) parameters.push_back(emit(OpFunctionParameter, type));
    label(module().new_id());
    return parameters;
}

void WordCode::end_function() {
    emit(OpReturn);
    emit(OpFunctionEnd);
}

void WordCode::leave_if(Id condition, const std::function<void()>& write_block) {
    const Id block = module().new_id();
    const Id after = module().new_id();
    emit(OpSelectionMerge, 0, {after, 0});
    emit(OpBranchConditional, 0, {condition, block, after});
    label(block);
    if (write_block) write_block();
    if (module().code.back().op != OpReturnValue) emit(OpReturn);
    label(after);
}

void SourceLine::follow(const Module& module, const Instruction& instruction) {
    if (instruction.op == OpNoLine || instruction.op == OpFunctionEnd) line = 0;
    if (instruction.op != OpLine) return;
    file = module[instruction[0]].string(0);
    line = instruction[1];
}

namespace {

/// Adds a block that holds only `array`, which is an earlier type.
Id add_array(Program& program, Module& module, std::string name, ParameterKind kind, Id array,
             std::uint32_t stride) {
    module.decorate(array, spv::Decoration::ArrayStride, {stride});
    const TypePtr stand_in = struct_type({{"words", 0, scalar_type(Scalar::u32)}});
    const Id variable = add_hidden_buffer(program, module, std::move(name), kind, stand_in);
    module[module.pointee(variable).result].operands = {array};
    return variable;
}

Id read_builtin(WordCode& code, spv::BuiltIn builtin) {
    Module& module = code.module();
    const Id type = module.vector_type(module.uint_type(), 3);
    return code.bitcast(type, code.load(builtin_variable(module, builtin)));
}

}  // namespace

void Probing::add_settings(std::size_t sizes) {
    const auto grid = std::ranges::find(program.parameters, grid_parameter, &Parameter::name);
    if (grid != program.parameters.end()) {
        grid_ = module.variable_at(0, program.slots[grid - program.parameters.begin()].value_or(0));
    }
    WordCode code(Builder::at_entry(module));
    const Id rows = code.number(divide_up(sizeof(ProbeSettings) + (4 * sizes), 16));
    settings_ =
        add_array(program, module, "<settings>", ParameterKind::uniform_buffer,
                  module.type(OpTypeArray, {module.vector_type(module.uint_type(), 4), rows}), 16);

    Id id = read_builtin(code, spv::BuiltIn::GlobalInvocationId);
    if (grid_ != 0) {
        const auto [x, y, z] = program.entry.workgroup_size;
        const Id sides = code.vector({code.number(x), code.number(y), code.number(z)});
        id = code.calculate(OpIAdd, id,
                            code.calculate(OpIMul, code.load(code.access(grid_, {0})), sides));
    }
    invocation_ = module.add_variable(StorageClass::Private, module[id].type);
    code.emit(OpStore, 0, {invocation_, id});
}

Id Probing::add_words(std::string name) {
    return add_array(program, module, std::move(name), ParameterKind::storage_buffer,
                     module.type(OpTypeRuntimeArray, {module.uint_type()}), 4);
}

Id Probing::setting(WordCode& code, std::size_t offset) const {
    const auto row = static_cast<std::uint32_t>(offset / 16);
    const Id words = code.load(code.access(settings_, {0, row}));
    // Each row is a vector of three, and then a word.
    if (offset % 16 != 0) return code.component(words, 3);
    return code.emit(OpVectorShuffle, module.vector_type(module.uint_type(), 3),
                     {words, words, 0, 1, 2});
}

Id Probing::size(WordCode& code, Id position) const {
    const Id at = code.calculate(OpIAdd, position, code.number(sizeof(ProbeSettings) / 4));
    return code.load(
        code.emit(OpAccessChain, module.pointer_type(StorageClass::Uniform, module.uint_type()),
                  {settings_, code.number(0), code.calculate(OpUDiv, at, code.number(4)),
                   code.calculate(OpUMod, at, code.number(4))}));
}

Id Probing::invocation(WordCode& code) const { return code.load(invocation_); }

Id Probing::groups(WordCode& code) {
    return grid_ != 0 ? code.load(code.access(grid_, {1}))
                      : read_builtin(code, spv::BuiltIn::NumWorkgroups);
}

Id Probing::is_silent(WordCode& code) const {
    const Id id = invocation(code);
    const Id before = code.compare(OpULessThan, id, setting(code, offsetof(ProbeSettings, first)));
    const Id after = code.compare(OpUGreaterThan, id, setting(code, offsetof(ProbeSettings, last)));
    return code.emit(OpAny, module.bool_type(), {code.calculate(OpLogicalOr, before, after)});
}

}  // namespace pumice::spirv
