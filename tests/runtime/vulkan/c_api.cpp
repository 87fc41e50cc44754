// What pumice/vulkan.h adds to the C++ API. examples/shared_device.c covers its ordinary use.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "pumice/vulkan.h"
#include "runtime/vulkan/application.hpp"

namespace pumice {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// This has a device of pumice's, and its description.
class VulkanInC : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(pumice_device_open(nullptr, &own), PUMICE_OK);
        ASSERT_EQ(pumice_vulkan_get_device(own, &vulkan, sizeof vulkan), PUMICE_OK);
    }
    void TearDown() override { pumice_device_release(own); }

    pumice_device* own = nullptr;
    pumice_vulkan_device vulkan{};
};

TEST_F(VulkanInC, ABufferPassesToADeviceThatSharesTheQueueAndItsLock) {
    pumice_device* second = nullptr;
    ASSERT_EQ(pumice_vulkan_adopt_device(&vulkan, nullptr, &second), PUMICE_OK);
    const Words words = random_words(100);
    Words seen(words.size());
    const std::uint64_t count = words.size();
    pumice_array array{
        .data = words.data(), .scalar = PUMICE_SCALAR_U32, .ndim = 1, .shape = &count};
    const pumice_value value{.kind = PUMICE_VALUE_ARRAY, .array = &array};
    pumice_buffer *first = nullptr, *bytes = nullptr;
    ASSERT_EQ(pumice_buffer_create(own, &value, &first), PUMICE_OK);
    pumice_vulkan_buffer handed{};
    ASSERT_EQ(pumice_vulkan_hand_out_buffer(first, &handed, sizeof handed), PUMICE_OK);
    ASSERT_EQ(
        pumice_vulkan_wrap_buffer(second, &handed, PUMICE_SCALAR_NONE, nullptr, nullptr, 0, &bytes),
        PUMICE_OK);
    array.data = seen.data();
    array.writable = 1;

    ASSERT_EQ(vulkan.lock_queue(vulkan.user_data), PUMICE_OK);
    EXPECT_EQ(pumice_buffer_read_into(bytes, &array), PUMICE_ERROR_DEVICE);
    EXPECT_THAT(pumice_last_error(), HasSubstr("lock_queue gave"));
    EXPECT_EQ(vulkan.unlock_queue(vulkan.user_data), PUMICE_OK);
    EXPECT_EQ(vulkan.unlock_queue(vulkan.user_data), PUMICE_ERROR_DEVICE);
    EXPECT_EQ(pumice_buffer_read_into(bytes, &array), PUMICE_OK);
    EXPECT_EQ(seen, words);

    EXPECT_EQ(pumice_vulkan_release_device(second), PUMICE_OK);
    EXPECT_EQ(pumice_buffer_clear(first), PUMICE_ERROR);
    EXPECT_EQ(pumice_vulkan_take_back_buffer(first, nullptr), PUMICE_OK);
    EXPECT_EQ(pumice_buffer_clear(first), PUMICE_OK);
    pumice_buffer_release(first);
    pumice_buffer_release(bytes);
    pumice_device_release(second);
}

TEST_F(VulkanInC, TheQueuesLockOutlivesTheHandleButNotTheDevice) {
    const Words words = random_words(4);
    const std::uint64_t count = words.size();
    const pumice_array array{.data = const_cast<std::uint32_t*>(words.data()),
                             .scalar = PUMICE_SCALAR_U32,
                             .ndim = 1,
                             .shape = &count};
    const pumice_value value{.kind = PUMICE_VALUE_ARRAY, .array = &array};
    pumice_buffer* buffer = nullptr;
    ASSERT_EQ(pumice_buffer_create(own, &value, &buffer), PUMICE_OK);
    pumice_device_release(std::exchange(own, nullptr));
    EXPECT_EQ(vulkan.lock_queue(vulkan.user_data), PUMICE_OK);
    EXPECT_EQ(vulkan.unlock_queue(vulkan.user_data), PUMICE_OK);
    pumice_buffer_release(buffer);
    EXPECT_EQ(vulkan.lock_queue(vulkan.user_data), PUMICE_ERROR_DEVICE);
}

