// Wrapping an application's buffers and images, handing out pumice's, and the order of their uses.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "pumice/numpy.hpp"
#include "runtime/vulkan/application.hpp"

namespace pumice {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr VkImageUsageFlags image_transfers =
    VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
constexpr VkImageUsageFlags image_storage = image_transfers | VK_IMAGE_USAGE_STORAGE_BIT;

class Sharing : public testing::Test {
protected:
    Buffer wrap_words(const VulkanBuffer& buffer) const {
        return wrap_buffer(buffer, {buffer.size / 4}, scalar_type(Scalar::u32), device);
    }

    void run_step(const Buffer& data, std::uint32_t scale, std::uint32_t add) const {
        kernel.run(data.size() / 4, {{"data", data}, {"scale", scale}, {"add", add}});
    }

    /// Makes each texel three times as large, and adds 7.
    void run_step(const Texture& picture) const {
        static const Shader shader(R"(
            @group(0) @binding(0) var picture: texture_storage_2d<r32uint, read_write>;
            @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
                textureStore(picture, id.xy, textureLoad(picture, id.xy) * 3 + 7);
            })");
        const Size size = picture.size();
        Kernel(shader, {.device = device}).run({size[0], size[1]}, {{"picture", picture}});
    }

    static Words texels_of(const Texture& texture) {
        return texture.read().to_vector<std::uint32_t>();
    }

    Application application;
    Device device = adopt_device(application.vulkan);
    Kernel kernel = step(device);
    const Words start = random_words(1024), other = random_words(1024, 2);
};

TEST_F(Sharing, ABufferGoesBackAndForthWithOrWithoutSemaphores) {
    for (const bool has_semaphores : {true, false}) {
        const auto given = [&](VulkanSync point) { return has_semaphores ? point : VulkanSync{}; };
        VulkanBuffer mine = application.buffer(Words(1024)).vulkan;
        mine.ready = given(application.copy(application.buffer(start).vulkan, mine));
        const Buffer data = wrap_words(mine);
        run_step(data, 3, 7);
        VulkanBuffer out = hand_out(data);
        EXPECT_EQ(out.handle, mine.handle);
        out.ready = given(out.ready);
        EXPECT_EQ(application.read(out), stepped(start, 3, 7));

        take_back(data, given(application.copy(application.buffer(other).vulkan, out)));
        run_step(data, 5, 1);
        EXPECT_EQ(words_of(data), stepped(other, 5, 1));
    }
}

TEST_F(Sharing, ValidationNoticesWorkThatSkipsTheHandover) {
    if (!application.validates()) GTEST_SKIP() << "This needs PUMICE_VALIDATE=1.";
    const VulkanBuffer mine = application.buffer(start).vulkan;
    const VulkanBuffer source = application.buffer(other).vulkan;
    const Buffer data = wrap_words(mine);
    run_step(data, 3, 7);
    // The queue is held up, so that the layer cannot know any of the work to have finished.
    const VulkanSync gate{application.timeline(), 1};
    hand_out(data);
    application.submit([](VkCommandBuffer /*commands*/) {}, gate);
    take_back(data, application.copy(source, mine));
    run_step(data, 3, 7);
    device.flush();
    application.signal(gate);
    EXPECT_THAT(application.take_messages(), testing::IsEmpty());

    application.copy(source, mine);
    EXPECT_THAT(application.take_messages(), Contains(HasSubstr("SYNC-HAZARD")));
}

TEST_F(Sharing, WorkWaitsForASemaphoreThatIsSignalledLater) {
    MappedBuffer mine = application.buffer(Words(1024));
    mine.vulkan.ready = {application.timeline(), 5};
    const Buffer data = wrap_words(mine.vulkan);
    run_step(data, 3, 7);
    const Future result = data.read_async();
    const VulkanSync ready = hand_out(data).ready;
    application.signal({mine.vulkan.ready.semaphore, 4});
    const VkSemaphoreWaitInfo briefly{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &ready.semaphore, &ready.value};
    EXPECT_EQ(VK(application, WaitSemaphores)(application.vulkan.device, &briefly, 50'000'000),
              VK_TIMEOUT);
    application.signal(mine.vulkan.ready);
    application.wait(ready);
    EXPECT_EQ(mine.contents(), stepped(Words(1024), 3, 7));
    EXPECT_EQ(result.result().to_vector<std::uint32_t>(), mine.contents());
}

