// Modules that are valid or nearly so, but that no compiler would write.

#include "spirv/assembly.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "spirv/reflect/types.hpp"
#include "spirv/reflect/varyings.hpp"
#include "times.hpp"

namespace pumice::spirv::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Groups, AreCheckedAsWhatTheyStandFor) {
    Shader shader = storing_one();
    shader.decorations += R"(
        OpDecorate %group Binding 4
        %group = OpDecorationGroup
        OpGroupDecorate %group %data)";
    EXPECT_THAT([&] { load(shader.words(), "x"); },
                ThrowsMessage<CompileError>(HasSubstr("Binding multiple times")));
}

TEST(Groups, CannotMultiplyWithoutEnd) {
    const Shader shader{.decorations = times(20'000, "OpDecorate %group RelaxedPrecision\n") +
                                       "%group = OpDecorationGroup\nOpGroupDecorate %group" +
                                       times(60'000, " %1u")};
    EXPECT_THAT([&] { load(shader.words(), "x"); }, ThrowsMessage<LimitError>(HasSubstr("262144")));
}

TEST(EntryPoints, HaveNamesThatTellThemApart) {
    const auto with_two = [](const std::string& first, const std::string& second) {
        const std::string entry = "\nOpEntryPoint GLCompute %main \"";
        return load(Shader{.listed = entry + first + '"' + entry + second + '"'}.words(), "x");
    };
    EXPECT_EQ(entry_points_of(with_two("é", "è")).at(2).name, "è");
    EXPECT_THAT([&] { with_two("a\xf0", "a\xf1"); },
                ThrowsMessage<CompileError>(HasSubstr("'a?' is not UTF-8")));
    EXPECT_THAT([&] { with_two("a", "a"); }, ThrowsMessage<CompileError>(HasSubstr("same name")));
}

TEST(Reflection, MakesUpNoNameThatIsTaken) {
    Shader shader = storing_one();
    shader.decorations = "OpMemberName %Data 0 \"member1\"" + shader.decorations;
    const Program program = program_of(shader.words());
    const Layout block(program.parameters.at(0).type, "");
    EXPECT_EQ(block["member1"].offset(), 0);
    EXPECT_EQ(block["member1_"].offset(), 4);
}

TEST(Reflection, TellsAnArrayOfPointersFromAPointerToArrays) {
    const Module module(Shader{.globals = R"(
        %Row = OpTypeArray %uint %1u
        %address = OpTypePointer PhysicalStorageBuffer %Row
        %Addresses = OpTypeArray %address %2u)"}
                            .words());
    EXPECT_EQ(TypeReader(module).read(module.globals.back().result)->name, "uint[1]*[2]");
}

TEST(Program, RefusesAWorkgroupWhoseThreadsOverflow) {
    const Shader shader{
        .modes = "", .decorations = "OpDecorate %size BuiltIn WorkgroupSize", .globals = R"(
            %side = OpSpecConstant %uint 65536
            %size = OpSpecConstantComposite %uvec3 %side %side %1u)"};
    EXPECT_THAT([&] { program_of(shader.words()); },
                ThrowsMessage<LimitError>(HasSubstr("65536x65536x1, which is more threads")));
}

TEST(Varyings, CannotBeCountless) {
    const auto load_with = [](const std::string& storage, const std::string& length) {
        const std::string types = "%length = OpConstant %uint " + length + R"(
            %Pair = OpTypeStruct %uint %uvec3
            %Pairs = OpTypeArray %Pair %length
            %Outer = OpTypeStruct %Pairs
            %to_outer = OpTypePointer )";
        load(Shader{.globals = types + storage + " %Outer"}.words(), "x");
    };
    load_with("Private", "4000000000");
    for (const char* storage : {"Input", "Output"}) {
        load_with(storage, "32768");
        for (const char* length : {"32769", "4000000000"}) {
            EXPECT_THAT([&] { load_with(storage, length); },
                        ThrowsMessage<LimitError>(HasSubstr("more than 65536 values")));
        }
    }
}

TEST(Varyings, PassOverArraysOfNothing) {
    const Program program{.code = Shader{.decorations = "OpDecorate %out Location 0",
                                         .globals = R"(
            %many = OpConstant %uint 4000000000
            %Empty = OpTypeStruct
            %Row = OpTypeArray %Empty %many
            %Table = OpTypeArray %Row %many
            %Out = OpTypeStruct %Table %uvec3
            %to_out = OpTypePointer Output %Out
            %out = OpVariable %to_out Output)",
                                         .body = "%same = OpCopyObject %to_out %out"}
                                      .words()};
    EXPECT_EQ(varyings_of(program).outputs.at(0).components, 3);
}

TEST(Grid, RefusesAnIdThatItCannotMove) {
    const Shader shader{.listed = "%ids",
                        .decorations = R"(
            OpDecorate %Ids Block
            OpMemberDecorate %Ids 0 BuiltIn GlobalInvocationId)",
                        .globals = R"(
            %Ids = OpTypeStruct %uvec3
            %to_ids = OpTypePointer Input %Ids
            %ids = OpVariable %to_ids Input)",
                        .body = "%all = OpLoad %Ids %ids"};
    const Program program = program_of(shader.words());
    EXPECT_THAT([&] { with_grid_offset(program); },
                ThrowsMessage<LimitError>(HasSubstr("member of a block")));
}

