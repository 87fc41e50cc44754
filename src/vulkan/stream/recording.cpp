#include "vulkan/stream/recording.hpp"

#include <algorithm>
#include <utility>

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
    const PhysicalDevice& physical = this->context()->physical();
    tracking_.is_graph = true;
    tracking_.places_barriers = physical.places_barriers;
    encoder_ = std::make_unique<Encoder>(this->context()->api(), physical.queue_family, tracking_);
}

Recording::~Recording() {
    destroy_when_unused([encoder = encoder_.release()](Context& /*context*/) { delete encoder; });
}

void Recording::begin() {
    forbid("start another graph");
    encoder_->begin(0);
    encoder_->full_barrier();
    current = this;
    self_ = shared_from_this();
}

void Recording::end(bool complete) {
    current = nullptr;
    const std::shared_ptr<TrackedResource> self = std::move(self_);
    if (!complete) return;
    require_vulkan();
    encoder_->full_barrier();
    check(encoder_->end(), "record a graph");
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
    return *encoder_;
}

bool Recording::touches_shared_memory(const TrackingState& stream) const {
    const auto is_shared = [](const auto& entry) {
        return entry.second.resource->usage_->is_shared();
    };
    return std::ranges::any_of(tracking_.graph_resources, is_shared) ||
           (tracking_.graph_follows_pointers && stream.addressable.is_shared());
}

void Recording::note_replay(TrackingState& stream, Ticket ticket) {
    for (const auto& [key, used] : tracking_.graph_resources)
        used.resource->usage_->note_use(ticket, used.access_times.write != 0);
    if (tracking_.graph_follows_pointers) stream.addressable.note_use(ticket, true);
    usage_->note_use(ticket, false);
    stream.dispatch_count += tracking_.dispatch_count;
    stream.barrier_count += tracking_.barrier_count;
}

Recording::Pause::Pause() : paused_(std::exchange(current, nullptr)) {}
Recording::Pause::~Pause() { current = paused_; }

}  // namespace pumice::vulkan