TEST_F(Sharing, TheHostsReadsAndWritesComeAfterTheApplicationsWork) {
    // On a device with unified memory, they would otherwise go straight through a mapping.
    const Buffer data(start, device);
    const VulkanSync gate{application.timeline(), 1};
    const VulkanBuffer out = hand_out(data);
    VulkanBuffer source = application.buffer(other).vulkan;
    source.ready = gate;
    take_back(data, application.copy(source, out));
    data.slice(0, 4).write(Words{1, 2, 3, 4});
    const Future early = data.read_async();
    EXPECT_FALSE(early.done());
    application.signal(gate);
    Words expected = other;
    std::ranges::copy(Words{1, 2, 3, 4}, expected.begin());
    EXPECT_EQ(words_of(data), expected);
}

TEST_F(Sharing, TwoWrapsOfOneHandleAreOrderedAndKnownToOverlap) {
    const VulkanBuffer mine = application.buffer(start).vulkan;
    VulkanBuffer tail = mine;
    tail.offset = 1024;
    tail.size -= tail.offset;
    const Buffer whole = wrap_words(mine), part = wrap_words(tail);
    EXPECT_TRUE(whole.overlaps(part));
    const std::uint64_t barriers = device.stats().barriers;
    run_step(whole, 3, 7);
    run_step(part, 5, 1);
    EXPECT_EQ(device.stats().barriers, barriers + 1);
    const Buffer before = whole + 0;
    whole.slice(0, 768).copy_from(part);

    Words expected = stepped(start, 3, 7);
    const Words moved = stepped({expected.begin() + 256, expected.end()}, 5, 1);
    std::ranges::copy(moved, expected.begin() + 256);
    EXPECT_EQ(words_of(before), expected);
    std::ranges::copy(moved, expected.begin());
    EXPECT_EQ(words_of(whole), expected);

    tail.usage = transfer_usage;
    EXPECT_THAT([&] { wrap_words(tail); }, ThrowsMessage<ValueError>(HasSubstr("using already")));
    hand_out(part);
    EXPECT_EQ(words_of(wrap_words(tail)), Words(expected.begin() + 256, expected.end()));
    EXPECT_THAT([&] { take_back(whole); }, ThrowsMessage<ValueError>(HasSubstr("wrapped again")));
}

TEST_F(Sharing, WrappingAHandleAgainDoesNotReviveItsOldBuffer) {
    const VulkanBuffer mine = application.buffer(start).vulkan;
    const Buffer old = wrap_words(mine);
    hand_out(old);
    EXPECT_EQ(words_of(wrap_words(mine)), start);
    EXPECT_THAT([&] { old.read(); }, ThrowsMessage<Error>(HasSubstr("handed out")));
}

TEST_F(Sharing, BytesOutsideTheRangeAreLeftAlone) {
    const MappedBuffer mine = application.buffer(start);
    VulkanBuffer range = mine.vulkan;
    range.offset = 13;
    range.size = 22;
    const Buffer bytes = wrap_buffer(range, device);
    bytes.clear();
    const VulkanBuffer out = hand_out(bytes);
    EXPECT_EQ(out.offset, 13);
    EXPECT_EQ(out.size, 22);
    application.wait(out.ready);
    Words expected = start;
    std::ranges::fill(std::as_writable_bytes(std::span(expected)).subspan(13, 22), std::byte{});
    EXPECT_EQ(mine.contents(), expected);
}

TEST_F(Sharing, DeferredWorkRunsBeforeTheApplicationReadsOrWrites) {
    const Buffer data = wrap_words(application.buffer(start).vulkan);
    const Buffer result = (data * 3) + 7, reader = (data * 5) + 1;
    const VulkanBuffer part = hand_out(result.slice(24, 1000));
    EXPECT_EQ(application.read(part), stepped({start.begin() + 24, start.end()}, 3, 7));

    const VulkanSync overwritten =
        application.copy(application.buffer(other).vulkan, hand_out(data));
    EXPECT_EQ(words_of(reader), stepped(start, 5, 1));
    take_back(data, overwritten);
    EXPECT_EQ(words_of((data * 5) + 1), stepped(other, 5, 1));
}

