#pragma once

#include <memory>

#include "vulkan/device/api.hpp"
#include "vulkan/stream/tracked.hpp"
#include "vulkan/stream/waiting_mutex.hpp"

namespace pumice::vulkan {

/// Two readings of the device's clock. See Timer.
class Timestamps : public Tracked {
public:
    explicit Timestamps(std::shared_ptr<Context> context);
    ~Timestamps() override;

    void start();
    void stop();
    double seconds();

private:
    VkQueryPool queries_ = VK_NULL_HANDLE;
    WaitingMutex mutex_{"Timer"};
    /// The batch that takes the second reading; 0 while running.
    Ticket stopped_ = 0;
};

}  // namespace pumice::vulkan
