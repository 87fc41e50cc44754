#include "vulkan/stream/encoder.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace pumice::vulkan {
namespace {

constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

template <class T>
bool same_bytes(const std::vector<T>& a, const std::vector<T>& b) {
    return a.size() == b.size() &&
           (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

void write_barrier(const DeviceApi& api, VkCommandBuffer commands, const Barrier& barrier) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, barrier.source_access,
                                 barrier.target_access};
    api.CmdPipelineBarrier(commands, barrier.source_stages, barrier.target_stages, 0, 1, &memory, 0,
                           nullptr, 0, nullptr);
}

}  // namespace

Encoder::Encoder(const DeviceApi& api, std::uint32_t queue_family, TrackingState& tracking)
    : api_(&api), tracking_(&tracking), descriptor_pools_(api) {
    constexpr std::string_view action = "make a command buffer";
    VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    pool.queueFamilyIndex = queue_family;
    check(api.CreateCommandPool(api.device, &pool, nullptr, &pool_), action);
    VkCommandBufferAllocateInfo buffer{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO};
    buffer.commandPool = pool_;
    buffer.commandBufferCount = 1;
    const VkResult result = api.AllocateCommandBuffers(api.device, &buffer, &commands_);
    if (result != VK_SUCCESS) {
        api.DestroyCommandPool(api.device, pool_, nullptr);
        fail(result, action);
    }
}

Encoder::~Encoder() { api_->DestroyCommandPool(api_->device, pool_, nullptr); }

void Encoder::begin() {
    constexpr std::string_view action = "start a command buffer";
    check(api_->ResetCommandPool(api_->device, pool_, 0), action);
    descriptor_pools_.reset();
    if (!ProfileLog::any_active()) timings_.reset();
    VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    info.flags = tracking_->is_graph ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                     : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    check(api_->BeginCommandBuffer(commands_, &info), action);
    work_ = 0;
    bound_pipeline_ = VK_NULL_HANDLE;
}

VkResult Encoder::end() {
    // A semaphore alone does not make the device's writes visible to the host. The barrier that
    // does adds a microsecond or two to a wait, so a batch gets it only if the host needs it.
    if (tracking_->is_graph || tracking_->last_write_for_host == ticket_) {
        write_barrier(*api_, commands_,
                      {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                       VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_HOST_READ_BIT});
    }
    return api_->EndCommandBuffer(commands_);
}

void Encoder::record(const Barrier& barrier) {
    emit({}, [barrier](const DeviceApi& api, VkCommandBuffer commands) {
        write_barrier(api, commands, barrier);
    });
}

void Encoder::repeat(const Encoder& recorded) {
    bound_pipeline_ = VK_NULL_HANDLE;
    tracking_->last_write_for_host = ticket_;
    for (const SavedCommand& command : recorded.saved_) emit(command.label, command.write);
}

BatchTimings& Encoder::timings() {
    if (!timings_) timings_ = std::make_unique<BatchTimings>(*tracking_->context);
    return *timings_;
}

bool Encoder::begin_timing(const CommandLabel& label) {
    if (tracking_->is_graph || label.name.empty()) return false;
    auto logs = ProfileLog::active_for(*tracking_->context);
    if (logs.empty()) return false;
    timings().begin(commands_, label, std::move(logs));
    return true;
}

void Encoder::note_dispatch(const std::shared_ptr<DispatchCost>& cost, double threads) {
    ++tracking_->dispatch_count;
    note_shader_run(cost, threads);
}

void Encoder::note_shader_run(const std::shared_ptr<DispatchCost>& cost, double threads) {
    if (tracking_->is_graph) return;
    // The cap avoids overflow. Any amount near it ends the batch anyway.
    add_work(static_cast<std::uint64_t>(std::min(threads, 1e15)));
    duration_.add(cost, threads);
}

void Encoder::full_barrier() {
    tracking_->hazards.order_before(all_stage_groups);
    record({VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            VK_ACCESS_MEMORY_WRITE_BIT, any_access});
    needs_full_barrier_ = false;
}

void Encoder::hand_over(TrackedResource& resource, bool to_application) {
    tracking_->hazards.order_before(all_stage_groups);
    // The application may read memory that it has mapped.
    record({VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_MEMORY_WRITE_BIT, any_access | VK_ACCESS_HOST_READ_BIT});
    // This batch stands for the application's writes, so the host waits for it before it reads or
    // writes mapped memory.
    note_use(*resource.usage_, !to_application);
    resource.is_handed_out_ = to_application;
    if (!to_application) resource.set_contents(Contents::defined);
}

AccessTimes& Encoder::access_times_of(TrackedResource& resource) {
    if (!tracking_->is_graph) return resource.usage_->access_times;
    TrackingState::GraphResource& kept = tracking_->graph_resources[&resource];
    if (!kept.resource) kept.resource = resource.shared_from_this();
    return kept.access_times;
}

void Encoder::check_contents(const ResourceUse& use) {
    TrackedResource& resource = *use.resource;
    if (!resource.refuses(use.stage_group, use.writes)) return;
    if (!tracking_->is_graph) resource.throw_unreadable();
    if (access_times_of(resource).write == 0) tracking_->graph_resources[&resource].unmet_use = use;
}

void Encoder::note_recorded_write(TrackedResource& resource) {
    if (tracking_->new_resources.contains(&resource)) {
        resource.set_contents(Contents::made_by_replay);
    } else if (resource.contents() == Contents::undefined) {
        resource.set_contents(Contents::undefined_until_replay);
    }
}

