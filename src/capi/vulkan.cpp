// The functions of pumice/vulkan.h.

#include "pumice/vulkan.h"

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "capi/values.hpp"
#include "pumice/error.hpp"
#include "pumice/vulkan.hpp"
#include "support/text.hpp"

/// This holds VulkanNeeds, and the arrays of pointers to its names.
struct pumice_vulkan_needs {
    explicit pumice_vulkan_needs(pumice::VulkanNeeds needs) : object(std::move(needs)) {
        for (const std::string& name : object.required) required.push_back(name.c_str());
        for (const std::string& name : object.wanted) wanted.push_back(name.c_str());
    }

    pumice::VulkanNeeds object;
    std::vector<const char*> required, wanted;
};

namespace pumice::capi {
namespace {

/// Returns a copy of a struct that the caller must give.
template <class Description>
Description given(const Description* description) {
    return options_or_default(&required(description, "vulkan"), "vulkan");
}

VulkanDevice device_of(const pumice_vulkan_device& in) {
    VulkanDevice out{in.instance,        in.get_instance_proc_addr,
                     in.api_version,     in.has_debug_utils != 0,
                     in.physical_device, in.device,
                     in.create_info,     in.queue,
                     in.queue_family};
    if (in.lock_queue != nullptr) {
        out.lock_queue = [in] {
            if (const pumice_status status = in.lock_queue(in.user_data); status != PUMICE_OK)
                throw DeviceError(text::cat("Cannot use the queue: lock_queue gave ", status, "."));
        };
    }
    if (in.unlock_queue != nullptr) out.unlock_queue = [in] { in.unlock_queue(in.user_data); };
    return out;
}

/// DescribedDevices leads from the `user_data` of a description back to its device, which may
/// outlive the handle that was described.
class DescribedDevices {
public:
    static DescribedDevices& all() {
        static auto* const devices = new DescribedDevices;  // No static destructor may call Vulkan.
        return *devices;
    }

    /// Returns the `user_data`. The caller has no handle that would keep a default device open.
    void* add(const Device& device, bool is_default) {
        const std::scoped_lock lock(mutex_);
        std::erase_if(entries_, [](const auto& it) { return it.second.context.expired(); });
        Entry& entry = entries_[device.context().get()];
        entry.context = device.context();
        if (is_default) entry.kept = device.context();
        return device.context().get();
    }

    Device find(void* user_data) {
        const std::scoped_lock lock(mutex_);
        if (const auto context = entries_[user_data].context.lock()) return Device(context);
        throw DeviceError("Cannot use the queue: its device has been closed.");
    }

private:
    struct Entry {
        std::weak_ptr<vulkan::Context> context;
        std::shared_ptr<vulkan::Context> kept;
    };

    std::mutex mutex_;
    std::map<void*, Entry> entries_;
};

VulkanDevice device_behind(void* user_data) {
    return vulkan_device(DescribedDevices::all().find(user_data));
}

DeviceOptions options_without(const pumice_strings* disable) {
    DeviceOptions options;
    if (disable != nullptr) options.disable = strings_of(*disable, "disable");
    return options;
}

pumice_status lock_queue(void* device) {
    return guard(__func__, [&] { device_behind(device).lock_queue(); });
}

pumice_status unlock_queue(void* device) {
    return guard(__func__, [&] { device_behind(device).unlock_queue(); });
}

VulkanSync sync_of(const pumice_vulkan_sync* point) {
    return point != nullptr ? VulkanSync{point->semaphore, point->value} : VulkanSync{};
}

}  // namespace
}  // namespace pumice::capi

using namespace pumice;
using namespace pumice::capi;

pumice_status pumice_vulkan_needs_create(const pumice_vulkan_device* vulkan,
                                         const pumice_strings* disable,
                                         pumice_vulkan_needs** needs) {
    return create(__func__, needs,
                  [&] { return vulkan_needs(device_of(given(vulkan)), options_without(disable)); });
}

pumice_status pumice_vulkan_needs_get_info(const pumice_vulkan_needs* needs,
                                           pumice_vulkan_needs_info* info, uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const pumice_vulkan_needs& all = required(needs, "needs");
        return pumice_vulkan_needs_info{{all.required.data(), all.required.size()},
                                        {all.wanted.data(), all.wanted.size()},
                                        all.object.create_info.get()};
    });
}

