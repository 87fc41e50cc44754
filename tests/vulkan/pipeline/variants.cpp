// Arguments that a driver would get wrong with the shader as it is.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <spirv/unified1/spirv.hpp11>

#include "pumice/pumice.hpp"
#include "runtime/steps.hpp"
#include "vulkan/imitation.hpp"

namespace pumice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Bytes8 = std::vector<std::uint8_t>;
using RoundedRanges = spy::ImitationTest;
using Formatless = spy::ImitationTest;

template <class T>
std::vector<T> random_numbers(std::size_t count) {
    const Words words = random_words(count);
    return {words.begin(), words.end()};
}

/// Each of its 16 threads reads and then changes one element, with no guard.
Kernel unguarded(const Device& device, const std::string& element, bool bounds_checks = true) {
    const Shader shader(
        R"(#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Data { T data[]; };
        layout(binding = 1) buffer Seen { uint seen[]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            seen[16] = data.length();
            if (GUARDED && i >= data.length()) return;
            seen[i] = data[i];
            data[i] = ~data[i];
        })",
        {.defines = {{"T", element}, {"GUARDED", bounds_checks ? "false" : "true"}}});
    return Kernel(shader, {.device = device, .bounds_checks = bounds_checks});
}

/// Gives the first `count` of 16 elements to `launch`, which runs a kernel from `unguarded`.
template <class T, class Launch>
void check_part(const Kernel& kernel, std::uint32_t count, const Launch& launch) {
    std::vector<T> data = random_numbers<T>(16);
    const Buffer whole(data, kernel.device()), seen(Words(17), kernel.device());
    kernel.set({{"data", whole.slice(0, count)}, {"seen", seen}});
    launch();
    Words expected(17);
    expected[16] = count;
    for (std::uint32_t i = 0; i < count; ++i) {
        expected[i] = data[i];
        data[i] = static_cast<T>(~data[i]);
    }
    EXPECT_EQ(words_of(seen), expected) << count;
    EXPECT_EQ(whole.read().template to_vector<T>(), data) << count;
}

TEST_F(RoundedRanges, SmallElementsKeepTheirLengthAndTheirNeighbours) {
    const Device device = imitate(spy::radeon());
    for (const bool bounds_checks : {true, false}) {
        const Kernel bytes = unguarded(device, "uint8_t", bounds_checks);
        const Kernel shorts = unguarded(device, "uint16_t", bounds_checks);
        for (const std::uint32_t count : {0, 1, 2, 3, 4, 7}) {
            check_part<std::uint8_t>(bytes, count, [&] { bytes.dispatch(1); });
            check_part<std::uint16_t>(shorts, count, [&] { shorts.dispatch(1); });
        }
    }
}

TEST_F(RoundedRanges, EveryWayOfDispatchingIsCovered) {
    const Device device = imitate(spy::radeon(), {.disable = {"VK_KHR_push_descriptor"}});
    const Kernel kernel = unguarded(device, "uint8_t");
    const Buffer counts(Words{1, 1, 1}, device);
    check_part<std::uint8_t>(kernel, 5, [&] { kernel.dispatch_indirect(counts); });
    check_part<std::uint8_t>(kernel, 6,
                             [&] { record([&] { kernel.dispatch(1); }, device).replay(); });
    Bytes8 host = random_numbers<std::uint8_t>(3);
    Words seen(17);
    kernel.run(16, {{"data", host}, {"seen", seen}});
    EXPECT_EQ(seen[16], 3U);
    EXPECT_EQ(seen[3], 0U);
}

TEST_F(RoundedRanges, WholeWordsRunTheOriginalPipeline) {
    const Device device = imitate(spy::radeon());
    const Kernel kernel = unguarded(device, "uint8_t");
    check_part<std::uint8_t>(kernel, 8, [&] { kernel.dispatch(1); });
    EXPECT_EQ(pipelines().size(), 1U);
    for (const std::uint32_t count : {5, 6})
        check_part<std::uint8_t>(kernel, count, [&] { kernel.dispatch(1); });
    EXPECT_EQ(pipelines().size(), 2U);
}

TEST_F(RoundedRanges, EachBufferOfAnArrayHasItsOwnLengthAfterItsHeader) {
    const Device device = imitate(spy::radeon());
    const Shader shader(R"(#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Lengths { uint lengths[]; };
        layout(binding = 1) buffer Text { uint16_t header; uint8_t letters[]; } texts[5];
        void main() { lengths[gl_WorkGroupID.x] = texts[gl_WorkGroupID.x].letters.length(); })");
    List texts;
    for (const std::uint64_t size : {3, 5, 8, 10, 2})
        texts.emplace_back(Buffer::bytes(size, device));
    Words lengths(5);
    Kernel(shader, {.device = device}).run(5, {{"lengths", lengths}, {"texts", texts}});
    EXPECT_THAT(lengths, ElementsAre(1, 3, 6, 8, 0));
}

