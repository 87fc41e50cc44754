#pragma once

#include <memory>

#include "pumice/device.hpp"
#include "pumice/export.hpp"

namespace pumice {

namespace vulkan {
class Timestamps;
}

/// A Timer measures the work given between `start` and `stop`, on the device's own clock.
class PUMICE_API Timer {
public:
    /// Makes a Timer and starts it.
    explicit Timer(const Device& device = {});

    /// Restarts the timer.
    void start() const;
    void stop() const;
    /// Stops the timer if it is still running, waits for the work, and returns its duration.
    double seconds() const;

private:
    std::shared_ptr<vulkan::Timestamps> timestamps_;
};

}  // namespace pumice
