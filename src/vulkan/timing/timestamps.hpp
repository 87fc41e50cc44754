#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "vulkan/device/api.hpp"
#include "vulkan/device/physical_device.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

/// Throws a FeatureError, "<user> needs timestamps...", unless the device's queue writes them.
void require_timestamps(const PhysicalDevice& device, std::string_view user);
/// Makes a pool of timestamp queries. `action` is for the message of a DeviceError.
VkQueryPool make_timestamp_pool(const DeviceApi& api, std::uint32_t count, std::string_view action);
/// Reads the first queries of a pool, which finished commands have written.
void read_timestamps(const DeviceApi& api, VkQueryPool pool, std::span<std::uint64_t> ticks,
                     std::string_view action);
double seconds_between(std::uint64_t begin, std::uint64_t end, const PhysicalDevice& device);

/// This is a pair of timestamp queries, which implements pumice::Timer.
class Timestamps final : public TrackedResource {
public:
    explicit Timestamps(std::shared_ptr<Context> context);
    ~Timestamps() override { destroy_objects(); }

    void start();
    void stop();
    double seconds();

private:
    void destroy_objects() noexcept override;

    VkQueryPool queries_ = VK_NULL_HANDLE;
    InterruptibleMutex mutex_{"Timer"};
    /// The batch that writes the second timestamp, or 0 while the timer runs.
    Ticket stop_ticket_ = 0;
};

}  // namespace pumice::vulkan
