#pragma once

// Drivers end a submission that runs for seconds, and the device is lost. Dispatches that are safe
// alone must not add up to that, so each pipeline remembers how slow it has been.

#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

namespace pumice::vulkan {

/// A batch is submitted once it may run for this many seconds. The shortest watchdogs allow 2.
constexpr double longest_batch = 0.25;

/// The most that one dispatch of a pipeline took in the last batch that had any. The stream's lock
/// guards it.
class Pace {
    friend class BatchTime;

    /// Until it is measured, each dispatch ends its batch.
    double seconds_ = longest_batch;
    double threads_ = 1;
    /// Its place among the shares of the open batch, if that share is its own.
    std::size_t share_ = 0;
};

/// Foretells how long one batch runs, and learns from how long it took.
class BatchTime {
public:
    /// `threads` is 0 if the count is not known.
    void add(const std::shared_ptr<Pace>& pace, double threads);
    bool long_enough() const { return expected_ >= longest_batch; }

    void submitted() { start_ = Clock::now(); }
    /// The batch has finished by now. The time since its submission bounds that of each dispatch.
    void finished();

private:
    using Clock = std::chrono::steady_clock;
    struct Share {
        std::shared_ptr<Pace> pace;
        double dispatches = 0, threads = 0;
    };

    std::vector<Share> shares_;
    double expected_ = 0;
    Clock::time_point start_;
};

}  // namespace pumice::vulkan
