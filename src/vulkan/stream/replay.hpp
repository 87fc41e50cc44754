#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "vulkan/stream/stream.hpp"

namespace pumice::vulkan {

/// A Replay submits the command buffers of a graph, and of the graphs that it replays in turn, for
/// one call of Stream::replay.
///
/// A submission takes as many command buffers as fit the limits of a batch, so it may hold many
/// runs of the graph, or only a part of one. The open batch goes first in it, and measures how long
/// it takes: see batch_duration.hpp. Ctrl-C takes effect between submissions.
class Replay {
public:
    Replay(Stream& stream, Recording& graph);

    void run(std::uint64_t times);

private:
    /// Adds one run of `graph`, and submits whenever the submission is full.
    void add(const Recording& graph);
    void add(const Recording::Step& step);
    bool is_full() const;
    /// Submits the steps that have been added. `ends_run` says whether they end a run of the graph.
    void submit(bool ends_run);
    /// Submits the steps' commands as a part of the open batch, where a profile can time them.
    void submit_timed();

    Stream* stream_;
    Recording* graph_;
    /// This is held from the first submission of a run to its last, since another thread's run of
    /// the same graph would overwrite the temporaries.
    std::unique_lock<InterruptibleMutex> turn_;
    /// This is held while there are steps to submit.
    StreamLock lock_;
    std::vector<const Recording::Step*> steps_;
    std::size_t command_count_ = 0;
    bool is_paced_ = false;
    bool run_is_split_ = false;
};

}  // namespace pumice::vulkan
