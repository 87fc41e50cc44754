#include "spirv/passes/probes/instrumentation.hpp"

#include <utility>

#include "spirv/passes/rewriting.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {

using enum spv::Op;
using spv::StorageClass;

namespace {

/// Adds a hidden buffer whose only member has the type `array`, which must already be defined.
Id add_array(Program& program, Module& module, std::string name, ParameterKind kind, Id array,
             std::uint32_t stride) {
    module.decorate(array, spv::Decoration::ArrayStride, {stride});
    const TypePtr stand_in = struct_type({{"words", 0, scalar_type(Scalar::u32)}});
    const Id variable = add_hidden_buffer(program, module, std::move(name), kind, stand_in);
    module[module.pointee(variable).result].operands = {array};
    return variable;
}

}  // namespace

void Instrumentation::add_settings(std::size_t lengths) {
    PassBuilder code(Builder::at_entry(module));
    const Id rows = code.number(divide_up(sizeof(ProbeSettings) + (8 * lengths), 16));
    settings_ =
        add_array(program, module, "<settings>", ParameterKind::uniform_buffer,
                  module.type(OpTypeArray, {module.vector_type(module.uint_type(), 4), rows}), 16);

    const Id id = grid_.global_id(code);
    invocation_ = module.add_variable(StorageClass::Private, module[id].type);
    code.emit(OpStore, 0, {invocation_, id});
}

Id Instrumentation::add_word_buffer(std::string name) {
    return add_array(program, module, std::move(name), ParameterKind::storage_buffer,
                     module.type(OpTypeRuntimeArray, {module.uint_type()}), 4);
}

Id Instrumentation::setting(PassBuilder& code, std::size_t offset) const {
    const auto row = static_cast<std::uint32_t>(offset / 16);
    const Id words = code.load(code.access(settings_, {0, row}));
    // Each 16-byte row of ProbeSettings is a vector of three words, followed by a single word.
    if (offset % 16 != 0) return code.component(words, 3);
    return code.emit(OpVectorShuffle, module.vector_type(module.uint_type(), 3),
                     {words, words, 0, 1, 2});
}

Wide Instrumentation::length(PassBuilder& code, Id position) const {
    const Id first = code.calculate(OpIMul, position, code.number(2));
    const auto load_word = [&](std::size_t which) {
        const Id at =
            code.calculate(OpIAdd, first, code.number((sizeof(ProbeSettings) / 4) + which));
        return code.load(
            code.emit(OpAccessChain, module.pointer_type(StorageClass::Uniform, module.uint_type()),
                      {settings_, code.number(0), code.calculate(OpUDiv, at, code.number(4)),
                       code.calculate(OpUMod, at, code.number(4))}));
    };
    return {load_word(0), load_word(1)};
}

Id Instrumentation::invocation(PassBuilder& code) const { return code.load(invocation_); }

Id Instrumentation::threads(PassBuilder& code) const { return grid_.thread_count(code); }

Id Instrumentation::is_outside_report_range(PassBuilder& code) const {
    const Id id = invocation(code);
    const Id before = code.compare(OpULessThan, id, setting(code, offsetof(ProbeSettings, first)));
    const Id after = code.compare(OpUGreaterThan, id, setting(code, offsetof(ProbeSettings, last)));
    return code.emit(OpAny, module.bool_type(), {code.calculate(OpLogicalOr, before, after)});
}

}  // namespace pumice::spirv