TEST_F(VulkanInC, NeedsAreListedByName) {
    const char* const unwanted = "robustBufferAccess";
    const pumice_strings disable{&unwanted, 1};
    for (const pumice_strings* given : {&disable, static_cast<const pumice_strings*>(nullptr)}) {
        pumice_vulkan_needs* needs = nullptr;
        ASSERT_EQ(pumice_vulkan_needs_create(&vulkan, given, &needs), PUMICE_OK);
        pumice_vulkan_needs_info info{};
        ASSERT_EQ(pumice_vulkan_needs_get_info(needs, &info, sizeof info), PUMICE_OK);
        const auto names = [](const pumice_strings& it) {
            return std::vector<std::string>(it.items, it.items + it.count);
        };
        EXPECT_THAT(names(info.required), Contains("timelineSemaphore"));
        EXPECT_THAT(names(info.wanted), Contains(unwanted).Times(given == nullptr ? 1 : 0));
        pumice_vulkan_needs_release(needs);
    }
}

TEST_F(VulkanInC, NullAndZeroedArgumentsAreErrors) {
    constexpr pumice_status invalid = PUMICE_ERROR_INVALID_ARGUMENT;
    pumice_device* device = nullptr;
    pumice_buffer* buffer = nullptr;
    pumice_texture* texture = nullptr;
    pumice_vulkan_needs* needs = nullptr;
    pumice_vulkan_needs_info info{};
    pumice_vulkan_buffer no_buffer{};
    pumice_vulkan_image no_image{};
    const pumice_vulkan_device no_device{}, extended{.next = &info};
    const auto wrap = [&](const pumice_vulkan_buffer* it) {
        return pumice_vulkan_wrap_buffer(own, it, PUMICE_SCALAR_NONE, nullptr, nullptr, 0, &buffer);
    };
    EXPECT_EQ(pumice_vulkan_needs_create(nullptr, nullptr, &needs), invalid);
    EXPECT_EQ(pumice_vulkan_needs_create(&no_device, nullptr, &needs), PUMICE_ERROR_VALUE);
    EXPECT_EQ(pumice_vulkan_needs_get_info(nullptr, &info, sizeof info), invalid);
    EXPECT_EQ(pumice_vulkan_adopt_device(&extended, nullptr, &device), invalid);
    EXPECT_EQ(pumice_vulkan_adopt_device(&no_device, nullptr, &device), PUMICE_ERROR_VALUE);
    EXPECT_EQ(pumice_vulkan_release_device(nullptr), invalid);
    EXPECT_EQ(pumice_vulkan_release_device(own), PUMICE_ERROR_VALUE);
    EXPECT_EQ(pumice_vulkan_get_device(own, &vulkan, 8), invalid);
    EXPECT_EQ(wrap(nullptr), invalid);
    EXPECT_EQ(wrap(&no_buffer), PUMICE_ERROR_VALUE);
    EXPECT_EQ(pumice_vulkan_wrap_image(own, nullptr, &texture), invalid);
    EXPECT_EQ(pumice_vulkan_wrap_image(own, &no_image, &texture), PUMICE_ERROR_VALUE);
    EXPECT_EQ(pumice_vulkan_hand_out_buffer(nullptr, &no_buffer, sizeof no_buffer), invalid);
    EXPECT_EQ(pumice_vulkan_hand_out_texture(nullptr, VK_IMAGE_LAYOUT_GENERAL, &no_image,
                                             sizeof no_image),
              invalid);
    EXPECT_EQ(pumice_vulkan_take_back_buffer(nullptr, nullptr), invalid);
    EXPECT_EQ(pumice_vulkan_take_back_texture(nullptr, VK_IMAGE_LAYOUT_GENERAL, nullptr), invalid);
}

}  // namespace
}  // namespace pumice
