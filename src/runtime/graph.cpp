#include "pumice/graph.hpp"

#include <mutex>
#include <utility>

#include "pumice/error.hpp"
#include "vulkan/device/context.hpp"

namespace pumice {

/// A GraphState is what the copies of a Graph share: the recording in progress, if there is one,
/// and the last recording that was completed.
class runtime::GraphState {
public:
    explicit GraphState(Device device) : device_(std::move(device)) {}
    GraphState(const GraphState&) = delete;
    GraphState& operator=(const GraphState&) = delete;
    ~GraphState() {
        if (open_ && open_.get() == vulkan::Recording::active()) open_->end(false);
    }

    void begin() {
        const std::scoped_lock lock(mutex_);
        if (open_) throw Error("This graph is being recorded already.");
        auto recording = std::make_shared<vulkan::Recording>(device_.context());
        recording->begin();
        open_ = std::move(recording);
    }

    void end(bool complete) {
        const std::scoped_lock lock(mutex_);
        if (!open_ || open_.get() != vulkan::Recording::active()) {
            throw Error("Cannot end a graph that this thread is not recording.");
        }
        auto recording = std::exchange(open_, nullptr);
        recording->end(complete);
        if (complete) recorded_ = std::move(recording);
    }

    void replay(std::uint64_t times) {
        std::unique_lock lock(mutex_);
        const std::shared_ptr<vulkan::Recording> recording = recorded_;
        lock.unlock();
        if (!recording)
            throw Error("Cannot replay a graph whose recording has not been completed.");
        device_.context()->stream().replay(*recording, times);
    }

private:
    Device device_;
    std::mutex mutex_;
    std::shared_ptr<vulkan::Recording> open_, recorded_;
};

Graph::Graph(const Device& device) : state_(std::make_shared<runtime::GraphState>(device)) {}

void Graph::begin() const { state_->begin(); }
void Graph::end() const { state_->end(true); }
void Graph::cancel() const { state_->end(false); }
void Graph::replay(std::uint64_t times) const { state_->replay(times); }

bool Graph::recording() { return vulkan::Recording::active() != nullptr; }

Graph record(const std::function<void()>& body, const Device& device) {
    Graph graph(device);  // If `body` throws, its destructor drops the recording.
    graph.begin();
    body();
    graph.end();
    return graph;
}

}  // namespace pumice