TEST_F(RoundedRanges, DrawAndEachLanguageGetTheTrueLength) {
    const Device device = imitate(spy::radeon());
    const Shader fragment(R"(#version 460
        #pragma shader_stage(fragment)
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) readonly buffer Data { float16_t data[]; };
        layout(location = 0) out uint count;
        void main() { count = data.length(); })");
    const Buffer halves = Buffer::zeros({7}, scalar_type(Scalar::f16), device);
    const Texture target = Texture::zeros({1, 1}, {.format = "r32uint", .device = device});
    draw(fragment, target, {.bind = {{"data", halves}}});
    EXPECT_THAT(target.read().to_vector<std::uint32_t>(), ElementsAre(7));

    const Shader slang(R"(
        StructuredBuffer<half> data;
        RWStructuredBuffer<uint> length;
        uint count_of(StructuredBuffer<half> it) { uint n, s; it.GetDimensions(n, s); return n; }
        [shader("compute")] [numthreads(1, 1, 1)] void main() { length[0] = count_of(data); })");
    const Shader wgsl(R"(enable f16;
        @group(0) @binding(0) var<storage> data: array<f16>;
        @group(0) @binding(1) var<storage, read_write> length: array<u32>;
        @compute @workgroup_size(1) fn main() { length[0] = arrayLength(&data); })");
    for (const Shader& shader : {slang, wgsl}) {
        Words length(1);
        Kernel(shader, {.device = device}).run(1, {{"data", halves}, {"length", length}});
        EXPECT_THAT(length, ElementsAre(7));
    }
}

/// Adds up the first texels of two images and a texel buffer, none of which declares a format.
Kernel formatless_sum(const Device& device) {
    const Shader shader(R"(#version 460
        #extension GL_EXT_shader_image_load_formatted : require
        layout(local_size_x = 1) in;
        layout(binding = 0) uniform image2D first;
        layout(binding = 1) uniform image2D second;
        layout(binding = 2) uniform imageBuffer third;
        layout(binding = 3) buffer Sum { vec4 sum; };
        vec4 corner(image2D image) { return imageLoad(image, ivec2(0)); }
        void main() { sum = corner(first) + corner(second) + imageLoad(third, 0); })");
    return Kernel(shader, {.device = device});
}

TEST_F(Formatless, TheFormatIsFilledInWhereTheDeviceNeedsIt) {
    const Device device = imitate(spy::intel());
    const Kernel kernel = formatless_sum(device);
    Bytes8 texel = random_numbers<std::uint8_t>(4);
    const auto texture = [&](const char* format) {
        return Texture(Array::view(texel.data(), scalar_type(Scalar::u8), {1, 1, 4}),
                       {.format = format, .device = device});
    };
    kernel.set("third", Texture::texel_buffer(Buffer(texel, device), "rgba8unorm"));
    const auto formats_for = [&](const char* first, const char* second) {
        std::vector<float> sum(4);
        kernel.run(1, {{"first", texture(first)}, {"second", texture(second)}, {"sum", sum}});
        for (std::size_t i = 0; i < 4; ++i) EXPECT_NEAR(sum[i], 3 * texel[i] / 255.0, 1e-5);
        std::vector<spv::ImageFormat> formats;
        const spy::PipelineRequest request = pipelines().back();
        formats.reserve(request.storage_formats.size());
        for (const std::uint32_t it : request.storage_formats)
            formats.push_back(static_cast<spv::ImageFormat>(it));
        return formats;
    };
    using enum spv::ImageFormat;
    using testing::UnorderedElementsAre;
    EXPECT_THAT(formats_for("rgba32float", "rgba8unorm"),
                UnorderedElementsAre(Unknown, Rgba8, Rgba8));
    EXPECT_THAT(formats_for("rgba16unorm", "rgba8unorm"),
                UnorderedElementsAre(Rgba16, Rgba8, Rgba8));
    formats_for("rgba32float", "rgba8unorm");
    EXPECT_EQ(pipelines().size(), 2U);
}

TEST_F(Formatless, AFormatThatCannotBeDeclaredIsRefused) {
    const Device device = imitate(spy::intel());
    const Texture texture = Texture::zeros({1, 1}, {.format = "bgra8unorm", .device = device});
    EXPECT_THAT([&] { formatless_sum(device).set("first", texture); },
                ThrowsMessage<FeatureError>(HasSubstr("cannot read bgra8unorm without one")));
}

}  // namespace
}  // namespace pumice
