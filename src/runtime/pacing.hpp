#pragma once

// What keeps a long loop on the host responsive.

#include <cstdint>

#include "pumice/device.hpp"

namespace pumice::runtime {

/// Keeps the host only a little ahead of a device, so that progress is true and Ctrl-C stops the
/// work.
class Pacer {
public:
    explicit Pacer(Device device);

    /// Starts the work given so far, and waits for what was given before the last call.
    void step();

private:
    Device device_;
    std::uint64_t last_batch_ = 0;
};

}  // namespace pumice::runtime
