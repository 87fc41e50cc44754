#include <random>

#include "spirv/assembly.hpp"
#include "spirv/ir/entry.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string bytes_of(const Words& words) {
    return {reinterpret_cast<const char*>(words.data()), words.size() * 4};
}

TEST(Module, SerializesAsItWasParsed) {
    const Words words = storing_one().words();
    EXPECT_EQ(Module(words).words(), words);
}

TEST(Module, FindsTypesAndConstantsBeforeAddingThem) {
    Module module(storing_one().words());
    const std::size_t before = module.globals.size();
    EXPECT_EQ(module.literal(module.uint_constant(2)), 2);
    EXPECT_EQ(module.globals.size(), before);
    EXPECT_EQ(module.float_constant(1.5F), module.float_constant(1.5F));
    EXPECT_EQ(module.globals.size(), before + 2);
}

TEST(Loading, TakesEitherByteOrder) {
    const Words words = storing_one().words();
    Words swapped = words;
    for (std::uint32_t& it : swapped) it = __builtin_bswap32(it);
    EXPECT_EQ(words_of(bytes_of(swapped), "x"), words);
}

TEST(Loading, RefusesEveryTruncation) {
    const std::string bytes = bytes_of(storing_one().words());
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        EXPECT_THAT([&] { load(words_of(bytes.substr(0, size), "cut.spv"), "cut.spv"); },
                    ThrowsMessage<CompileError>(HasSubstr("cut.spv: error")))
            << size;
    }
}

TEST(Loading, DamageGivesAnErrorOrAValidProgram) {
    const Words words = storing_one().words();
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        Words damaged = words;
        damaged[random() % damaged.size()] ^= 1U << (random() % (round % 2 == 0 ? 4 : 32));
        try {
            with_grid_offset(program_of(damaged));
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 1500);
}

TEST(Loading, RefusesTypesThatNestTooDeepOrExplode) {
    const auto nested = [](int levels, const std::string& op, bool twice) {
        Shader shader{.globals = "%t0 = OpTypeStruct %uint\n"};
        for (int level = 1; level <= levels; ++level) {
            const std::string inner = " %t" + std::to_string(level - 1);
            shader.globals += "%t" + std::to_string(level) + " = " + op;
            shader.globals += inner + (twice ? inner : " %1u") + "\n";
        }
        return shader.words();
    };
    EXPECT_THROW(load(nested(5000, "OpTypeArray", false), "x"), LimitError);
    EXPECT_THROW(load(nested(60, "OpTypeStruct", true), "x"), LimitError);
}

TEST(Reflection, NamesWhatHasNoName) {
    const Program program = program_of(storing_one().words());
    const Parameter& data = program.parameters.at(0);
    EXPECT_EQ(data.name, "set1_binding3");
    EXPECT_EQ(data.type->members.at(1).name, "member1");
    EXPECT_EQ(data.writes.at(0).begin, 4);
    EXPECT_THAT(program.slots, ElementsAre(0));
    EXPECT_NE(Module(program.code).variable_at(0, 0), 0);
}

TEST(Reflection, ReadsDecorationGroupsAndOldStorageBlocks) {
    const Shader shader{.decorations = R"(
            OpDecorate %group DescriptorSet 2
            OpDecorate %group Binding 5
            %group = OpDecorationGroup
            OpGroupDecorate %group %data
            OpDecorate %Data BufferBlock
            OpMemberDecorate %Data 0 Offset 8)",
                        .globals = R"(
            %Data = OpTypeStruct %uint
            %to_data = OpTypePointer Uniform %Data
            %data = OpVariable %to_data Uniform)",
                        .body = "%all = OpLoad %Data %data",
                        .version = SPV_ENV_UNIVERSAL_1_0};
    const Program program = program_of(shader.words());
    EXPECT_EQ(program.parameters.at(0).name, "set2_binding5");
    EXPECT_EQ(program.parameters.at(0).kind, ParameterKind::storage_buffer);
    EXPECT_NE(Module(program.code).variable_at(0, 0), 0);
}

TEST(WorkgroupSize, IsReadInEverySpelling) {
    const std::string sides = "%x = OpSpecConstant %uint 8\n%y = OpConstant %uint 4\n";
    const Shader by_id{.modes = "OpExecutionModeId %main LocalSizeId %x %y %2u",
                       .decorations = "OpDecorate %x SpecId 7",
                       .globals = sides};
    const Shader by_builtin{
        .decorations = "OpDecorate %x SpecId 7\nOpDecorate %size BuiltIn WorkgroupSize",
        .globals = sides + "%size = OpSpecConstantComposite %uvec3 %x %y %2u"};
    for (const Shader& shader : {by_id, by_builtin}) {
        EXPECT_THAT(program_of(shader.words()).entry.workgroup_size, ElementsAre(8, 4, 2));
        const Program program = program_of(shader.words(), {{"7", 5}});
        EXPECT_THAT(program.entry.workgroup_size, ElementsAre(5, 4, 2));
        const Module module(program.code);
        EXPECT_EQ(module.execution_modes.front().op, spv::Op::OpExecutionMode);
        EXPECT_THAT(entry_points_of(module).at(0).workgroup_size, ElementsAre(5, 4, 2));
        EXPECT_THROW(program_of(shader.words(), {{"7", 0}}), BindingError);
    }
}

