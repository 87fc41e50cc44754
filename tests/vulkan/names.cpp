// The names that debuggers and profilers are given.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"
#include "vulkan/spy.hpp"

namespace pumice {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::IsSupersetOf;
using Name = std::pair<VkObjectType, std::string>;

TEST(Names, ObjectsAreNamedAfterTheShaderAndItsParameters) {
    spy::expect();
    const Device device("");
    const Shader shader(R"(
        @group(0) @binding(0) var photo: texture_2d<f32>;
        @group(0) @binding(1) var soft: sampler;
        @group(0) @binding(2) var<storage, read_write> colors: array<vec4f>;
        @compute @workgroup_size(1) fn pick() {
            colors[0] = textureSampleLevel(photo, soft, vec2f(0.5), 0.0);
        })",
                        {.name = "picker.wgsl"});
    const Buffer colors = Buffer::bytes(16, device);
    Kernel(shader, {.device = device})
        .run(1, {{"photo", Texture::zeros({2, 2}, {.device = device})},
                 {"soft", Sampler({.device = device})},
                 {"colors", colors}});
    EXPECT_THAT(spy::names(), IsSupersetOf({Name(VK_OBJECT_TYPE_PIPELINE, "picker.wgsl:pick"),
                                            Name(VK_OBJECT_TYPE_SHADER_MODULE, "picker.wgsl:pick"),
                                            Name(VK_OBJECT_TYPE_IMAGE, "photo"),
                                            Name(VK_OBJECT_TYPE_SAMPLER, "soft"),
                                            Name(VK_OBJECT_TYPE_BUFFER, "colors")}));
    EXPECT_EQ(colors.name(), "colors");
}

TEST(Names, AGivenNameStaysAndRunningNamesNothingAgain) {
    spy::expect();
    const Device device("");
    const Buffer buffer(random_words(64), device);
    const Kernel kernel = step(device);
    EXPECT_EQ(buffer.name(), "");
    buffer.slice(0, 8).set_name("poids élevés");
    EXPECT_THAT(spy::names(), Contains(Name(VK_OBJECT_TYPE_BUFFER, "poids élevés")));
    spy::expect();
    for (std::uint32_t add = 0; add < 5; ++add) run_step(kernel, buffer, 64, add);
    EXPECT_THAT(spy::names(), IsEmpty());
    EXPECT_EQ(buffer.name(), "poids élevés");
}

}  // namespace
}  // namespace pumice
