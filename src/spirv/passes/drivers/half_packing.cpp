#include "spirv/passes/drivers/half_packing.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <cstdint>

#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {

Program with_half_overflow_workaround(Program program) {
    using enum spv::Op;
    // These are the bits of the float32 infinity, and of 65520, from which float16 rounds to its
    // own.
    constexpr std::uint32_t infinity = 0x7f800000, first_overflow = 0x477ff000;
    constexpr std::uint32_t half_infinity = 0x7c00, half_nan = 0x7e00, half_sign = 0x8000;

    Module module(program.code);
    bool changed = false;
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        if (it->op != OpExtInst || (*it)[1] != GLSLstd450PackHalf2x16 ||
            module[(*it)[0]].string(0) != "GLSL.std.450") {
            continue;
        }
        PassBuilder code(module, it);
        const auto both = [&](std::uint32_t value) { return module.splat(code.number(value), 2); };
        const Id bits = code.bitcast(module.vector_type(module.uint_type(), 2), (*it)[2]);
        const Id magnitude = code.calculate(OpBitwiseAnd, bits, both(0x7fffffff));
        const Id overflows = code.compare(OpUGreaterThanEqual, magnitude, both(first_overflow));
        const Id sign = code.calculate(
            OpBitwiseAnd, code.calculate(OpShiftRightLogical, bits, both(16)), both(half_sign));
        const Id special = code.select(code.compare(OpUGreaterThan, magnitude, both(infinity)),
                                       both(half_nan), both(half_infinity));
        const Id halves =
            code.select(overflows, code.calculate(OpBitwiseOr, sign, special), both(0));

        // The driver packs a zero in the place of each half that is encoded here.
        const Id rest = code.bitcast(module[(*it)[2]].type, code.select(overflows, both(0), bits));
        const Id packed = code.emit(OpExtInst, it->type, {(*it)[0], (*it)[1], rest});
        const Id high =
            code.calculate(OpShiftLeftLogical, code.component(halves, 1), code.number(16));
        const Id encoded = code.calculate(OpBitwiseOr, code.component(halves, 0), high);
        Module::replace(*it, code.calculate(OpBitwiseOr, packed, encoded));
        changed = true;
    }
    if (changed) finish_pass(program, module);
    return program;
}

}  // namespace pumice::spirv
