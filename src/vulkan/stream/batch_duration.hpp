#pragma once

// Keeps batches short enough for the driver's watchdog.
//
// A driver kills a submission that runs for seconds, and the device is then lost. Dispatches that
// are each safe must not add up to that in one batch. So every pipeline remembers how long its
// dispatches took, and the stream submits a batch once its estimated duration reaches a limit.
// Draws count as dispatches here, and so do the command buffers of a graph that is replayed often.

#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

namespace pumice::vulkan {

/// A batch is submitted once it may run for this long. The strictest watchdogs allow 2 seconds.
constexpr double max_batch_seconds = 0.25;

/// A DispatchCost is an upper bound on the time of one dispatch of a pipeline, measured on the last
/// batch that used the pipeline. The stream's lock guards it.
class DispatchCost {
    friend class BatchDuration;

    /// It starts at the limit, so that each dispatch ends its batch until one has been measured.
    double seconds_ = max_batch_seconds;
    /// The mean number of invocations of the dispatches that were measured.
    double threads_ = 1;
    /// The index of this pipeline's entry in the open batch, which spares a search. It may be left
    /// over from an earlier batch.
    std::size_t entry_index_ = 0;
};

/// A BatchDuration estimates how long one batch will run. When the batch has finished, it updates
/// the DispatchCost of each pipeline in it.
class BatchDuration {
public:
    /// Adds a dispatch to the estimate. `threads` is 0 if the number of invocations is not known.
    void add(const std::shared_ptr<DispatchCost>& cost, double threads);
    bool reaches_limit() const { return estimated_seconds_ >= max_batch_seconds; }

    void submitted() { submit_time_ = Clock::now(); }
    /// Updates the costs, and resets the estimate. Each pipeline is charged all the time since the
    /// submission, which errs on the safe side.
    void finished();

private:
    using Clock = std::chrono::steady_clock;
    /// An Entry sums up one pipeline's dispatches in this batch.
    struct Entry {
        std::shared_ptr<DispatchCost> cost;
        double dispatches = 0, threads = 0;
    };

    std::vector<Entry> entries_;
    double estimated_seconds_ = 0;
    Clock::time_point submit_time_;
};

}  // namespace pumice::vulkan
