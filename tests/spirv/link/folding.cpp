#include <spirv-tools/optimizer.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spirv/assembly.hpp"
#include "support/text.hpp"

namespace pumice::spirv::test {
namespace {

TEST(Folding, FollowsTheSignedAndUnsignedRules) {
    const auto folded = [](const std::string& op, int a, int b) {
        const Shader shader{.globals = "%a = OpSpecConstant %int " + std::to_string(a) +
                                       "\n%b = OpSpecConstant %int " + std::to_string(b) +
                                       "\n%c = OpSpecConstantOp %int " + op + " %a %b"};
        Module module(shader.words());
        specialize_constants(module);
        return static_cast<std::int32_t>(module.literal(module.globals.back().result).value_or(99));
    };
    EXPECT_EQ(folded("SDiv", -7, 2), -3);
    EXPECT_EQ(folded("SRem", -7, 2), -1);
    EXPECT_EQ(folded("SMod", -7, 2), 1);
    EXPECT_EQ(folded("SMod", 7, -2), -1);
    EXPECT_EQ(folded("UDiv", -2, 2), 0x7fffffff);
    EXPECT_EQ(folded("ShiftRightArithmetic", -8, 1), -4);
    EXPECT_EQ(folded("ShiftRightLogical", -8, 28), 15);
    EXPECT_EQ(folded("IMul", 0x10000, 0x10001), 0x10000);
    EXPECT_EQ(folded("SDiv", 1, 0), 0);
}

/// An expression, and the value that SPIR-V defines for it or for its first component.
struct Case {
    std::string type, expression;
    std::uint64_t expected;
};

/// Returns a module whose last global is a variable that is initialized with the expression. Its
/// operands are %yes, and %a = -7 and %b = 2 of type %T, which are the components of %ab and %ba.
Words module_with(int width, const Case& it) {
    const std::string scalar = "%T = OpTypeInt " + std::to_string(width) + " 1";
    std::string globals = (width == 32 ? "" : scalar) + R"(
        %Vector = OpTypeVector %T 2
        %yes = OpSpecConstantTrue %bool
        %a = OpSpecConstant %T -7
        %b = OpSpecConstant %T 2
        %ab = OpSpecConstantComposite %Vector %a %b
        %ba = OpSpecConstantComposite %Vector %b %a
        %result = OpSpecConstantOp )" +
                          it.type + " " + it.expression + "\n%pointer = OpTypePointer Private " +
                          it.type + "\n%variable = OpVariable %pointer Private %result";
    if (width == 32) text::replace_all(globals, "%T", "%int");  // A type is declared only once.
    const Shader shader{.capabilities = "OpCapability Int8\nOpCapability Int16\nOpCapability Int64",
                        .globals = globals,
                        .version = SPV_ENV_UNIVERSAL_1_4};
    const Words words = shader.words();
    validate(words, "test.spv");
    return words;
}

/// Returns the low byte of the variable's initial value, or nothing if that was not folded.
std::optional<std::uint64_t> folded_value(const Module& module) {
    const auto variable = std::ranges::find(module.globals, spv::Op::OpVariable, &Instruction::op);
    const Instruction& value = module[(*variable)[1]];
    const auto bits =
        module.literal(value.op == spv::Op::OpConstantComposite ? value[0] : value.result);
    return bits ? std::optional(*bits & 0xFFU) : std::nullopt;
}

/// Checks that pumice folds the case, and returns what SPIRV-Tools' optimizer makes of it.
std::optional<std::uint64_t> fold_both_ways(int width, const Case& it) {
    const Words words = module_with(width, it);
    Module module(words);
    specialize_constants(module);
    EXPECT_EQ(folded_value(module), it.expected) << width << "-bit " << it.expression;

    spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_4);
    optimizer.RegisterPass(spvtools::CreateFreezeSpecConstantValuePass())
        .RegisterPass(spvtools::CreateFoldSpecConstantOpAndCompositePass());
    Words optimized;
    EXPECT_TRUE(optimizer.Run(words.data(), words.size(), &optimized));
    return folded_value(Module(optimized));
}

TEST(Folding, AgreesWithTheOptimizerOnArithmetic) {
    const std::vector<Case> cases{{"%T", "IAdd %a %b", 256 - 5},
                                  {"%T", "IMul %a %b", 256 - 14},
                                  {"%T", "SDiv %a %b", 256 - 3},
                                  {"%T", "SMod %a %b", 1},
                                  {"%Vector", "ISub %ba %ab", 9},
                                  {"%Vector", "VectorShuffle %ab %ba 2 0", 2},
                                  {"%Vector", "CompositeInsert %b %ab 0", 2},
                                  {"%T", "CompositeExtract %ab 1", 2}};
    for (const int width : {8, 16, 32, 64}) {
        for (const Case& it : cases) {
            EXPECT_EQ(fold_both_ways(width, it), it.expected) << width << "-bit " << it.expression;
        }
    }
}

// The next two tests hold the reasons for src/spirv/link/folding.cpp. Once a new SPIRV-Tools
// handles all their cases, its optimizer can replace that file.

TEST(Folding, CoversWhatTheOptimizerLeavesUnfolded) {
    const std::vector<Case> cases{{"%T", "ShiftLeftLogical %a %b", 256 - 28},
                                  {"%T", "ShiftRightArithmetic %a %b", 256 - 2},
                                  {"%T", "BitwiseOr %a %b", 256 - 5},
                                  {"%T", "Select %yes %a %b", 256 - 7},
                                  {"%bool", "SLessThan %a %b", 1}};
    for (const Case& it : cases) {
        EXPECT_EQ(fold_both_ways(32, it), it.expected) << it.expression;
        for (const int width : {8, 16, 64}) {
            EXPECT_EQ(fold_both_ways(width, it), std::nullopt) << width << "-bit " << it.expression;
        }
    }
}

TEST(Folding, IsRightWhereTheOptimizerGivesZero) {
    EXPECT_EQ(fold_both_ways(32, {"%Vector", "Select %yes %ab %ba", 256 - 7}), 0U);
    // Only the second component of this result is undefined.
    EXPECT_EQ(fold_both_ways(32, {"%Vector", "VectorShuffle %ab %ba 1 4294967295", 2}), 0U);
}

}  // namespace
}  // namespace pumice::spirv::test
