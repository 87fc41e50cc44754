#pragma once

// Helpers for testing with SPIR-V assembly, which can express what pumice's compilers never emit.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spirv-tools/libspirv.hpp>

#include <string>

#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/link/linking.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::spirv::test {

inline Words assemble(const std::string& text, spv_target_env version = SPV_ENV_UNIVERSAL_1_3) {
    spvtools::SpirvTools tools(version);
    tools.SetMessageConsumer([](auto, auto, const auto&, const char* it) { ADD_FAILURE() << it; });
    Words words;
    tools.Assemble(text, &words);
    return words;
}

/// The pieces of assembly for a compute shader called "main". Common types and constants are
/// predefined.
struct Shader {
    std::string capabilities{};
    /// The variables in the entry point's interface.
    std::string listed{};
    std::string modes = "OpExecutionMode %main LocalSize 1 1 1";
    std::string decorations{};
    std::string globals{};
    std::string body{};
    std::string functions{};
    spv_target_env version = SPV_ENV_UNIVERSAL_1_3;

    Words words() const {
        return assemble("OpCapability Shader\n" + capabilities +
                            "\nOpMemoryModel Logical GLSL450\n"
                            "OpEntryPoint GLCompute %main \"main\" " +
                            listed + "\n" + modes + "\n" + decorations + R"(
            %void = OpTypeVoid
            %action = OpTypeFunction %void
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %int = OpTypeInt 32 1
            %uvec3 = OpTypeVector %uint 3
            %0u = OpConstant %uint 0
            %1u = OpConstant %uint 1
            %2u = OpConstant %uint 2
            )" + globals + "\n%main = OpFunction %void None %action\n%start = OpLabel\n" +
                            body + "\nOpReturn\nOpFunctionEnd\n" + functions,
                        version);
    }
};

/// Takes a module through the same steps as a front end does.
inline Program program_of(const Words& words, const Record& constants = {},
                          std::uint32_t version = version_1_6) {
    Module module = load(words, "test.spv");
    specialize_constants(module, constants_of(module), constants, "test.spv");
    auto declarations = declarations_of(module);
    return make_program(std::move(module), "main", Stage::compute, std::move(declarations), version,
                        "test.spv");
}

/// The declarations of a storage buffer %data with two words, at set 1 and binding 3.
inline const std::string data_decorations = R"(
    OpDecorate %Data Block
    OpMemberDecorate %Data 0 Offset 0
    OpMemberDecorate %Data 1 Offset 4
    OpDecorate %data DescriptorSet 1
    OpDecorate %data Binding 3
)";
inline const std::string data_globals = R"(
    %Data = OpTypeStruct %uint %uint
    %to_data = OpTypePointer StorageBuffer %Data
    %to_word = OpTypePointer StorageBuffer %uint
    %data = OpVariable %to_data StorageBuffer
)";

/// Returns a shader that stores 1 in the second word of %data.
inline Shader storing_one() {
    return {.decorations = data_decorations,
            .globals = data_globals,
            .body = "%word = OpAccessChain %to_word %data %1u\nOpStore %word %1u"};
}

}  // namespace pumice::spirv::test
