#pragma once

#include <memory>

#include "vulkan/device/api.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

/// This is a pair of timestamp queries, which implements pumice::Timer.
class Timestamps : public TrackedResource {
public:
    explicit Timestamps(std::shared_ptr<Context> context);
    ~Timestamps() override;

    void start();
    void stop();
    double seconds();

private:
    VkQueryPool queries_ = VK_NULL_HANDLE;
    InterruptibleMutex mutex_{"Timer"};
    /// The batch that writes the second timestamp, or 0 while the timer runs.
    Ticket stop_ticket_ = 0;
};

}  // namespace pumice::vulkan
