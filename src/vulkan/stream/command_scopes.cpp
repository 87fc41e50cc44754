#include "vulkan/stream/command_scopes.hpp"

#include <thread>

#include "vulkan/stream/stream.hpp"

namespace pumice::vulkan {
namespace {

// These two return the stream, so that they can run before a scope's members are initialized.

Stream& with_room(Stream& stream) {
    if (Recording::active() == nullptr) stream.wait_for_room();
    return stream;
}

Stream& synced(Stream& stream) {
    stream.sync();
    return stream;
}

}  // namespace

Uninterrupted::Uninterrupted(Stream& stream) : stream_(&with_room(stream)) {}

ExclusiveAccess::ExclusiveAccess(Stream& stream)
    : uninterrupted_(synced(stream)), outermost_(!stream.has_exclusive_access()) {
    if (!outermost_) return;
    stream.mutex_.reserve();
    while (stream.mapped_writes_ > 0) std::this_thread::yield();
    try {
        stream.sync();  // Other threads may have given work since the first wait.
    } catch (...) {
        stream.mutex_.end_reservation();
        throw;
    }
}

ExclusiveAccess::~ExclusiveAccess() {
    if (outermost_) uninterrupted_.stream().mutex_.end_reservation();
}

}  // namespace pumice::vulkan
