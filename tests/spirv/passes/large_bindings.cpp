// What the pass learns of a shader's indices, which needs no large buffer to test, and modules that
// pumice's compilers never emit.

#include "spirv/passes/large_bindings/large_bindings.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>

#include "spirv/assembly.hpp"
#include "spirv/passes/inlining.hpp"
#include "spirv/passes/naga/index_guards.hpp"

namespace pumice::spirv::test {
namespace {

/// Returns a shader with a buffer %data of a word and then an array of words, which runs `body`.
/// It has the indices %unsigned, %signed and %long, whose values are not known.
Shader with_array(const std::string& body) {
    return {.capabilities = "OpCapability Int64\nOpCapability VariablePointers",
            .decorations = data_decorations + "OpDecorate %words ArrayStride 4",
            .globals = R"(
                %ulong = OpTypeInt 64 0
                %words = OpTypeRuntimeArray %uint
                %Data = OpTypeStruct %uint %words
                %to_data = OpTypePointer StorageBuffer %Data
                %to_word = OpTypePointer StorageBuffer %uint
                %data = OpVariable %to_data StorageBuffer)",
            .body = R"(
                %header = OpAccessChain %to_word %data %0u
                %unsigned = OpLoad %uint %header
                %signed = OpBitcast %int %unsigned
                %long = OpUConvert %ulong %unsigned
            )" + body};
}

std::string store_at(const std::string& index) {
    return index + "_word = OpAccessChain %to_word %data %1u " + index + "\nOpStore " + index +
           "_word %1u\n";
}

/// Rewrites the shader's only buffer, validates the result, and returns the buffer's description.
AddressedBuffer rewritten(const Words& words) {
    AddressTable table{.binding = 1, .alignment = 16};
    const Words code = with_large_bindings(program_of(words).code, {0}, table, "test.spv");
    validate(code, "large.spv");
    EXPECT_EQ(Module(code).variable_at(0, 0), 0U);
    return table.buffers.at(0);
}

LengthLimits limits_of(const std::string& body) {
    return rewritten(with_array(body).words()).limits;
}

TEST(LargeBindings, TheWidestIndexLimitsTheLength) {
    EXPECT_EQ(limits_of(store_at("%2u")).indexed, 0U);
    EXPECT_EQ(limits_of(store_at("%signed")).indexed, 1ULL << 31U);
    EXPECT_EQ(limits_of(store_at("%unsigned") + store_at("%signed")).indexed, 1ULL << 32U);
    EXPECT_EQ(limits_of(store_at("%long")).indexed, UINT64_MAX);
}

TEST(LargeBindings, AQueryLimitsTheLength) {
    const std::string query = "%length = OpArrayLength %uint %data 1\n";
    EXPECT_EQ(limits_of("").queried, UINT64_MAX);
    EXPECT_EQ(limits_of(query).queried, std::uint64_t{UINT32_MAX});
    EXPECT_EQ(limits_of(query + "%count = OpBitcast %int %length").queried,
              std::uint64_t{INT32_MAX});
}

TEST(LargeBindings, WgslGuardsGiveWayEvenOnceInlined) {
    for (const bool robust : {false, true}) {
        const Words guarded = with_index_guards(with_array(store_at("%signed")).words(), robust);
        for (const Words& words : {guarded, with_calls_inlined(guarded).value()}) {
            const LengthLimits limits = rewritten(words).limits;
            EXPECT_EQ(limits.indexed, 1ULL << 31U);
            EXPECT_EQ(limits.queried, UINT64_MAX);

            Module module(words);
            remove_end_guards(module, {module.variable_at(1, 3)});
            const auto is_decided = [&](const Instruction& it) {
                return it.op == spv::Op::OpCopyObject &&
                       module.literal(it[0]) == (robust ? 1U : 0U);
            };
            EXPECT_EQ(std::ranges::count_if(module.code, is_decided), 1);
        }
    }
}

TEST(LargeBindings, TakesTheBufferBlocksOfVersion1) {
    const Shader shader{.decorations = R"(
                            OpDecorate %Data BufferBlock
                            OpMemberDecorate %Data 0 Offset 0
                            OpDecorate %data DescriptorSet 0
                            OpDecorate %data Binding 0)",
                        .globals = R"(
                            %Data = OpTypeStruct %uint
                            %to_data = OpTypePointer Uniform %Data
                            %data = OpVariable %to_data Uniform)",
                        .body = "%whole = OpLoad %Data %data\nOpStore %data %whole",
                        .version = SPV_ENV_UNIVERSAL_1_0};
    EXPECT_EQ(rewritten(shader.words()).array.stride, 0U);
}

TEST(LargeBindings, FollowsAPointerThroughALoop) {
    const AddressedBuffer buffer = rewritten(with_array(R"(
        %first = OpAccessChain %to_word %data %1u %0u
        OpBranch %loop
        %loop = OpLabel
        %at = OpPhi %to_word %first %start %next %loop
        %index = OpLoad %uint %at
        %next = OpAccessChain %to_word %data %1u %index
        %goes_on = OpINotEqual %bool %index %0u
        OpLoopMerge %end %loop None
        OpBranchConditional %goes_on %loop %end
        %end = OpLabel)")
                                                 .words());
    EXPECT_EQ(buffer.array.offset, 4U);
    EXPECT_EQ(buffer.limits.indexed, 1ULL << 32U);
}

TEST(LargeBindings, FindsTheBindingsThatAreChosenWhole) {
    const auto chosen_by = [](const std::string& selection) {
        const std::string body = "%is_zero = OpIEqual %bool %unsigned %0u\n" + selection;
        return bindings_chosen_at_run_time(with_array(body).words());
    };
    EXPECT_EQ(chosen_by("%block = OpSelect %to_data %is_zero %data %data"),
              std::set<std::uint32_t>{3});
    EXPECT_TRUE(chosen_by("%word = OpSelect %to_word %is_zero %header %header").empty());
}

TEST(LargeBindings, RefusesWhatItCannotBound) {
    Shader shader = with_array("%same = OpPtrEqual %bool %header %header");
    shader.version = SPV_ENV_UNIVERSAL_1_4;
    shader.listed = "%data";
    EXPECT_THROW(rewritten(shader.words()), LimitError);
}

}  // namespace
}  // namespace pumice::spirv::test