void pumice_vulkan_needs_release(pumice_vulkan_needs* needs) { delete needs; }

pumice_status pumice_vulkan_adopt_device(const pumice_vulkan_device* vulkan,
                                         const pumice_strings* disable, pumice_device** device) {
    return create(__func__, device,
                  [&] { return adopt_device(device_of(given(vulkan)), options_without(disable)); });
}

pumice_status pumice_vulkan_release_device(const pumice_device* device) {
    return guard(__func__, [&] { release_device(object_of(device, "device")); });
}

pumice_status pumice_vulkan_get_device(const pumice_device* device, pumice_vulkan_device* vulkan,
                                       uint64_t vulkan_size) {
    return describe(__func__, vulkan, vulkan_size, [&] {
        const Device described = device_or_default(device);
        const VulkanDevice it = vulkan_device(described);
        return pumice_vulkan_device{nullptr,
                                    it.instance,
                                    it.get_instance_proc_addr,
                                    it.api_version,
                                    it.has_debug_utils ? 1U : 0U,
                                    it.physical_device,
                                    it.device,
                                    it.create_info,
                                    it.queue,
                                    it.queue_family,
                                    lock_queue,
                                    unlock_queue,
                                    DescribedDevices::all().add(described, device == nullptr)};
    });
}

pumice_status pumice_vulkan_wrap_buffer(const pumice_device* device,
                                        const pumice_vulkan_buffer* vulkan, pumice_scalar scalar,
                                        const pumice_type* type, const uint64_t* shape,
                                        uint32_t ndim, pumice_buffer** buffer) {
    return create(__func__, buffer, [&] {
        const pumice_vulkan_buffer it = given(vulkan);
        const VulkanBuffer range{it.handle, it.buffer_size, it.usage,
                                 it.offset, it.size,        sync_of(&it.ready)};
        if (scalar == PUMICE_SCALAR_NONE && type == nullptr && ndim == 0)
            return wrap_buffer(range, device_or_default(device));
        return wrap_buffer(range, shape_of(shape, ndim, "shape"), element_type(scalar, type),
                           device_or_default(device));
    });
}

pumice_status pumice_vulkan_wrap_image(const pumice_device* device,
                                       const pumice_vulkan_image* vulkan,
                                       pumice_texture** texture) {
    return create(__func__, texture, [&] {
        const pumice_vulkan_image it = given(vulkan);
        return wrap_image({it.handle, it.flags, it.type, it.format, it.extent, it.mips, it.layers,
                           it.samples, it.tiling, it.usage, it.layout, sync_of(&it.ready)},
                          device_or_default(device));
    });
}

pumice_status pumice_vulkan_hand_out_buffer(const pumice_buffer* buffer,
                                            pumice_vulkan_buffer* vulkan, uint64_t vulkan_size) {
    return describe(__func__, vulkan, vulkan_size, [&] {
        const VulkanBuffer it = hand_out(object_of(buffer, "buffer"));
        return pumice_vulkan_buffer{nullptr,
                                    it.handle,
                                    it.buffer_size,
                                    it.usage,
                                    it.offset,
                                    it.size,
                                    {it.ready.semaphore, it.ready.value}};
    });
}

pumice_status pumice_vulkan_hand_out_texture(const pumice_texture* texture, VkImageLayout layout,
                                             pumice_vulkan_image* vulkan, uint64_t vulkan_size) {
    return describe(__func__, vulkan, vulkan_size, [&] {
        const VulkanImage it = hand_out(object_of(texture, "texture"), layout);
        return pumice_vulkan_image{nullptr,
                                   it.handle,
                                   it.flags,
                                   it.type,
                                   it.format,
                                   it.extent,
                                   it.mips,
                                   it.layers,
                                   it.samples,
                                   it.tiling,
                                   it.usage,
                                   it.layout,
                                   {it.ready.semaphore, it.ready.value}};
    });
}

pumice_status pumice_vulkan_take_back_buffer(const pumice_buffer* buffer,
                                             const pumice_vulkan_sync* done) {
    return guard(__func__, [&] { take_back(object_of(buffer, "buffer"), sync_of(done)); });
}

pumice_status pumice_vulkan_take_back_texture(const pumice_texture* texture, VkImageLayout layout,
                                              const pumice_vulkan_sync* done) {
    return guard(__func__,
                 [&] { take_back(object_of(texture, "texture"), layout, sync_of(done)); });
}
