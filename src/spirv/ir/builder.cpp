#define SPV_ENABLE_UTILITY_CODE  // For spv::HasResultAndType.
#include "spirv/ir/builder.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace pumice::spirv {

using enum spv::Op;

Builder Builder::at_entry(Module& module) {
    const Id function = module.entry_points.front()[1];
    auto it = std::ranges::find(module.code, function, &Instruction::result);
    while (it->op != OpLabel) ++it;
    Position after_variables = ++it;
    for (; it->op != OpFunctionEnd; ++it) {
        if (it->op == OpVariable) after_variables = std::next(it);
    }
    return {module, after_variables};
}

Id Builder::emit(spv::Op op, Id type, Words operands) {
    bool has_result = false;
    bool has_type = false;
    spv::HasResultAndType(op, &has_result, &has_type);
    const Id result = has_result ? module_->new_id() : 0;
    module_->insert(module_->code, before_, {op, type, result, std::move(operands)});
    return result;
}

void Builder::label(Id id) { module_->insert(module_->code, before_, {OpLabel, 0, id}); }

Id Builder::access(Id base, const std::vector<std::uint32_t>& indices) {
    Module& module = *module_;
    const auto storage = static_cast<spv::StorageClass>(module.type_of(base)[0]);
    const Instruction* type = &module.pointee(base);
    Words operands{base};
    for (const std::uint32_t index : indices) {
        type = &module[(*type)[type->op == OpTypeStruct ? index : 0]];
        operands.push_back(module.uint_constant(index));
    }
    return emit(OpAccessChain, module.pointer_type(storage, type->result), std::move(operands));
}

Id Builder::load(Id pointer) { return emit(OpLoad, module_->pointee(pointer).result, {pointer}); }

Id Builder::bitcast(Id type, Id value) {
    return (*module_)[value].type == type ? value : emit(OpBitcast, type, {value});
}

Id Builder::calculate(spv::Op op, Id a, Id b) { return emit(op, (*module_)[a].type, {a, b}); }

Id Builder::compare(spv::Op op, Id a, Id b) {
    const Instruction& type = module_->type_of(a);
    const std::uint32_t count = type.op == OpTypeVector ? type[1] : 1;
    return emit(op, module_->vector_type(module_->bool_type(), count), {a, b});
}

Id Builder::select(Id condition, Id a, Id b) {
    const Instruction& type = module_->type_of(a);
    // Before SPIR-V 1.4, selecting between vectors needs a vector of conditions.
    if (type.op == OpTypeVector && module_->type_of(condition).op != OpTypeVector) {
        condition = emit(OpCompositeConstruct, module_->vector_type(module_->bool_type(), type[1]),
                         Words(type[1], condition));
    }
    return emit(OpSelect, type.result, {condition, a, b});
}

}  // namespace pumice::spirv
