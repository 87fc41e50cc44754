// The thread limit on SPIR-V that pumice's compilers never emit. The pass does not validate its
// result, so these tests do.

#include "spirv/passes/threads/thread_limit.hpp"

#include <cstdint>
#include <optional>
#include <string>

#include "spirv/assembly.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/threads/workgroup_use.hpp"

namespace pumice::spirv::test {
namespace {

/// Returns a shader whose push constants %pushed are two words, and which runs `body`.
Shader with_push_constants(const std::string& body) {
    return {.decorations = R"(
                OpDecorate %Pushed Block
                OpMemberDecorate %Pushed 0 Offset 0
                OpMemberDecorate %Pushed 1 Offset 36)",
            .globals = R"(
                %Pushed = OpTypeStruct %uint %uint
                %to_pushed = OpTypePointer PushConstant %Pushed
                %to_word = OpTypePointer PushConstant %uint
                %pushed = OpVariable %to_pushed PushConstant)",
            .body = body};
}

/// Adds the limit, validates the result, and returns the limit's offset in the push constants.
std::optional<std::uint32_t> push_offset_in(const Program& program, std::uint64_t available) {
    const ThreadLimitedProgram limited = with_thread_limit(program, 0, available);
    validate(limited.program.code, "limited.spv");
    EXPECT_EQ(limited.program.parameters.size() - program.parameters.size(),
              limited.push_offset ? 0U : 1U);
    return limited.push_offset;
}

TEST(ThreadLimit, FollowsThePushConstantsIfItFits) {
    Shader shader = with_push_constants(R"(
        %word = OpAccessChain %to_word %pushed %1u
        %value = OpLoad %uint %word)");
    for (const spv_target_env version : {SPV_ENV_UNIVERSAL_1_0, SPV_ENV_UNIVERSAL_1_5}) {
        shader.version = version;
        shader.listed = version == SPV_ENV_UNIVERSAL_1_0 ? "" : "%pushed";
        const Program program = program_of(shader.words());
        EXPECT_EQ(push_offset_in(program, 76), 64U);
        EXPECT_EQ(push_offset_in(program, 72), std::nullopt);
        EXPECT_EQ(push_offset_in(with_grid_offset(program), 72), std::nullopt);
    }
    EXPECT_EQ(push_offset_in(program_of(storing_one().words()), 128), 0U);
}

TEST(ThreadLimit, LeavesPushConstantsThatAreLoadedWhole) {
    const Shader shader = with_push_constants("%all = OpLoad %Pushed %pushed");
    EXPECT_EQ(push_offset_in(program_of(shader.words()), 128), std::nullopt);
}

TEST(ThreadLimit, AMemoryBarrierDoesNotNeedWholeWorkgroups) {
    const auto needs_whole = [](const std::string& body) {
        const Shader shader{.globals = "%semantics = OpConstant %uint 0x48", .body = body};
        return needs_whole_workgroups(Module(program_of(shader.words()).code));
    };
    EXPECT_FALSE(needs_whole("OpMemoryBarrier %1u %semantics"));
    EXPECT_TRUE(needs_whole("OpControlBarrier %2u %1u %semantics"));
}

}  // namespace
}  // namespace pumice::spirv::test
