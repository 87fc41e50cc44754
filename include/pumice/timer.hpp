#pragma once

#include <memory>

#include "pumice/device.hpp"
#include "pumice/export.hpp"

namespace pumice {

namespace vulkan {
class Timestamps;
}

/// Measures, on the device's own clock, the work given between `start` and `stop`.
class PUMICE_API Timer {
public:
    /// Starts at once.
    explicit Timer(const Device& device = {});

    /// Starts again.
    void start() const;
    void stop() const;
    /// Stops if still running, and waits for the work.
    double seconds() const;

private:
    std::shared_ptr<vulkan::Timestamps> timestamps_;
};

}  // namespace pumice
