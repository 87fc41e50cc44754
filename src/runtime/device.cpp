#include "pumice/device.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "cuda/interop.hpp"
#include "pumice/error.hpp"
#include "pumice/vulkan.hpp"
#include "runtime/binding/binding.hpp"
#include "support/text.hpp"
#include "vulkan/device/instance.hpp"
#include "vulkan/device/open_contexts.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/interop/adoption.hpp"

namespace pumice {
namespace {

std::shared_ptr<vulkan::Context> open_device(vulkan::PhysicalDevice physical,
                                             const DeviceOptions& options,
                                             const vulkan::AdoptedDevice& adopted = {}) {
    const vulkan::MemoryOptions memory{.force_staging = options.force_staging,
                                       .exportable = cuda::can_import_from(physical.info)};
    return vulkan::open_context(std::move(physical), memory, adopted);
}

}  // namespace

std::vector<DeviceInfo> devices() {
    std::vector<DeviceInfo> infos;
    for (vulkan::PhysicalDevice& device : vulkan::physical_devices())
        infos.push_back(std::move(device.info));
    return infos;
}

Device::Device() : Device(shared({})) {}

Device::Device(std::string_view selector, const DeviceOptions& options)
    : context_(open_device(vulkan::choose_device(selector, options.disable), options)) {}

Device::Device(std::uint32_t index, const DeviceOptions& options)
    : Device(std::to_string(index), options) {}

Device::Device(std::shared_ptr<vulkan::Context> context) : context_(std::move(context)) {}

Device adopt_device(const VulkanDevice& vulkan, const DeviceOptions& options) {
    return Device(
        open_device(vulkan::physical_device_of(vulkan, options), options,
                    {vulkan.device, vulkan.queue, vulkan.lock_queue, vulkan.unlock_queue}));
}

Device Device::shared(std::string_view selector) {
    struct Shared {
        std::mutex mutex;
        std::map<std::string, Device, std::less<>> by_selector;
    };
    static auto* const shared = new Shared;  // No static destructor may call Vulkan.
    vulkan::require_vulkan();
    const std::scoped_lock lock(shared->mutex);
    auto& known = shared->by_selector;
    // A lost device stays lost for those who hold it, but later callers get a new one.
    std::erase_if(known, [](const auto& entry) { return entry.second.context()->stream().lost(); });
    if (const auto found = known.find(selector); found != known.end()) return found->second;

    vulkan::PhysicalDevice chosen = vulkan::choose_device(selector, {});
    const auto same = std::find_if(known.begin(), known.end(), [&](const auto& entry) {
        return entry.second.context()->physical().handle == chosen.handle;
    });
    const Device device =
        same != known.end() ? same->second : Device(open_device(std::move(chosen), {}));
    known.emplace(selector, device);
    return device;
}

const DeviceInfo& Device::info() const { return context_->info(); }
DeviceStats Device::stats() const { return context_->stats(); }

void Device::flush() const {
    context_->finish_deferred_work();
    context_->stream().flush();
}

void Device::sync() const {
    context_->finish_deferred_work();
    context_->stream().sync();
}

void Device::trim() const { context_->pool().trim(); }

void* Device::attachment(const std::type_info& type,
                         std::shared_ptr<void> (*make)(const Device&)) const {
    vulkan::require_vulkan();
    return context_->attachments().find_or_make(type, [&] {
        // The context owns the attachment, so a Device that owned the context would be a cycle.
        const std::shared_ptr<vulkan::Context> unowned(std::shared_ptr<void>(), context_.get());
        return make(Device(unowned));
    });
}

void sync() {
    vulkan::require_vulkan();
    auto contexts = vulkan::open_contexts();
    // A lost device has thrown its error already, and must not keep the others from being waited
    // for.
    std::erase_if(contexts, [](const auto& context) { return context->stream().lost(); });
    for (const auto& context : contexts) Device(context).flush();
    for (const auto& context : contexts) context->stream().sync();
}

std::uint64_t validation_messages() { return vulkan::validation_message_count(); }

void runtime::require_same_device(const ResourceState& resource, const Device& device,
                                  std::string_view name) {
    if (resource.context() == device.context()) return;
    if (!resource.context()) {
        throw BindingError(text::cat("'", name, "' cannot take ", resource.noun(), "."));
    }
    const std::string& other = resource.context()->info().name;
    throw BindingError(
        text::cat("'", name, "' is ", resource.noun(), " on ",
                  other == device.name() ? text::cat("another Device for ", other)
                                         : text::cat(other, ", but is used on ", device.name()),
                  ".\n  Make both with the same device, or pass the data through the host."));
}

}  // namespace pumice
