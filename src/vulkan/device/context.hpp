#pragma once

// A Context is an open device: the object behind pumice::Device, and the root of this layer.
//
// It has little behaviour of its own. It owns the VkDevice, the Stream that runs commands and the
// MemoryPool that supplies memory, and it destroys them in the right order. Every resource holds a
// shared_ptr to its Context, so the device closes when the last Device and resource are gone.
//
// The VkDevice may instead be an application's, which pumice has adopted. The application must be
// able to destroy that at a time of its choosing, so such a Context lists its resources, and
// `release` destroys their Vulkan objects while they still exist.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/device/attachments.hpp"
#include "vulkan/device/logical_device.hpp"
#include "vulkan/device/physical_device.hpp"
#include "vulkan/memory/deferred_work.hpp"
#include "vulkan/memory/external.hpp"
#include "vulkan/memory/pool.hpp"
#include "vulkan/stream/stream.hpp"

namespace pumice::vulkan {

class Context {
public:
    /// Only `open_context` should call this, so that the device is known when the process exits.
    Context(PhysicalDevice physical, const MemoryOptions& options, const AdoptedDevice& adopted);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    const PhysicalDevice& physical() const { return physical_; }
    const DeviceInfo& info() const { return physical_.info; }
    const DeviceApi& api() const { return device_.api(); }
    LogicalDevice& logical_device() { return device_; }
    bool is_adopted() const { return device_.is_adopted(); }
    ExternalApiSlot& external_api() { return external_api_; }
    Stream& stream() { return stream_; }
    MemoryPool& pool() { return pool_; }
    Attachments& attachments() { return attachments_; }

    /// Returns the object that holds the device's deferred work, or null if there has been none.
    DeferredWork* deferred_work() const { return deferred_work_.load(std::memory_order_acquire); }
    void set_deferred_work(DeferredWork* work) { deferred_work_ = work; }
    /// Records all the deferred work: see DeferredWork::finish.
    void finish_deferred_work() const;
    /// Records the deferred work that reads what a dispatch or a draw may write.
    void before_command(const Arguments& arguments) const;

    /// Names a Vulkan object for debuggers and profilers, if VK_EXT_debug_utils is enabled.
    void set_debug_name(VkObjectType type, void* handle, const std::string& name) const;

    void count_upload(std::uint64_t bytes) { uploaded_ += bytes; }
    void count_download(std::uint64_t bytes) { downloaded_ += bytes; }
    DeviceStats stats();

    /// Finishes the work of an adopted device, and destroys all that pumice has created on it. From
    /// then on the device counts as lost. If the work fails, that is thrown afterwards. Other
    /// threads may drop resources meanwhile, but must not use them.
    void release();
    /// Throws a DeviceError if `release` has been called.
    void require_unreleased() const;

private:
    friend class TrackedResource;  // It enters itself in `resources_`.

    /// Returns all of `resources_`, once those that are being destroyed have gone.
    std::vector<std::shared_ptr<TrackedResource>> live_resources();

    std::mutex resources_mutex_;
    /// This is empty unless the device is adopted.
    std::unordered_set<TrackedResource*> resources_;
    std::atomic<bool> is_released_ = false;

    // Each member uses those above it while it is destroyed. In particular, the pool tells the
    // ExternalApi about the memory that it frees.
    PhysicalDevice physical_;
    LogicalDevice device_;
    ExternalApiSlot external_api_;
    Stream stream_;
    MemoryPool pool_;
    Attachments attachments_;
    std::atomic<DeferredWork*> deferred_work_ = nullptr;
    std::atomic<std::uint64_t> uploaded_ = 0, downloaded_ = 0;
};

}  // namespace pumice::vulkan