TEST_F(Sharing, NothingUsesWhatIsHandedOut) {
    const Buffer data(start, device), spare(other, device);
    const Texture picture = Texture::zeros({16, 16}, {.format = "r32uint", .device = device});
    const Graph graph = record([&] { run_step(data, 3, 7); }, device);
    const Graph outer = record([&] { graph.replay(); }, device);
    graph.replay();
    hand_out(data.slice(0, 4));
    hand_out(picture);
    const std::vector<std::function<void()>> uses{
        [&] { data.read(); },
        [&] { data.at(9).read(); },
        [&] { data.read_async(); },
        [&] { data.write(other); },
        [&] { data.clear(); },
        [&] { data.copy_from(spare); },
        [&] { spare.copy_from(data); },
        [&] { data.slice(0, 100, 2).write(1); },
        [&] { data.update([](const Array& /*contents*/) {}); },
        [&] { static_cast<void>(data + 1); },
        [&] { numpy::assign(data, spare + 1); },
        [&] { kernel.dispatch(16); },
        [&] { graph.replay(); },
        [&] { outer.replay(2); },
        [&] { picture.read(); },
        [&] { picture.fill({1}); },
        [&] { run_step(picture); },
        [&] { hand_out(picture); },
    };
    for (std::size_t i = 0; i < uses.size(); ++i)
        EXPECT_THAT(uses[i], ThrowsMessage<Error>(HasSubstr("handed out"))) << "Use " << i;
    take_back(data);
    outer.replay();
    EXPECT_EQ(words_of(data), stepped(stepped(start, 3, 7), 3, 7));
    EXPECT_EQ(words_of(spare), other);
}

TEST_F(Sharing, AGraphIsReplayedBetweenHandovers) {
    const Buffer data = wrap_words(application.buffer(start).vulkan);
    const Graph graph = record([&] { run_step(data, 3, 7); }, device);
    for (unsigned frame = 0; frame < 3; ++frame) {
        const Words input = random_words(1024, frame + 5);
        take_back(data, application.copy(application.buffer(input).vulkan, hand_out(data)));
        graph.replay(2);
        EXPECT_EQ(application.read(hand_out(data)), stepped(stepped(input, 3, 7), 3, 7));
    }
    EXPECT_THROW(record([&] { take_back(data); }, device), Error);
    EXPECT_THROW(record([&] { hand_out(data); }, device), Error);
}

TEST_F(Sharing, MemoryThatIsDroppedWhileHandedOutIsNotRecycled) {
    const VulkanBuffer buffer = hand_out(Buffer(start, device) + 0);
    const Array texels =
        Array::view(const_cast<std::uint32_t*>(start.data()), scalar_type(Scalar::u32), {32, 32});
    const VulkanImage image = hand_out(Texture(texels, {.device = device}));
    for (int i = 0; i < 4; ++i) {
        Buffer::zeros({1024}, scalar_type(Scalar::u32), device);
        Texture::zeros({32, 32}, {.format = "r32uint", .device = device});
    }
    device.trim();
    EXPECT_EQ(application.read(buffer), start);
    EXPECT_EQ(application.read(image), start);
}

TEST_F(Sharing, APointerInAWrappedBufferKeepsItsTargetAlive) {
    const Shader follow(R"(#version 460
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Words { uint at[]; };
        layout(binding = 0) buffer Link { Words target; };
        layout(binding = 1) buffer Copy { uint copy[]; };
        layout(local_size_x = 64) in;
        void main() { copy[gl_GlobalInvocationID.x] = target.at[gl_GlobalInvocationID.x]; })");
    // One of the two cannot be searched for addresses.
    for (const VkBufferUsageFlags usage :
         {storage_usage, storage_usage ^ VK_BUFFER_USAGE_TRANSFER_SRC_BIT}) {
        const Buffer link = wrap_buffer(application.buffer(Words(2), usage).vulkan, device);
        std::optional<Buffer> target(std::in_place, start, device);
        link.write(std::vector{target->address()});
        target.reset();
        device.trim();
        const Buffer copy(other, device);
        Kernel(follow, {.device = device}).run(1024, {{"Link", link}, {"Copy", copy}});
        EXPECT_EQ(words_of(copy), start);
    }
}

