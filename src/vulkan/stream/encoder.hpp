#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "vulkan/device/api.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/hazards.hpp"
#include "vulkan/stream/pace.hpp"
#include "vulkan/stream/tracked.hpp"

namespace pumice::vulkan {

/// What the command buffers of one sequence of work share: the stream's batches, or one graph.
struct Sequence {
    /// The resources of a graph, which it keeps alive and stamps apart from the stream.
    struct Kept {
        std::shared_ptr<Tracked> resource;
        Stamps stamps;
    };

    Hazards hazards;
    /// Stands for all the memory that shaders can reach by address.
    Usage addressable;
    bool is_graph = false;
    /// Of a graph: whether any of its commands reaches that memory.
    bool follows_pointers = false;
    std::unordered_map<const Tracked*, Kept> kept;
    /// Of the stream: whether the last command touched memory that is on loan.
    bool touched_loan = false;
    bool places_barriers = true;
    std::uint64_t barriers = 0, dispatches = 0;
};

/// One command buffer. Before each command, `prepare` or `bind` says what it touches.
class Encoder {
public:
    Encoder(const DeviceApi& api, std::uint32_t queue_family, Sequence& sequence);
    Encoder(const Encoder&) = delete;
    Encoder& operator=(const Encoder&) = delete;
    ~Encoder();

    const DeviceApi& api() const { return *api_; }
    VkCommandBuffer commands() const { return commands_; }

    /// Records a barrier if the next command conflicts with earlier ones, and notes its uses.
    void prepare(std::span<const Use> uses);
    void prepare(std::initializer_list<Use> uses) { prepare(std::span(uses.begin(), uses.size())); }
    /// Notes that the next command needs this object to exist, and no more.
    void keep(Tracked& object);
    /// `prepare` for the arguments' uses, then binds whatever is not bound already.
    void bind(Tracked& owner, VkPipeline pipeline, PipelineLayout& layout,
              const Arguments& arguments);
    /// Orders all earlier work ahead of all later work.
    void full_barrier();

    /// Says how much the last command does, in threads or in 4-byte words. A batch with much to do
    /// is submitted at once, so that the device starts on it and no batch runs for long.
    void add_work(std::uint64_t amount) { work_ += amount; }
    /// Follows a command that runs shaders. `threads` is 0 if the count is not known.
    void add_run(const std::shared_ptr<Pace>& pace, double threads);
    /// The same, for a dispatch.
    void count_dispatch(const std::shared_ptr<Pace>& pace, double threads);

private:
    friend class Stream;
    friend class Recording;

    void begin(Ticket ticket);
    VkResult end();
    void prepare(std::span<const Use> uses, Engine engine, PointerUse pointers);
    Stamps& stamps_of(Tracked& resource);
    void note(Usage& usage, bool writes);
    void record(const Barrier& barrier);
    void bind_descriptors(const PipelineLayout& layout, std::span<const Descriptor> descriptors);

    const DeviceApi* api_;
    Sequence* sequence_;
    VkCommandPool pool_ = VK_NULL_HANDLE;
    VkCommandBuffer commands_ = VK_NULL_HANDLE;
    DescriptorPools descriptor_pools_;
    Ticket ticket_ = 0;
    std::uint64_t work_ = 0;
    BatchTime time_;
    /// In a graph, a command that uses addresses stands between full barriers.
    bool owes_barrier_ = false;

    VkPipeline bound_pipeline_ = VK_NULL_HANDLE;
    std::vector<Descriptor> bound_descriptors_;
    std::vector<std::byte> bound_constants_;
};

}  // namespace pumice::vulkan