TEST(Usage, FollowsPointersThroughSelectionsAndCalls) {
    const Shader shader{.capabilities = "OpCapability VariablePointersStorageBuffer",
                        .decorations = data_decorations,
                        .globals = data_globals + R"(
            %takes_word = OpTypeFunction %void %to_word
            %yes = OpConstantTrue %bool)",
                        .body = R"(
            %first = OpAccessChain %to_word %data %0u
            %second = OpAccessChain %to_word %data %1u
            %either = OpSelect %to_word %yes %first %second
            %value = OpLoad %uint %either
            %nothing = OpFunctionCall %void %set %second)",
                        .functions = R"(
            %set = OpFunction %void None %takes_word
            %target = OpFunctionParameter %to_word
            %set_start = OpLabel
            OpStore %target %1u
            OpReturn
            OpFunctionEnd)"};
    const Parameter data = program_of(shader.words()).parameters.at(0);
    EXPECT_THAT(data.reads, ElementsAre(testing::FieldsAre(0, 8)));
    EXPECT_THAT(data.writes, ElementsAre(testing::FieldsAre(4, 8)));
}

TEST(Usage, APointerThatEscapesCountsAsEverything) {
    const Shader shader{.capabilities = "OpCapability VariablePointersStorageBuffer",
                        .decorations = data_decorations,
                        .globals = data_globals + "%to_pointer = OpTypePointer Function %to_word",
                        .body = R"(
            %kept = OpVariable %to_pointer Function
            %word = OpAccessChain %to_word %data %1u
            OpStore %kept %word)"};
    const Parameter data = program_of(shader.words()).parameters.at(0);
    EXPECT_THAT(data.reads, ElementsAre(testing::FieldsAre(0, 8)));
    EXPECT_THAT(data.writes, ElementsAre(testing::FieldsAre(0, 8)));
}

TEST(Program, DropsOtherEntryPointsWithTheirCapabilities) {
    const Shader shader{.capabilities = "OpCapability Float64",
                        .modes = R"(
            OpEntryPoint GLCompute %other "other"
            OpExecutionMode %main LocalSize 1 1 1
            OpExecutionMode %other LocalSize 2 1 1)",
                        .globals = "%double = OpTypeFloat 64\n%half = OpConstant %double 0.5",
                        .functions = R"(
            %other = OpFunction %void None %action
            %other_start = OpLabel
            %sum = OpFAdd %double %half %half
            OpReturn
            OpFunctionEnd)"};
    const Program program = program_of(shader.words());
    EXPECT_THAT(program.requirements.capabilities, ElementsAre(word(spv::Capability::Shader)));
    EXPECT_EQ(Module(program.code).entry_points.size(), 1);
}

TEST(Program, IsNoNewerThanTheDeviceTakes) {
    const Shader shader{
        .capabilities = "OpCapability DotProduct\nOpCapability DotProductInput4x8BitPacked",
        .body = "%dot = OpUDot %uint %1u %2u PackedVectorFormat4x8Bit",
        .version = SPV_ENV_UNIVERSAL_1_6};
    const Program program = program_of(shader.words(), {}, version_1_5);
    EXPECT_EQ(program.code.at(1), version_1_5);
    EXPECT_THAT(program.requirements.extensions, ElementsAre("SPV_KHR_integer_dot_product"));
}

TEST(Program, SaysWhenItCannotBeMadeOlder) {
    const Shader shader{
        .listed = "%image",
        .decorations = "OpDecorate %image DescriptorSet 0\nOpDecorate %image Binding 0",
        .globals = R"(
            %Image = OpTypeImage %uint 2D 0 0 0 2 R32ui
            %to_image = OpTypePointer UniformConstant %Image
            %image = OpVariable %to_image UniformConstant
            %corner = OpConstantNull %uvec3)",
        .body = "%it = OpLoad %Image %image\nOpImageWrite %it %corner %1u Nontemporal",
        .version = SPV_ENV_UNIVERSAL_1_6};
    EXPECT_THAT([&] { program_of(shader.words(), {}, version_1_5); },
                ThrowsMessage<FeatureError>(HasSubstr("Vulkan 1.3")));
}

TEST(Rewriting, PassesStackInEveryVersion) {
    for (const auto version : {SPV_ENV_UNIVERSAL_1_0, SPV_ENV_UNIVERSAL_1_6}) {
        const Shader shader{.listed = "%id",
                            .decorations = "OpDecorate %id BuiltIn GlobalInvocationId",
                            .globals = R"(
            %ivec3 = OpTypeVector %int 3
            %to_ids = OpTypePointer Input %ivec3
            %to_id = OpTypePointer Input %int
            %id = OpVariable %to_ids Input)",
                            .body = "%at = OpAccessChain %to_id %id %1u\n%y = OpLoad %int %at",
                            .version = version};
        Program program = with_grid_offset(with_grid_offset(program_of(shader.words())));
        Module module(program.code);
        add_hidden_buffer(program, module, "log", ParameterKind::storage_buffer,
                          struct_type({{"count", 0, scalar_type(Scalar::u32)}}));
        finish_pass(program, module);
        EXPECT_THAT(program.slots, ElementsAre(0, 1, 2));
        EXPECT_EQ(program.parameters.at(0).type->size, sizeof(GridPart));
        EXPECT_EQ(builtin_ids(module, spv::BuiltIn::GlobalInvocationId).size(), 1);
    }
}

}  // namespace
}  // namespace pumice::spirv::test
