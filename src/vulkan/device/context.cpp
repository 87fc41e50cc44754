#include "vulkan/device/context.hpp"

#include <utility>

namespace pumice::vulkan {

Context::Context(PhysicalDevice physical, const MemoryOptions& options)
    : physical_(std::move(physical)),
      device_(physical_),
      stream_(*this, device_.api(), physical_),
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
    if (DeferredWork* work = deferred_work()) work->finish();
}

void Context::before_command(const Arguments& arguments) const {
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

}  // namespace pumice::vulkan