void Encoder::note_use(Usage& usage, bool writes) {
    if (usage.is_shared()) tracking_->touched_shared_memory = true;
    if (writes && usage.is_read_by_host) tracking_->last_write_for_host = ticket_;
    usage.note_use(ticket_, writes);
}

void Encoder::keep_alive(TrackedResource& object) {
    if (tracking_->is_graph) {
        access_times_of(object);
    } else {
        object.usage_->last_use = ticket_;
    }
}

void Encoder::prepare(std::span<const ResourceUse> uses) { prepare(uses, StageGroup::compute, {}); }

void Encoder::prepare(std::span<const ResourceUse> uses, StageGroup stage_group,
                      PointerUse pointers) {
    TrackingState& tracking = *tracking_;
    HazardTracker& hazards = tracking.hazards;
    const bool follows_pointers = pointers.reads || pointers.writes;
    if (tracking.is_graph && (follows_pointers || needs_full_barrier_)) {
        full_barrier();
        tracking.graph_follows_pointers = true;
        tracking.graph_writes_through_pointers |= pointers.writes;
        needs_full_barrier_ = follows_pointers;
    }

    StageGroupMask blocked = 0;
    bool all_defined = true;
    for (const ResourceUse& use : uses) {
        if (use.resource->is_wrapped()) use.resource->require_usage_for(use);
        if (use.resource->contents() != Contents::defined || use.resource->is_handed_out()) {
            check_contents(use);
            all_defined = false;
        }
        if (hazards.conflicts(access_times_of(*use.resource), use.stage_group, use.writes)) {
            blocked |= bit(use.stage_group);
        }
    }
    if (follows_pointers &&
        hazards.conflicts(tracking.addressable.access_times, stage_group, pointers.writes)) {
        blocked |= bit(stage_group);
    }
    if (blocked != 0 && tracking.places_barriers) {
        record(hazards.order_before(blocked));
        ++tracking.barrier_count;
    }

    for (const ResourceUse& use : uses) {
        hazards.note_access(access_times_of(*use.resource), use.stage_group, use.writes);
        if (tracking.is_graph) {
            if (use.writes) note_recorded_write(*use.resource);
        } else {
            note_use(*use.resource->usage_, use.writes);
            if (use.writes && !all_defined) use.resource->note_write();
        }
    }
    if (follows_pointers) {
        hazards.note_access(tracking.addressable.access_times, stage_group, pointers.writes);
        note_use(tracking.addressable, pointers.writes);
    }
}

void Encoder::bind(TrackedResource& owner, VkPipeline pipeline, PipelineLayout& layout,
                   const Arguments& arguments) {
    const bool computes = layout.bind_point_ == VK_PIPELINE_BIND_POINT_COMPUTE;
    prepare(arguments.uses, computes ? StageGroup::compute : StageGroup::graphics,
            arguments.pointers);

    // Handles cannot be recycled while this batch is open, so equal handles are the same objects.
    const bool new_pipeline = pipeline != bound_pipeline_;
    if (new_pipeline) {
        keep_alive(owner);
        keep_alive(layout);
        emit({}, [point = layout.bind_point_, pipeline](const DeviceApi& api,
                                                        VkCommandBuffer commands) {
            api.CmdBindPipeline(commands, point, pipeline);
        });
        bound_pipeline_ = pipeline;
    }
    if (!arguments.descriptors.empty() &&
        (new_pipeline || !same_bytes(arguments.descriptors, bound_descriptors_))) {
        bound_pipeline_ = VK_NULL_HANDLE;  // If binding throws, the next command binds afresh.
        bind_descriptors(layout, arguments.descriptors);
        bound_descriptors_ = arguments.descriptors;
        bound_pipeline_ = pipeline;
    }
    const std::vector<std::byte>& constants = arguments.push_constants;
    if (!constants.empty() && (new_pipeline || !same_bytes(constants, bound_constants_))) {
        emit({}, std::span(constants),
             [layout = &layout](const DeviceApi& api, VkCommandBuffer commands, auto bytes) {
                 api.CmdPushConstants(commands, layout->handle(), layout->stages_, 0,
                                      static_cast<std::uint32_t>(bytes.size()), bytes.data());
             });
        bound_constants_ = constants;
    }
}

void Encoder::bind_descriptors(const PipelineLayout& layout,
                               std::span<const Descriptor> descriptors) {
    if (layout.uses_push_descriptors_) {
        emit({}, descriptors,
             [layout = &layout](const DeviceApi& api, VkCommandBuffer commands, auto pushed) {
                 api.CmdPushDescriptorSetWithTemplateKHR(commands, layout->handles_.update,
                                                         layout->handle(), 0, pushed.data());
             });
        return;
    }
    VkDescriptorSet set = descriptor_pools_.allocate(layout.handles_.set, layout.pool_sizes_);
    api_->UpdateDescriptorSetWithTemplate(api_->device, set, layout.handles_.update,
                                          descriptors.data());
    emit({}, [layout = &layout, set](const DeviceApi& api, VkCommandBuffer commands) {
        api.CmdBindDescriptorSets(commands, layout->bind_point_, layout->handle(), 0, 1, &set, 0,
                                  nullptr);
    });
}

}  // namespace pumice::vulkan