TEST(Grid, MovesAnIdThatHasOtherDecorations) {
    const Shader shader{.listed = "%id",
                        .decorations = R"(
            OpDecorate %id BuiltIn GlobalInvocationId
            OpDecorate %id Flat)",
                        .globals = R"(
            %to_id = OpTypePointer Input %uvec3
            %id = OpVariable %to_id Input)",
                        .body = "%own = OpLoad %uvec3 %id"};
    EXPECT_EQ(with_grid_offset(program_of(shader.words())).parameters.back().name, grid_parameter);
}

TEST(Probes, DropTheNameOfWhatTheyRemove) {
    const Program program = program_of(assemble(R"(
        OpCapability Shader
        OpExtension "SPV_KHR_non_semantic_info"
        %prints = OpExtInstImport "NonSemantic.DebugPrintf"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %format = OpString "here"
        OpName %prints "prints"
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %main = OpFunction %void None %action
        %start = OpLabel
        %call = OpExtInst %void %prints 1 %format
        OpReturn
        OpFunctionEnd)"));
    EXPECT_EQ(with_probes(program, false, "x")->probes.formats.size(), 1);
}

TEST(Probes, DoNotSpellOutCountlessNullPointers) {
    const auto program = [](const std::string& length) {
        return program_of(assemble(R"(
            OpCapability Shader
            OpCapability PhysicalStorageBufferAddresses
            OpMemoryModel PhysicalStorageBuffer64 GLSL450
            OpEntryPoint GLCompute %main "main" %data
            OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %Row ArrayStride 8
            OpDecorate %Rows ArrayStride 2000000000
            OpDecorate %Data Block
            OpMemberDecorate %Data 0 Offset 0
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 0
            %void = OpTypeVoid
            %action = OpTypeFunction %void
            %uint = OpTypeInt 32 0
            %zero = OpConstant %uint 0
            %length = OpConstant %uint )" +
                                       length + R"(
            %address = OpTypePointer PhysicalStorageBuffer %uint
            %Row = OpTypeArray %address %length
            %Rows = OpTypeRuntimeArray %Row
            %Data = OpTypeStruct %Rows
            %to_data = OpTypePointer StorageBuffer %Data
            %to_row = OpTypePointer StorageBuffer %Row
            %data = OpVariable %to_data StorageBuffer
            %main = OpFunction %void None %action
            %start = OpLabel
            %first = OpAccessChain %to_row %data %zero %zero
            %row = OpLoad %Row %first
            OpReturn
            OpFunctionEnd)",
                                   SPV_ENV_UNIVERSAL_1_5));
    };
    EXPECT_EQ(with_probes(program("65532"), true, "x")->probes.sites.size(), 1);
    EXPECT_THAT([&] { with_probes(program("200000000"), true, "x"); },
                ThrowsMessage<LimitError>(HasSubstr("the limit is 65532")));
}

}  // namespace
}  // namespace pumice::spirv::test
