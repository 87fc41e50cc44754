// Instrumentation of SPIR-V that pumice's compilers never emit. The pass validates each result.

#include "spirv/passes/probes/probes.hpp"

#include "spirv/assembly.hpp"

namespace pumice::spirv::test {
namespace {

using Access = BoundsSite::Access;

/// Returns a shader with a runtime array %data.words in this storage class, and two pointers into
/// it.
Shader with_words(const std::string& storage, const std::string& block) {
    return {.decorations = R"(
                OpName %data "data"
                OpName %Data "Data"
                OpMemberName %Data 0 "words"
                OpDecorate %Words ArrayStride 4
                OpMemberDecorate %Data 0 Offset 0
                OpDecorate %data DescriptorSet 0
                OpDecorate %data Binding 0
                OpDecorate %Data )" +
                           block,
            .globals =
                "%Words = OpTypeRuntimeArray %uint\n%Data = OpTypeStruct %Words\n"
                "%to_data = OpTypePointer " +
                storage + " %Data\n%to_word = OpTypePointer " + storage +
                " %uint\n%data = OpVariable %to_data " + storage,
            .body = R"(
                %first = OpAccessChain %to_word %data %0u %1u
                %second = OpAccessChain %to_word %data %0u %2u
            )"};
}

std::vector<std::pair<std::string, Access>> sites_of(const Shader& shader) {
    std::vector<std::pair<std::string, Access>> sites;
    if (const auto probed = with_probes(program_of(shader.words()), true, "test.spv")) {
        for (const BoundsSite& site : probed->probes.sites) {
            sites.emplace_back(site.name(BoundsFault().outer), site.access);
        }
    }
    return sites;
}

TEST(Probes, AProgramWithNothingToReportIsLeftAlone) {
    EXPECT_FALSE(with_probes(program_of(storing_one().words()), true, "test.spv"));
    EXPECT_THAT(sites_of(with_words("StorageBuffer", "Block")), testing::IsEmpty());
}

TEST(Probes, ACopyInTheFirstVersionIsAWriteAndARead) {
    Shader shader = with_words("Uniform", "BufferBlock");
    shader.version = SPV_ENV_UNIVERSAL_1_0;
    shader.body += "OpCopyMemory %first %second";
    EXPECT_THAT(sites_of(shader), testing::ElementsAre(std::pair("data.words", Access::write),
                                                       std::pair("data.words", Access::read)));
    EXPECT_FALSE(with_probes(program_of(shader.words()), false, "test.spv"));
}

TEST(Probes, APointerIsFollowedIntoAFunction) {
    Shader shader = with_words("StorageBuffer", "Block");
    shader.capabilities = "OpCapability VariablePointersStorageBuffer";
    shader.globals += "\n%setter = OpTypeFunction %void %to_word";
    shader.body += "%call = OpFunctionCall %void %set %second";
    shader.functions = R"(
        %set = OpFunction %void DontInline %setter
        %place = OpFunctionParameter %to_word
        %block = OpLabel
        OpStore %place %1u
        OpReturn
        OpFunctionEnd)";
    EXPECT_THAT(sites_of(shader), testing::ElementsAre(std::pair("data.words", Access::write)));
}

}  // namespace
}  // namespace pumice::spirv::test
