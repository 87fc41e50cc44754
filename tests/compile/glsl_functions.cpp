// Checks how the GLSL front end describes plain functions, and compiles a wrapper for one.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>

#include "compile/unit.hpp"

namespace pumice::compile {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::shared_ptr<const Unit> library(const std::string& text) {
    return from_source(text, {.language = Language::glsl});
}

TEST(GlslFunctions, ListsOverloadsWithDirectionsAndTypes) {
    const auto unit = library(R"(
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #define REAL float16_t
        layout(constant_id = 0) const int n = 2;
        struct Ray { dvec3 from; bool sampler[2]; };
        float undefined();
        float other() { return undefined(); }
        void f(int8_t);
        mat2x3[2] f(const Ray ray, out REAL[2] a[n], in out uint64_t) { return mat2x3[2](mat2x3(1), mat2x3(1)); }
        void f(int8_t x) {}
        void f(void) {}
        float f(sampler2D map) { return 0.0; })");
    const Overloads found = unit->functions({.name = "f", .constants = {{"n", 5}}});
    ASSERT_EQ(found.declarations.size(), 4);
    const FunctionDeclaration& first = found.declarations[0];
    ASSERT_EQ(first.parameters.size(), 3);
    EXPECT_EQ(first.parameters[0].direction, Direction::in);
    EXPECT_EQ(first.parameters[0].type->members.at(1).name, "sampler");
    EXPECT_EQ(first.parameters[0].type->members.at(1).type->element->scalar, Scalar::boolean);
    EXPECT_EQ(first.parameters[1].name, "a");
    EXPECT_EQ(first.parameters[1].direction, Direction::out);
    EXPECT_EQ(first.parameters[1].spelling, "float16_t[n][2]");
    EXPECT_EQ(first.parameters[1].type->name, "float16_t[5][2]");
    EXPECT_EQ(first.parameters[2].direction, Direction::inout);
    EXPECT_EQ(first.parameters[2].type->scalar, Scalar::u64);
    const FunctionParameter result = first.result.value_or(FunctionParameter{});
    ASSERT_EQ(result.spelling, "mat2x3[2]");
    EXPECT_EQ(result.type->element->count, 3);
    EXPECT_EQ(found.declarations[1].text, "void f(int8_t x)");
    EXPECT_FALSE(found.declarations[1].result);
    EXPECT_TRUE(found.declarations[2].parameters.empty());
    EXPECT_THAT(found.declarations[3].unsupported, HasSubstr("'map' has the type sampler2D"));
    EXPECT_THAT(unit->functions({.name = "g"}).other_names, ElementsAre("f", "other"));
}

TEST(GlslFunctions, AWrapperReplacesTheEntryPointOfAnyShader) {
    const std::string wrapper = R"(
        layout(std430, set = 3, binding = 0) buffer Values { float values[]; };
        void main() { values[gl_GlobalInvocationID.x] = scaled(1); })";
    const std::string function =
        "#define values 0\nuniform highp float gain;\n"
        "highp float scaled(highp float x) { return x * gain; }\n";
    const auto size_with = [&](const std::string& before, const std::string& after) {
        const spirv::Program program =
            with_wrapper(*library(before + function + after), wrapper)->program({});
        EXPECT_EQ(program.parameters.at(0).type->members.at(0).name, "gain");
        EXPECT_FALSE(program.parameters.back().writes.empty());
        return program.entry.workgroup_size;
    };
    EXPECT_THAT(size_with("", ""), ElementsAre(wrapper_workgroup_size, 1, 1));
    EXPECT_THAT(size_with("#version 310 es\n", "layout(local_size_y = 4) in; void main() {}"),
                ElementsAre(1, 4, 1));
    EXPECT_THAT(size_with("#version 330\n#pragma shader_stage(fragment)\n",
                          "in float x; out vec4 color; float slope() { return dFdx(x); }"
                          "void main() { color = vec4(slope()); discard; }"),
                ElementsAre(wrapper_workgroup_size, 1, 1));
}

}  // namespace
}  // namespace pumice::compile
