#include "spirv/passes/wide_builder.hpp"

#include <algorithm>

namespace pumice::spirv {

using enum spv::Op;

Wide WideBuilder::widen(Id integer) {
    const Words words = to_words(integer);
    if (words.size() == 2) return {words[0], words[1]};
    const bool is_signed = module().type_of(integer)[1] != 0;
    return {words[0],
            is_signed ? calculate(OpShiftRightArithmetic, words[0], number(31)) : number(0)};
}

Wide WideBuilder::wide_at(Id words, std::uint32_t first) {
    return {component(words, first), component(words, first + 1)};
}

Wide WideBuilder::extended(spv::Op op, Id a, Id b) {
    const Id word = module().uint_type();
    // Module::type makes a new struct for each call. One without offsets can be shared.
    const Section& globals = module().globals;
    const auto known = std::ranges::find_if(globals, [&](const Instruction& it) {
        return it.op == OpTypeStruct && it.operands.size() == 2 && it[0] == word && it[1] == word &&
               !module().decoration(it.result, 0, spv::Decoration::Offset) &&
               !module().decoration(it.result, spv::Decoration::Block);
    });
    const Id type =
        known != globals.end() ? known->result : module().type(OpTypeStruct, {word, word});
    const Id results = emit(op, type, {a, b});
    return {emit(OpCompositeExtract, word, {results, 0}),
            emit(OpCompositeExtract, word, {results, 1})};
}

Wide WideBuilder::add(const Wide& a, const Wide& b) {
    const Wide zero = wide(0);
    if (a == zero || b == zero) return a == zero ? b : a;
    const auto [low, carry] = extended(OpIAddCarry, a.low, b.low);
    return {low, calculate(OpIAdd, calculate(OpIAdd, a.high, b.high), carry)};
}

Wide WideBuilder::subtract(const Wide& a, const Wide& b) {
    const auto [low, borrow] = extended(OpISubBorrow, a.low, b.low);
    return {low, calculate(OpISub, calculate(OpISub, a.high, b.high), borrow)};
}

Wide WideBuilder::multiply(const Wide& a, std::uint32_t factor) {
    Wide product = extended(OpUMulExtended, a.low, number(factor));
    if (a.high != number(0))
        product.high = calculate(OpIAdd, product.high, calculate(OpIMul, a.high, number(factor)));
    return product;
}

Id WideBuilder::is_less(const Wide& a, const Wide& b) {
    const Id ties = compare(OpIEqual, a.high, b.high);
    const Id by_low = compare(OpULessThan, a.low, b.low);
    return select(ties, by_low, compare(OpULessThan, a.high, b.high));
}

}  // namespace pumice::spirv
