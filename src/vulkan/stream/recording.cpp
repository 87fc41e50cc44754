#include "vulkan/stream/recording.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

thread_local Recording* current = nullptr;

}  // namespace

Recording::Recording(std::shared_ptr<Context> context) : TrackedResource(std::move(context)) {
    require_vulkan();
    tracking_.is_graph = true;
    tracking_.places_barriers = this->context()->physical().places_barriers;
}

void Recording::destroy_objects() noexcept {
    // If Vulkan can no longer be called, the deleter never runs, and the command buffers remain.
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the deleter must allocate as well.
    auto* const commands = new std::pair(std::move(steps_), std::move(encoder_));
    destroy_when_unused([commands](Context& /*context*/) { delete commands; });
}

std::shared_ptr<Encoder> Recording::begin_commands() {
    auto encoder =
        std::make_shared<Encoder>(context()->api(), context()->physical().queue_family, tracking_);
    encoder->begin();
    encoder->full_barrier();
    return encoder;
}

Recording::Step Recording::end_commands() {
    encoder_->full_barrier();
    check(encoder_->end(), "record a graph");
    return {.commands = encoder_,
            .dispatch_count = std::exchange(tracking_.dispatch_count, 0),
            .barrier_count = std::exchange(tracking_.barrier_count, 0),
            .cost = std::make_shared<DispatchCost>()};
}

bool Recording::has_new_commands() const { return encoder_->saved_.size() > 1; }

void Recording::begin() {
    forbid("start another graph");
    encoder_ = begin_commands();
    current = this;
    self_ = shared_from_this();
}

void Recording::end(bool complete) {
    const std::shared_ptr<TrackedResource> self = std::move(self_);
    const auto stop = [](Recording* recording) {
        if (DeferredWork* work = recording->context()->deferred_work()) work->abandon_graph();
        current = nullptr;
        recording->tracking_.new_resources.clear();
    };
    const std::unique_ptr<Recording, decltype(stop)> stopping(this, stop);
    if (!complete) return;
    require_vulkan();
    context()->finish_deferred_work();
    require_intact();
    if (has_new_commands() || steps_.empty()) steps_.push_back(end_commands());
    record_prologue();
}

void Recording::add_replay(Recording& inner, std::uint64_t times) {
    Encoder& encoder = encoder_for(*inner.context());
    if (has_new_commands()) {
        std::shared_ptr<Encoder> next = begin_commands();
        is_broken_ = true;  // If a command buffer cannot be ended, its commands are lost.
        steps_.push_back(end_commands());
        is_broken_ = false;
        encoder_ = std::move(next);
    }
    encoder.keep_alive(inner);
    const bool has_inputs = inner.replayed_;
    for (const auto& [key, used] : inner.tracking_.graph_resources) {
        if (!has_inputs && used.unmet_use.resource != nullptr)
            encoder.check_contents(used.unmet_use);
        AccessTimes& access_times = encoder.access_times_of(*used.resource);
        if (used.access_times.write == 0) continue;
        tracking_.hazards.note_access(access_times, StageGroup::compute, true);
        encoder.note_recorded_write(*used.resource);
    }
    // The full barrier at the start of the next command buffer comes after the inner graph.
    tracking_.hazards.order_before(all_stage_groups);
    tracking_.graph_follows_pointers |= inner.tracking_.graph_follows_pointers;
    tracking_.graph_writes_through_pointers |= inner.tracking_.graph_writes_through_pointers;
    steps_.push_back({.graph = &inner, .times = times});
    ++nested_replay_count_;
}

void Recording::require_intact() const {
    if (is_broken_) throw DeviceError("Cannot record a graph: the driver has lost a part of it.");
}

void Recording::record_prologue() {
    std::vector<TrackingState::NewResource> to_reset;
    for (const auto& [key, made] : tracking_.new_resources) {
        AccessTimes* times = nullptr;
        if (tracking_.graph_writes_through_pointers && made.resource->is_addressable()) {
            times = &encoder_->access_times_of(*made.resource);
            tracking_.hazards.note_access(*times, StageGroup::compute, true);
            made.resource->set_contents(Contents::made_by_replay);
        } else if (tracking_.graph_resources.contains(key)) {
            times = &encoder_->access_times_of(*made.resource);
        }
        if (times != nullptr && times->write != 0 && made.record_reset) to_reset.push_back(made);
    }
    if (to_reset.empty()) return;
    encoder_ = begin_commands();
    for (const auto& [resource, record_reset] : to_reset) {
        // The function may read the first contents. The write that it records undoes this.
        resource->set_contents(Contents::defined);
        record_reset();
    }
    steps_.insert(steps_.begin(), end_commands())->is_prologue = true;
}

void Recording::note_new_resource(TrackedResource& resource, std::function<void()> record_reset) {
    if (current == nullptr || current->context() != resource.context()) return;
    current->tracking_.new_resources[&resource] = {resource.shared_from_this(),
                                                   std::move(record_reset)};
}

void Recording::note_overwrite(const TrackedResource& resource) {
    if (current == nullptr || current->tracking_.graph_follows_pointers) return;
    TrackingState& tracking = current->tracking_;
    const auto made = tracking.new_resources.find(&resource);
    if (made != tracking.new_resources.end() && !tracking.graph_resources.contains(&resource))
        made->second.record_reset = nullptr;
}

Recording* Recording::active() { return current; }

void Recording::forbid(std::string_view action) {
    if (current == nullptr) return;
    throw Error(text::cat("Cannot ", action,
                          " while a graph is being recorded: a graph holds only work on the "
                          "device. Keep data in Buffers or Textures, and write or read them "
                          "between replays."));
}

Encoder& Recording::encoder_for(const Context& context) {
    require_vulkan();
    if (&context != this->context().get()) {
        throw Error(text::cat("Cannot record work for ", context.info().name,
                              " in a graph of another Device. Give the graph that device."));
    }
    require_intact();
    return *encoder_;
}

bool Recording::touches_shared_memory(const TrackingState& stream) const {
    const auto is_shared = [](const auto& entry) {
        return entry.second.resource->usage_->is_shared();
    };
    return std::ranges::any_of(tracking_.graph_resources, is_shared) ||
           (tracking_.graph_follows_pointers && stream.addressable.is_shared());
}

void Recording::require_inputs() const {
    for (const auto& [key, used] : tracking_.graph_resources) {
        if (key->is_handed_out()) key->throw_unreadable();
        const ResourceUse& use = used.unmet_use;
        if (!replayed_ && use.resource != nullptr &&
            use.resource->refuses(use.stage_group, use.writes))
            use.resource->throw_unreadable();
    }
}

void Recording::note_submission(TrackingState& stream, Ticket ticket, bool ends_run) {
    if (ends_run && !replayed_.exchange(true)) {
        for (const auto& [key, used] : tracking_.graph_resources) {
            if (used.access_times.write != 0) used.resource->set_contents(Contents::defined);
        }
    }
    const auto note_use = [&](Usage& usage, bool writes) {
        if (writes && usage.is_read_by_host) stream.last_write_for_host = ticket;
        usage.note_use(ticket, writes);
    };
    for (const auto& [key, used] : tracking_.graph_resources)
        note_use(*used.resource->usage_, used.access_times.write != 0);
    if (tracking_.graph_follows_pointers) note_use(stream.addressable, true);
    usage_->note_use(ticket, false);
}

Recording::Pause::Pause() : paused_(std::exchange(current, nullptr)) {}
Recording::Pause::~Pause() { current = paused_; }

}  // namespace pumice::vulkan
