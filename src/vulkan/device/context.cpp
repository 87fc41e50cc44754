#include "vulkan/device/context.hpp"

#include <mutex>

#include "pumice/error.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "vulkan/cuda.hpp"
#include "vulkan/device/instance.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

struct OpenDevices {
    std::mutex mutex;
    std::vector<std::weak_ptr<Context>> contexts;
};

OpenDevices& open_devices() {
    static auto* const devices = new OpenDevices;  // Used by exit handlers, so never destroyed.
    return *devices;
}

bool maps_device_memory(const DeviceInfo& device, const DeviceOptions& options) {
    const bool unified = device.kind == DeviceKind::cpu || device.kind == DeviceKind::integrated;
    return unified && !options.force_staging && !environment_flag("PUMICE_STAGING");
}

}  // namespace

std::shared_ptr<Context> Context::open(Physical physical, const DeviceOptions& options) {
    std::shared_ptr<Context> context(new Context(std::move(physical), options),
                                     [](Context* closing) {
                                         if (may_call_vulkan()) delete closing;
                                     });
    OpenDevices& open = open_devices();
    const std::scoped_lock lock(open.mutex);
    std::erase_if(open.contexts, [](const auto& each) { return each.expired(); });
    open.contexts.push_back(context);
    return context;
}

std::vector<std::shared_ptr<Context>> Context::all() {
    std::vector<std::shared_ptr<Context>> contexts;
    if (!may_call_vulkan()) return contexts;
    OpenDevices& open = open_devices();
    const std::scoped_lock lock(open.mutex);
    for (const auto& each : open.contexts) {
        if (auto context = each.lock()) contexts.push_back(std::move(context));
    }
    return contexts;
}

Context::LogicalDevice::LogicalDevice(const Physical& physical) {
    if (!physical.info.has("timelineSemaphore")) {
        throw FeatureError(text::cat("pumice needs the feature timelineSemaphore, which ",
                                     physical.info.name, " lacks."));
    }
    const InstanceApi& vulkan = instance().api;
    const float priority = 1;
    VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO};
    queue.queueFamilyIndex = physical.queue_family;
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, physical.features->chain()};
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    info.enabledExtensionCount = static_cast<std::uint32_t>(physical.features->extensions().size());
    info.ppEnabledExtensionNames = physical.features->extensions().data();
    check(vulkan.CreateDevice(physical.handle, &info, nullptr, &api.device),
          text::cat("open ", physical.info.name));
#define PUMICE_LOAD(name) \
    api.name = reinterpret_cast<PFN_vk##name>(vulkan.GetDeviceProcAddr(api.device, "vk" #name));
    PUMICE_DEVICE_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    if (!instance().names_objects) api.SetDebugUtilsObjectNameEXT = nullptr;
}

Context::LogicalDevice::~LogicalDevice() { api.DestroyDevice(api.device, nullptr); }

Context::Context(Physical physical, const DeviceOptions& options)
    : physical_(std::move(physical)),
      device_(physical_),
      stream_(*this, device_.api, physical_),
      pool_(*this, maps_device_memory(info(), options)) {}

Context::~Context() {
    attachments.clear();
    stream_.close();
}

Cuda& Context::cuda() {
    require_vulkan();
    const std::scoped_lock lock(cuda_mutex_);
    if (cuda_) return *cuda_;
    if (!Cuda::suits(info())) {
        throw FeatureError(text::cat(
            info().name,
            " cannot share memory with CUDA. That takes a discrete NVIDIA GPU with "
            "VK_KHR_external_memory_fd.\n  Choose another device, or move the tensor to the CPU."));
    }
    cuda_ = std::make_unique<Cuda>(api(), info());
    open_cuda_ = cuda_.get();
    return *cuda_;
}

void Context::label(VkObjectType type, void* handle, const std::string& name) const {
    if (api().SetDebugUtilsObjectNameEXT == nullptr) return;
    const VkDebugUtilsObjectNameInfoEXT info{VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                             nullptr, type, reinterpret_cast<std::uint64_t>(handle),
                                             name.c_str()};
    api().SetDebugUtilsObjectNameEXT(api().device, &info);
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
