#include "vulkan/device/context.hpp"

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

#include "pumice/error.hpp"
#include "vulkan/interop/released_api.hpp"

namespace pumice::vulkan {

Context::Context(PhysicalDevice physical, const MemoryOptions& options,
                 const AdoptedDevice& adopted)
    : physical_(std::move(physical)),
      device_(physical_, adopted),
      stream_(*this, device_, physical_),
      pool_(*this, options) {}

Context::~Context() {
    pool_.stop_freeing_idle_memory();
    // Attachments own resources, whose deleters must run while the pool still exists.
    deferred_work_ = nullptr;
    attachments_.clear();
    stream_.close();
}

void Context::set_debug_name(VkObjectType type, void* handle, const std::string& name) const {
    if (api().SetDebugUtilsObjectNameEXT == nullptr) return;
    const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                             nullptr, type, reinterpret_cast<std::uint64_t>(handle),
                                             name.c_str()};
    api().SetDebugUtilsObjectNameEXT(api().device, &info);
}

void Context::finish_deferred_work() const {
    if (is_released_) return;  // It can never run, and a Profile must still give its results.
    if (DeferredWork* work = deferred_work()) work->finish();
}

void Context::before_command(const Arguments& arguments) const {
    require_unreleased();
    DeferredWork* work = deferred_work();
    if (work == nullptr || stream_.has_exclusive_access()) return;
    if (arguments.pointers.writes) {
        work->finish();
    } else {
        work->before_writes(arguments.uses);
    }
}

DeviceStats Context::stats() {
    DeviceStats stats;
    stream_.add_stats(stats);
    pool_.add_stats(stats);
    stats.bytes_uploaded = uploaded_;
    stats.bytes_downloaded = downloaded_;
    return stats;
}

std::vector<std::shared_ptr<TrackedResource>> Context::live_resources() {
    for (;; std::this_thread::yield()) {
        // This is declared before the lock, which dropping a resource takes.
        std::vector<std::shared_ptr<TrackedResource>> live;
        const std::scoped_lock lock(resources_mutex_);
        live.reserve(resources_.size());
        for (TrackedResource* each : resources_) live.push_back(each->weak_from_this().lock());
        if (std::ranges::find(live, nullptr) == live.end()) return live;
    }
}

void Context::release() {
    if (!may_call_vulkan() || is_released_) return;
    Recording::forbid("release a Device");
    if (std::ranges::any_of(live_resources(), &TrackedResource::is_exported)) {
        throw Error(
            "Cannot release a Device while another library has a DLPack tensor of one of its "
            "Buffers. Delete the tensors first.");
    }
    std::exception_ptr failure;
    try {
        if (!stream_.lost()) stream_.sync();
    } catch (...) {
        failure = std::current_exception();
    }
    pool_.stop_freeing_idle_memory();
    const std::vector<std::shared_ptr<TrackedResource>> resources = live_resources();
    for (const auto& resource : resources) resource->destroy_objects();
    stream_.release();
    pool_.close();
    device_.release();
    disconnect(physical_.api);
    is_released_ = true;
    if (failure) std::rethrow_exception(failure);
}

void Context::require_unreleased() const {
    if (is_released_) throw DeviceError(released_message);
}

}  // namespace pumice::vulkan
