// Checks how Slang's front end describes plain functions. tests/python/function calls them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "compile/unit.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

std::vector<std::string> texts(const Overloads& overloads) {
    std::vector<std::string> all;
    all.reserve(overloads.declarations.size());
    for (const FunctionDeclaration& it : overloads.declarations)
        all.push_back(it.unsupported.empty() ? it.text : it.unsupported);
    return all;
}

TEST(SlangFunctions, AreFoundInEveryScopeWithoutTheBuiltInOnes) {
    const auto unit = from_source(R"(
        import near;
        float max(float a, float b, float c);
        float max(float a, float b, float c) { return a; }
        void max(out int a, inout float2 b, in out uint c, float d = 1) { a = 1; }
        namespace outer { float inner(float a[2][3]) { return 0; } }
        struct Box { float side; static int count() { return 1; } float area() { return 1; } }
        void sample(Texture2D image) {})",
                                  {.includes = {{"near.slang", "int far(int a) { return a; }"}}});
    EXPECT_THAT(unit->interface().entry_points, IsEmpty());
    const auto found = [&](const char* name) { return texts(unit->functions({name})); };
    EXPECT_THAT(found("max"),
                UnorderedElementsAre("float max(float a, float b, float c)",
                                     "void max(out int a, inout float2 b, inout uint c, float d)"));
    EXPECT_THAT(found("outer::inner"), ElementsAre("float outer::inner(float[3][2] a)"));
    EXPECT_THAT(found("Box.count"), ElementsAre("int Box.count()"));
    EXPECT_THAT(found("far"), ElementsAre("int far(int a)"));
    EXPECT_THAT(found("Box.area"), ElementsAre(HasSubstr("needs an object")));
    EXPECT_THAT(found("sample"), ElementsAre(AllOf(HasSubstr("'image'"), HasSubstr("'bind'"))));
    for (const char* absent : {"sin", "Box", "", "far(1); //", "far>", "<"}) {
        EXPECT_THAT(unit->functions({absent}).other_names,
                    ElementsAre("Box::count", "far", "max", "outer::inner", "sample"));
    }
}

TEST(SlangFunctions, AGenericFollowsTheArguments) {
    const auto unit = from_source(R"(
        T add<T: IArithmetic>(T a, T b) { return a + b; }
        T last<let N: int, T: IFloat>(T items[N]) { return items[N - 1]; })",
                                  {});
    const auto floats = [](std::vector<std::uint64_t> shape) {
        return ArgumentType{.element = scalar_type(Scalar::f32), .shape = std::move(shape)};
    };
    const auto found = [&](const char* name, std::vector<ArgumentType> arguments) {
        return texts(unit->functions({.name = name, .arguments = std::move(arguments)}));
    };
    EXPECT_TRUE(unit->functions({"add"}).has_generic);
    EXPECT_THAT(found("add", {floats({5, 3}), floats({})}),
                ElementsAre("float add<float>(float a, float b)"));
    EXPECT_THAT(found("last", {floats({5, 7})}),
                ElementsAre("float last<7, float>(float[7] items)"));
    EXPECT_THAT(found("last", {floats({})}), ElementsAre(HasSubstr("'N' does not follow")));
    EXPECT_THAT(texts(unit->functions({"add<int2>"})),
                ElementsAre("int2 add<int2>(int2 a, int2 b)"));
    EXPECT_THAT(found("last<2, int>", {}), ElementsAre(HasSubstr("does not accept <2, int>")));
}

TEST(SlangFunctions, AWrapperIsTheOnlyEntryPoint) {
    const auto unit = from_source(R"(
        uniform float scale;
        float twice(float a) { return scale * a; }
        [numthreads(1, 1, 1)] void own() {})",
                                  {});
    const auto wrapper = [](const char* call) {
        return text::cat("[[vk::binding(0, 1)]] RWStructuredBuffer<float> io;\n",
                         "[shader(\"compute\")] [numthreads(256, 1, 1)] void ", wrapper_entry,
                         "() { io[0] = ", call, "; }");
    };
    EXPECT_EQ(with_wrapper(*unit, wrapper("twice(io[0])"))->program({}).entry.name, wrapper_entry);
    EXPECT_THAT([&] { with_wrapper(*unit, wrapper("twice()")); },
                ThrowsMessage<CompileError>(AllOf(HasSubstr("this call"), HasSubstr("twice()"))));
}

}  // namespace
}  // namespace pumice::compile
