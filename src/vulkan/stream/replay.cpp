#include "vulkan/stream/replay.hpp"

#include <utility>

#include "support/interrupt.hpp"
#include "vulkan/device/context.hpp"

namespace pumice::vulkan {
namespace {

/// These bound a submission even if the graph has become far slower since it was measured.
constexpr std::size_t max_command_buffers = 512, max_commands = 16384;

}  // namespace

Replay::Replay(Stream& stream, Recording& graph)
    : stream_(&stream), graph_(&graph), turn_(stream.replay_mutex_, std::defer_lock) {}

void Replay::run(std::uint64_t times) {
    // A single run of a plain graph is one submission, however long it takes.
    is_paced_ = times > 1 || graph_->nested_replay_count() > 0;
    for (; times > 0; --times) {
        if (!turn_) turn_.lock();
        add(*graph_);
        if (times > 1 && !run_is_split_ && !is_full()) continue;
        submit(true);
        if (times > 1) check_interrupt();
    }
}

void Replay::add(const Recording& graph) {
    // This is a loop over a stack, and not a recursion, since graphs may nest to any depth.
    struct Position {
        const Recording* graph;
        std::uint64_t runs_left;
        std::size_t step;
    };
    std::vector<Position> callers;
    for (Position at{&graph, 1, 0};;) {
        if (at.step < at.graph->steps().size()) {
            const Recording::Step& step = at.graph->steps()[at.step++];
            if (step.commands) {
                add(step);
            } else {
                callers.push_back(std::exchange(at, {step.graph, step.times, 0}));
            }
        } else if (--at.runs_left > 0) {
            at.step = 0;
        } else if (callers.empty()) {
            return;
        } else {
            at = callers.back();
            callers.pop_back();
        }
    }
}

void Replay::add(const Recording::Step& step) {
    if (!steps_.empty() && !steps_.back()->is_prologue && is_full()) {
        // The handler of a shader's output might replay a graph, and so need the turn.
        const FaultCheck::Suppression suppression;
        submit(false);
        check_interrupt();
    }
    if (steps_.empty()) {
        lock_ = stream_->lock_for_commands();
        graph_->require_inputs();
    }
    if (is_paced_) stream_->open_batch().duration_.add(step.cost, 0);
    steps_.push_back(&step);
    command_count_ += step.commands->saved_.size();
}

bool Replay::is_full() const {
    return is_paced_ && (steps_.size() >= max_command_buffers || command_count_ >= max_commands ||
                         stream_->open_batch_is_long());
}

void Replay::submit(bool ends_run) {
    Stream& stream = *stream_;
    const bool shared = graph_->touches_shared_memory(stream.tracking_);
    if (shared) stream.wait_for_external_api(lock_);
    if (ProfileLog::active_for(*stream.context_).empty()) {
        std::vector<VkCommandBuffer> buffers;
        buffers.reserve(steps_.size() + 1);
        for (const Recording::Step* step : steps_) buffers.push_back(step->commands->commands());
        stream.submit(std::move(buffers));
    } else {
        submit_timed();
    }
    graph_->note_submission(stream.tracking_, stream.queue_.last_submitted(), ends_run);
    for (const Recording::Step* step : steps_) {
        stream.tracking_.dispatch_count += step->dispatch_count;
        stream.tracking_.barrier_count += step->barrier_count;
    }
    steps_.clear();
    command_count_ = 0;
    run_is_split_ = !ends_run;
    if (ends_run) turn_.unlock();
    if (shared) {
        stream.unlock_and_wait_for_shared_work(lock_);
    } else {
        stream.throttle(lock_);
    }
}

void Replay::submit_timed() {
    Encoder& batch = stream_->open_batch();
    std::size_t timed = 0;
    for (const Recording::Step* step : steps_) {
        for (const Encoder::SavedCommand& command : step->commands->saved_)
            timed += command.label.name.empty() ? 0 : 1;
    }
    batch.timings().reserve(timed);
    // Commands that are in the batch cannot be taken back, and must not run after an error.
    stream_->queue_.mark_lost_on_failure([&] {
        for (const Recording::Step* step : steps_) batch.repeat(*step->commands);
        stream_->submit();
    });
}

}  // namespace pumice::vulkan
