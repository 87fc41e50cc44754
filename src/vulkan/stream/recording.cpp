#include "vulkan/stream/recording.hpp"

#include <utility>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

thread_local Recording* current = nullptr;

}  // namespace

Recording::Recording(std::shared_ptr<Context> context) : Tracked(std::move(context)) {
    require_vulkan();
    const Physical& physical = this->context()->physical();
    sequence_.is_graph = true;
    sequence_.places_barriers = physical.places_barriers;
    encoder_ = std::make_unique<Encoder>(this->context()->api(), physical.queue_family, sequence_);
}

Recording::~Recording() {
    retire([encoder = encoder_.release()](Context& /*context*/) { delete encoder; });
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
    const std::shared_ptr<Tracked> self = std::move(self_);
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

Recording::Pause::Pause() : paused_(std::exchange(current, nullptr)) {}
Recording::Pause::~Pause() { current = paused_; }

}  // namespace pumice::vulkan