TEST_F(Sharing, AMissingUsageFlagIsNamed) {
    const auto lacks = [](const char* flag) {
        return ThrowsMessage<BindingError>(HasSubstr(flag));
    };
    const Buffer bare =
        wrap_words(application.buffer(start, VK_BUFFER_USAGE_INDEX_BUFFER_BIT).vulkan);
    EXPECT_THAT([&] { bare.read(); }, lacks("VK_BUFFER_USAGE_TRANSFER_SRC_BIT"));
    EXPECT_THAT([&] { bare.write(other); }, lacks("VK_BUFFER_USAGE_TRANSFER_DST_BIT"));
    EXPECT_THAT([&] { run_step(bare, 3, 7); }, lacks("VK_BUFFER_USAGE_STORAGE_BUFFER_BIT"));
    EXPECT_THAT([&] { bare.address(); }, lacks("VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT"));
    EXPECT_THAT([&] { (bare + 1).read(); }, lacks("VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT"));

    const Kernel reader(Shader(R"(#version 450
        layout(binding = 0) uniform Block { uint first; };
        layout(binding = 1) uniform usamplerBuffer texels;
        layout(binding = 2) buffer Sum { uint sum; };
        void main() { sum = first + texelFetch(texels, 1).x; })"),
                        {.device = device});
    const Buffer own(start, device), sum(Words(1), device);
    const auto add = [&](const Buffer& block, const Buffer& texels) {
        reader.run(1, {{"Block", block.as_bytes()}, {"texels", texels}, {"Sum", sum.as_bytes()}});
    };
    EXPECT_THAT([&] { add(bare, own); }, lacks("VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT"));
    EXPECT_THAT([&] { add(own, bare); }, lacks("VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT"));
    add(wrap_words(application.buffer(start, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT).vulkan),
        wrap_words(application.buffer(other, VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT).vulkan));
    EXPECT_EQ(words_of(sum)[0], start[0] + other[1]);

    const Texture picture =
        wrap_image(application.image({8, 8}, VK_IMAGE_USAGE_SAMPLED_BIT), device);
    EXPECT_THAT([&] { picture.read(); }, lacks("VK_IMAGE_USAGE_TRANSFER_SRC_BIT"));
    EXPECT_THAT([&] { picture.fill({1}); }, lacks("VK_IMAGE_USAGE_TRANSFER_DST_BIT"));
    EXPECT_THAT([&] { run_step(picture); }, lacks("VK_IMAGE_USAGE_STORAGE_BIT"));
    EXPECT_THAT([&] { hand_out(picture, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL); },
                lacks("VK_IMAGE_USAGE_TRANSFER_SRC_BIT"));
}

TEST_F(Sharing, TransfersNeedOnlyTheirOwnFlagsWhereShadersWouldBeQuicker) {
    const Buffer small = wrap_words(application.buffer(start, transfer_usage).vulkan);
    for (unsigned round = 0; round < 40; ++round) {
        small.write(random_words(1024, round));
        ASSERT_EQ(words_of(small), random_words(1024, round));
    }
    const Words many = random_words(1 << 20);
    const Buffer large = wrap_words(application.buffer(many, transfer_usage).vulkan);
    EXPECT_EQ(words_of(Buffer(large, device)), many);
    const Texture picture = wrap_image(application.image({512, 512}, image_transfers), device);
    picture.fill({12345});
    EXPECT_EQ(texels_of(picture), Words(std::size_t{512} * 512, 12345));
}

