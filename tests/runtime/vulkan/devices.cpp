// Adopting an application's device, releasing it, and handing out pumice's own.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <dlpack/dlpack.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include "pumice/numpy.hpp"
#include "runtime/vulkan/application.hpp"

namespace pumice {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(Adoption, ADeviceWithOnlyTheRequiredFeatureRunsKernelsArraysAndOps) {
    Application application(Application::Features::required);
    const Device device = adopt_device(application.vulkan);
    EXPECT_THAT(device.info().features,
                AllOf(Contains("timelineSemaphore"), Not(Contains("robustBufferAccess")),
                      Not(Contains("bufferDeviceAddress")), Not(Contains(HasSubstr("VK_KHR")))));

    Words expected = stepped(random_words(5000), 3, 7);
    const Buffer data(random_words(5000), device);
    step(device).run(5000, {{"data", data}, {"scale", 3}, {"add", 7}});
    EXPECT_EQ(words_of(data), expected);
    EXPECT_EQ(words_of(numpy::sum(data * 5, {.dtype = Scalar::u32}))[0],
              std::reduce(expected.begin(), expected.end()) * 5);
    std::ranges::sort(expected);
    EXPECT_EQ(words_of(ops::sort(Value(data))), expected);

    const Shader doubles(R"(#version 450
        layout(binding = 0) buffer Data { double x; };
        void main() { x *= 2; })");
    EXPECT_THAT([&] { Kernel(doubles, {.device = device}); },
                ThrowsMessage<FeatureError>(
                    AllOf(HasSubstr("shaderFloat64"), HasSubstr("was created without"))));
}

TEST(Adoption, AMissingRequiredFeatureIsNamed) {
    const Application application(Application::Features::none);
    EXPECT_THAT(vulkan_needs(application.vulkan).required, Contains("timelineSemaphore"));
    EXPECT_THAT([&] { adopt_device(application.vulkan); },
                ThrowsMessage<FeatureError>(HasSubstr("timelineSemaphore")));
}

TEST(Adoption, ADeviceThatIsMadeAsWantedHasWhatPumicesOwnHas) {
    const Application application;
    const DeviceInfo adopted = adopt_device(application.vulkan).info();
    const Device own(Device().info().index,
                     {.disable = {"VK_KHR_swapchain", "VK_VALVE_shader_mixed_float_dot_product"}});
    EXPECT_EQ(adopted.features, own.info().features);
    EXPECT_THAT(vulkan_needs(application.vulkan).wanted, Contains("robustBufferAccess"));
    EXPECT_THAT(vulkan_needs(application.vulkan, {.disable = {"robustBufferAccess"}}).wanted,
                Not(Contains(HasSubstr("robustBufferAccess"))));
}

TEST(Adoption, TheApplicationsVersionAndItsOldStyleFeaturesCount) {
    const Application application;
    VulkanDevice vulkan = application.vulkan;
    const VkPhysicalDeviceTimelineSemaphoreFeatures timeline{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, nullptr, VK_TRUE};
    const VkPhysicalDeviceFeatures features{.robustBufferAccess = VK_TRUE};
    VkDeviceCreateInfo less = *vulkan.create_info;
    less.pNext = &timeline;
    less.pEnabledFeatures = &features;
    vulkan.create_info = &less;
    vulkan.api_version = VK_API_VERSION_1_2;
    EXPECT_THAT(adopt_device(vulkan).info().features,
                AllOf(Contains("robustBufferAccess"), Not(Contains("bufferDeviceAddress")),
                      Not(Contains("VK_VERSION_1_3"))));
}

TEST(Adoption, AnIncompleteDescriptionIsRefused) {
    const Application application;
    const auto expect_refused = [&](const char* message, const auto& spoil) {
        VulkanDevice vulkan = application.vulkan;
        spoil(vulkan);
        EXPECT_THAT([&] { adopt_device(vulkan); }, ThrowsMessage<Error>(HasSubstr(message)));
    };
    expect_refused("no instance", [](VulkanDevice& it) { it.instance = nullptr; });
    expect_refused("no get_instance",
                   [](VulkanDevice& it) { it.get_instance_proc_addr = nullptr; });
    expect_refused("no physical_device", [](VulkanDevice& it) { it.physical_device = nullptr; });
    expect_refused("no device", [](VulkanDevice& it) { it.device = nullptr; });
    expect_refused("no create_info", [](VulkanDevice& it) { it.create_info = nullptr; });
    expect_refused("no queue", [](VulkanDevice& it) { it.queue = nullptr; });
    expect_refused("no unlock_queue", [](VulkanDevice& it) { it.unlock_queue = nullptr; });
    expect_refused("queue_family is 77", [](VulkanDevice& it) { it.queue_family = 77; });
    expect_refused("has 1.1", [](VulkanDevice& it) { it.api_version = VK_API_VERSION_1_1; });
    EXPECT_THROW(release_device(Device()), ValueError);
}

TEST(Adoption, EverySubmissionTakesTheApplicationsLock) {
    Application application;
    const Device device = adopt_device(application.vulkan);
    const Buffer data(random_words(64), device);
    const Kernel kernel = step(device);
    constexpr int rounds = 50;
    std::jthread other([&] {
        for (int i = 0; i < rounds; ++i) application.submit([](VkCommandBuffer /*commands*/) {});
    });
    Words expected = random_words(64);
    for (int i = 0; i < rounds; ++i) {
        kernel.run(64, {{"data", data}, {"scale", 3}, {"add", i}});
        device.flush();
        expected = stepped(expected, 3, i);
    }
    other.join();
    EXPECT_EQ(words_of(data), expected);
    EXPECT_EQ(application.lock_count, rounds + device.stats().submissions);
}

TEST(Adoption, ClosingDoesNotWaitForTheApplicationsWork) {
    Application application;
    const VulkanSync later{application.timeline(), 1};
    std::optional<Device> dropped = adopt_device(application.vulkan);
    const Device released = adopt_device(application.vulkan);
    for (const Device& device : {*dropped, released}) {
        Buffer::bytes(64, device);
        device.sync();
    }
    // vkDeviceWaitIdle and vkQueueWaitIdle would never return.
    application.submit([](VkCommandBuffer /*commands*/) {}, later);
    dropped.reset();
    release_device(released);
    application.signal(later);
}

TEST(Release, ObjectsOutliveTheDeviceAndThenThrow) {
    std::optional<Application> application(std::in_place);
    const Device device = adopt_device(application->vulkan);
    const Buffer data(random_words(64), device), handed(random_words(64), device);
    const Buffer wrapped = wrap_buffer(application->buffer(random_words(64)).vulkan, device);
    const Texture texture = Texture::zeros({8, 8}, {.device = device});
    const Texture handed_texture = Texture::empty_like(texture);
    const Texture wrapped_texture =
        wrap_image(application->image({8, 8}, VK_IMAGE_USAGE_TRANSFER_SRC_BIT), device);
    const Sampler sampler({.device = device});
    const Kernel kernel = step(device);
    kernel.set({{"data", data}, {"scale", 3}, {"add", 7}});
    const Graph graph = record([&] { kernel.dispatch(1); }, device);
    const Graph outer = record([&] { graph.replay(2); }, device);
    const Profile profile(device);
    outer.replay();
    const Shader painter(R"(
        @group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(1) var how: sampler;
        @fragment fn main(@location(0) at: vec2f) -> @location(0) vec4f {
            return textureSample(picture, how, at);
        })");
    const auto paint = [&] {
        draw(painter, handed_texture, {.bind = {{"picture", texture}, {"how", sampler}}});
    };
    paint();
    hand_out(handed);
    hand_out(handed_texture);
    const Future future = data.read_async();
    if (device.info().has("bufferDeviceAddress")) {
        const Buffer pointee(random_words(4), device);
        wrapped.write(Words{static_cast<std::uint32_t>(pointee.address())});
    }
    const Timer timer(device);
    kernel.dispatch(1);
    const Buffer deferred = data + 1;

    release_device(device);
    release_device(device);
    application.reset();  // The validation layer would report any object that is left.

    EXPECT_EQ(profile.kernels().size(), 2);
    const std::vector<std::function<void()>> uses{
        [&] { data.read(); },
        [&] { data.write(random_words(64)); },
        [&] { data.clear(); },
        [&] { data.read_async(); },
        [&] { data.as_bytes(); },
        [&] { to_dlpack(data, {.on_host = true}); },
        [&] { (data * 2).read(); },
        [&] { deferred.read(); },
        [&] { handed.read(); },
        [&] { wrapped.read(); },
        [&] { future.result(); },
        [&] { texture.read(); },
        [&] { texture.fill({1}); },
        [&] { wrapped_texture.read(); },
        [&] { kernel.dispatch(1); },
        [&] { kernel.run(60, {{"add", 1}}); },
        [&] { step(device); },
        [&] { graph.replay(); },
        [&] { outer.replay(3); },
        [&] { Graph(device).begin(); },
        [&] { timer.seconds(); },
        [&] { Timer{device}; },
        [&] { Sampler({.filter = Filter::nearest, .device = device}); },
        [&] { Buffer::bytes(4, device); },
        [&] { Texture::empty({4, 4}, {.device = device}); },
        [&] { hand_out(data); },
        [&] { take_back(handed); },
        [&] { vulkan_device(device); },
        [&] { device.sync(); },
        [&] { device.trim(); },
        paint,
    };
    for (std::size_t i = 0; i < uses.size(); ++i)
        EXPECT_THAT(uses[i], ThrowsMessage<DeviceError>(HasSubstr("released"))) << "Use " << i;
    sync();
}

TEST(Release, ItFinishesTheWorkWhileAnotherThreadDropsObjects) {
    Application application;
    const Device device = adopt_device(application.vulkan);
    const MappedBuffer mine = application.buffer(random_words(64), storage_usage);
    const Buffer wrapped = wrap_buffer(mine.vulkan, device);
    step(device).run(64, {{"data", wrapped}, {"scale", 3}, {"add", 7}});
    hand_out(wrapped);
    std::vector<Resource> garbage;
    for (int i = 0; i < 200; ++i) {
        garbage.push_back(Buffer::bytes(256, device));
        garbage.push_back(Texture::empty({4, 4}, {.device = device}));
    }
    const std::jthread finalizer([&] { garbage.clear(); });
    release_device(device);
    EXPECT_EQ(mine.contents(), stepped(random_words(64), 3, 7));
}

TEST(Release, AShadersFaultIsThrownAfterwards) {
    const Application application;
    const Device device = adopt_device(application.vulkan);
    const Shader stray(R"(
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(1) fn main() { data[data[0] + 100] = 1; })");
    const Kernel kernel(stray, {.device = device, .checked = true});
    kernel.run(1, {{"data", Buffer::bytes(16, device)}});
    EXPECT_THROW(release_device(device), BoundsError);
    EXPECT_THAT([&] { device.sync(); }, ThrowsMessage<DeviceError>(HasSubstr("released")));
}

TEST(Release, ATensorThatSharesMemoryPreventsIt) {
    const Application application;
    const Device device = adopt_device(application.vulkan);
    const Buffer data(random_words(64), device);
    DLManagedTensorVersioned* tensor = nullptr;
    try {
        tensor = to_dlpack(data, {.copy = false});
    } catch (const BindingError& error) {
        GTEST_SKIP() << error.what();
    }
    EXPECT_THAT([&] { release_device(device); }, ThrowsMessage<Error>(HasSubstr("DLPack")));
    EXPECT_THAT([&] { hand_out(data); }, ThrowsMessage<Error>(HasSubstr("DLPack")));
    tensor->deleter(tensor);
    EXPECT_EQ(words_of(data), random_words(64));
    hand_out(data);
    EXPECT_THAT([&] { to_dlpack(data); }, ThrowsMessage<Error>(HasSubstr("handed out")));
    release_device(device);
}

TEST(OwnDevice, AnApplicationCanUseItsQueue) {
    const Device device("");
    Application application(vulkan_device(device));
    const Buffer data(random_words(300), device);
    step(device).run(300, {{"data", data}, {"scale", 3}, {"add", 7}});
    EXPECT_EQ(application.read(hand_out(data)), stepped(random_words(300), 3, 7));

    const Device second = adopt_device(application.vulkan);
    EXPECT_EQ(second.info().features, device.info().features);
    const Buffer there = wrap_buffer(hand_out(data), {300}, data.dtype(), second);
    step(second).run(300, {{"data", there}, {"scale", 5}, {"add", 1}});
    take_back(data, hand_out(there).ready);
    EXPECT_EQ(words_of(data), stepped(stepped(random_words(300), 3, 7), 5, 1));
}

TEST(OwnDevice, MisuseOfItsLockIsAnErrorAndNoDeadlock) {
    const Device device("");
    const VulkanDevice vulkan = vulkan_device(device);
    const Buffer data(random_words(64), device);
    step(device).run(64, {{"data", data}, {"scale", 3}, {"add", 7}});
    data.slice(0, 1).clear();
    EXPECT_THROW(vulkan.unlock_queue(), DeviceError);
    vulkan.lock_queue();
    EXPECT_THROW(vulkan.lock_queue(), DeviceError);
    EXPECT_THAT([&] { data.read(); }, ThrowsMessage<DeviceError>(HasSubstr("holds its lock")));
    EXPECT_THAT([&] { hand_out(data); }, ThrowsMessage<DeviceError>(HasSubstr("holds its lock")));
    vulkan.unlock_queue();
    Words expected = stepped(random_words(64), 3, 7);
    expected[0] = 0;
    EXPECT_EQ(words_of(data), expected);
}

}  // namespace
}  // namespace pumice
