#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "vulkan/device/api.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/batch_duration.hpp"
#include "vulkan/stream/hazards.hpp"
#include "vulkan/stream/tracked_resource.hpp"
#include "vulkan/timing/batch_timings.hpp"

namespace pumice::vulkan {

/// A TrackingState is what carries over from one command to the next, even across command buffers.
/// The stream has one for all its batches, and each graph has its own.
struct TrackingState {
    /// A graph keeps each of its resources alive. It has access times of its own for them, since
    /// its clock is not the stream's.
    struct GraphResource {
        std::shared_ptr<TrackedResource> resource;
        AccessTimes access_times;
        /// The use, if the graph's first one needs contents that were not there when it was
        /// recorded, such as the result of another graph.
        ResourceUse unmet_use;
    };
    /// A NewResource was made while the graph was recorded: see Recording::note_new_resource.
    struct NewResource {
        std::shared_ptr<TrackedResource> resource;
        std::function<void()> record_reset;
    };

    HazardTracker hazards;
    /// The one Usage of all the buffers that shaders can reach by device address.
    Usage addressable;
    bool places_barriers = true;
    std::uint64_t barrier_count = 0, dispatch_count = 0;

    /// The stream sets this, for timing commands. A graph's are timed when it is replayed.
    Context* context = nullptr;
    /// The Encoder sets this for the stream when a command touches a resource that `is_shared`.
    bool touched_shared_memory = false;
    /// The last batch that wrote to a resource which `is_read_by_host`.
    Ticket last_write_for_host = 0;

    bool is_graph = false;
    /// This is set if any command of the graph reaches memory by device address.
    bool graph_follows_pointers = false;
    bool graph_writes_through_pointers = false;
    std::unordered_map<const TrackedResource*, GraphResource> graph_resources;
    std::unordered_map<const TrackedResource*, NewResource> new_resources;
};

/// An Encoder is one command buffer, either a batch of the stream or a graph, that inserts its own
/// barriers. To record a command, first declare what it touches with `prepare` or `bind`, and then
/// pass the call of the vkCmd function to `emit`.
///
/// A graph's Encoder also saves those calls, so that a profile can repeat them between timestamps.
class Encoder {
public:
    Encoder(const DeviceApi& api, std::uint32_t queue_family, TrackingState& tracking);
    Encoder(const Encoder&) = delete;
    Encoder& operator=(const Encoder&) = delete;
    ~Encoder();

    /// These two serve for commands that are neither timed nor ever part of a graph.
    const DeviceApi& api() const { return *api_; }
    VkCommandBuffer commands() const { return commands_; }

    /// Records a command by calling `write(const DeviceApi&, VkCommandBuffer)`. A graph keeps a
    /// copy of `write`, which must therefore capture by value, and own no resource.
    template <class Write>
    void emit(const CommandLabel& label, const Write& write) {
        if (tracking_->is_graph) saved_.push_back({label, write});
        const bool timed = ProfileLog::any_active() && begin_timing(label);
        write(*api_, commands_);
        if (timed) timings_->end(commands_);
    }
    /// Is like `emit`, for a command that takes an array, which `write` gets as a third argument.
    /// Only a graph copies the array.
    template <class T, class Write>
    void emit(const CommandLabel& label, std::span<const T> items, const Write& write) {
        const auto with = [&write](auto array) {
            return
                [write, array = std::move(array)](const DeviceApi& api, VkCommandBuffer commands) {
                    write(api, commands, std::span<const T>(array));
                };
        };
        if (tracking_->is_graph) return emit(label, with(std::vector(items.begin(), items.end())));
        emit(label, with(items));
    }

    /// Records a barrier if the next command conflicts with earlier ones, and notes its uses.
    /// Outside a graph, throws an Error if the command needs Contents that are not there.
    void prepare(std::span<const ResourceUse> uses);
    void prepare(std::initializer_list<ResourceUse> uses) {
        prepare(std::span(uses.begin(), uses.size()));
    }
    /// Keeps an object from being destroyed before the next command has run. It places no barrier.
    void keep_alive(TrackedResource& object);
    /// Calls `prepare` for the arguments' uses. Then binds the pipeline, the descriptors and the
    /// push constants, skipping any that are bound already. `owner` is the object that owns
    /// `pipeline`.
    void bind(TrackedResource& owner, VkPipeline pipeline, PipelineLayout& layout,
              const Arguments& arguments);
    /// Records a barrier that makes all later work wait for all earlier work.
    void full_barrier();
    /// Sets or clears TrackedResource::is_handed_out, and records a barrier between all of pumice's
    /// work and all of the application's. It must not be part of a graph.
    void hand_over(TrackedResource& resource, bool to_application);

    /// Says how much the last command does, in threads or in 4-byte words. A batch with much to do
    /// is submitted at once, so that the device starts on it and no batch runs for long.
    void add_work(std::uint64_t amount) { work_ += amount; }
    /// Adds the draw or dispatch that was just recorded to the batch's work and estimated duration.
    /// `threads` is 0 if the number of invocations is not known.
    void note_shader_run(const std::shared_ptr<DispatchCost>& cost, double threads);
    /// Calls `note_shader_run`, and counts a dispatch in the device's statistics.
    void note_dispatch(const std::shared_ptr<DispatchCost>& cost, double threads);

private:
    friend class Stream;
    friend class Recording;
    friend class Replay;

    struct SavedCommand {
        CommandLabel label;
        std::function<void(const DeviceApi&, VkCommandBuffer)> write;
    };

    /// Resets the command buffer, and starts to record it.
    void begin();
    VkResult end();
    /// Records the saved commands of a graph's Encoder again. Their uses are not noted.
    void repeat(const Encoder& recorded);
    BatchTimings& timings();
    /// Writes the timestamp before a command, and returns true, if a profile is to time it.
    bool begin_timing(const CommandLabel& label);
    void prepare(std::span<const ResourceUse> uses, StageGroup stage_group, PointerUse pointers);
    AccessTimes& access_times_of(TrackedResource& resource);
    void check_contents(const ResourceUse& use);
    void note_recorded_write(TrackedResource& resource);
    void note_use(Usage& usage, bool writes);
    void record(const Barrier& barrier);
    void bind_descriptors(const PipelineLayout& layout, std::span<const Descriptor> descriptors);

    const DeviceApi* api_;
    TrackingState* tracking_;
    VkCommandPool pool_ = VK_NULL_HANDLE;
    VkCommandBuffer commands_ = VK_NULL_HANDLE;
    DescriptorPools descriptor_pools_;
    Ticket ticket_ = 0;
    std::uint64_t work_ = 0;
    BatchDuration duration_;
    std::unique_ptr<BatchTimings> timings_;
    std::vector<SavedCommand> saved_;
    /// This is set in a graph after a command that follows pointers. Such a command stands between
    /// full barriers, since a resource may become addressable after the graph is recorded.
    bool needs_full_barrier_ = false;

    VkPipeline bound_pipeline_ = VK_NULL_HANDLE;
    std::vector<Descriptor> bound_descriptors_;
    std::vector<std::byte> bound_constants_;
};

}  // namespace pumice::vulkan