TEST_F(Sharing, WhatCannotBePassedIsRefused) {
    const auto refused = [](const char* why) {
        return ThrowsMessage<BindingError>(HasSubstr(why));
    };
    const Buffer data(start, device);
    EXPECT_THAT([&] { hand_out(data.slice(0, 100, 2)); }, refused("Use a copy"));
    EXPECT_THAT([&] { take_back(data); }, refused("not handed out"));
    EXPECT_THAT([&] { wrap_buffer(hand_out(data), device); }, refused("Take back"));

    const VulkanBuffer mine = application.buffer(start).vulkan;
    const auto wrap_with = [&](const auto& spoil) {
        return [&, spoil] {
            VulkanBuffer buffer = mine;
            spoil(buffer);
            wrap_buffer(buffer, {8}, scalar_type(Scalar::u32), device);
        };
    };
    EXPECT_THAT(wrap_with([](auto& it) { it.handle = nullptr; }), refused("lacks its handle"));
    EXPECT_THAT(wrap_with([](auto& it) { it.buffer_size <<= 20U; }), refused("has at most"));
    EXPECT_THAT(wrap_with([](auto& it) { it.offset = 4; }), refused("must lie within"));
    EXPECT_THAT(wrap_with([](auto& it) { it.offset = ~0ULL; }), refused("must lie within"));
    EXPECT_THAT(wrap_with([](auto& it) { it.size = 16; }), refused("takes 32"));
    EXPECT_THAT(wrap_with([](auto& it) { it.offset = 2, it.size = 64; }), refused("multiple of 4"));

    const VulkanImage image = application.image({8, 8}, image_storage, 2);
    const auto wrap_image_with = [&](const auto& spoil) {
        return [&, spoil] {
            VulkanImage changed = image;
            spoil(changed);
            wrap_image(changed, device);
        };
    };
    EXPECT_THAT(wrap_image_with([](auto& it) { it.type = VK_IMAGE_TYPE_1D; }),
                refused("no VkImage"));
    EXPECT_THAT(wrap_image_with([](auto& it) { it.mips = 5; }), refused("no VkImage"));
    EXPECT_THAT(wrap_image_with([](auto& it) { it.format = VK_FORMAT_S8_UINT; }),
                refused("VkFormat"));
    EXPECT_THAT(wrap_image_with([](auto& it) { it.tiling = VK_IMAGE_TILING_LINEAR; }),
                refused("tiling"));
    const Texture picture = wrap_image(image, device);
    EXPECT_THAT([&] { hand_out(picture.layer(1)); }, refused("whole one"));
    EXPECT_THAT([&] { hand_out(picture, VK_IMAGE_LAYOUT_UNDEFINED); }, refused("undefined"));
    EXPECT_THAT([&] { take_back(picture, VK_IMAGE_LAYOUT_GENERAL); }, refused("not handed out"));
    // A second transition from the undefined layout would discard what pumice has written.
    EXPECT_THAT([&] { wrap_image(image, device); }, refused("using already"));
}

TEST_F(Sharing, AnImageGoesBackAndForthInTheLayoutsThatAreAskedFor) {
    VulkanImage mine = application.image({32, 16}, image_storage, 2);
    application.write(mine, start);
    const Texture picture = wrap_image(mine, device);
    EXPECT_EQ(picture.shape(), (Shape{2, 16, 32, 1}));
    mine.layout = VK_IMAGE_LAYOUT_GENERAL;
    const Texture again = wrap_image(mine, device);
    EXPECT_TRUE(picture.overlaps(again));
    run_step(picture.layer(0));
    run_step(again.layer(1));
    VulkanImage out = hand_out(picture, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    EXPECT_EQ(application.read(out), stepped(start, 3, 7));

    application.write(out, other);
    take_back(picture, out.layout, out.ready);
    EXPECT_EQ(texels_of(again), other);

    const Texture newer =
        wrap_image(hand_out(picture, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL), device);
    EXPECT_EQ(texels_of(newer), other);
    EXPECT_THAT([&] { take_back(picture, VK_IMAGE_LAYOUT_GENERAL); },
                ThrowsMessage<ValueError>(HasSubstr("wrapped again")));
}

TEST_F(Sharing, TheApplicationWritesAndReadsATextureOfPumices) {
    const Texture picture = Texture::empty({32, 32}, {.format = "r32uint", .device = device});
    VulkanImage out = hand_out(picture);
    application.write(out, start);
    take_back(picture, out.layout);
    run_step(picture);
    out = hand_out(picture, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    EXPECT_EQ(out.format, VK_FORMAT_R32_UINT);
    out.ready = {};
    EXPECT_EQ(application.read(out), stepped(start, 3, 7));
}

}  // namespace
}  // namespace pumice
