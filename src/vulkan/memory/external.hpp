#pragma once

// Sharing buffers with another library, which uses them from the host or from another GPU API.
//
// The host can use mapped memory as it is. Another API imports the whole VkDeviceMemory that holds
// the buffer: Memory::locations says which one that is, and `export_memory` gives a handle for it.
// A sparse buffer lies in several, and cannot be imported. That API's side is an ExternalApi, which
// a higher layer implements and puts in the Context.
//
// The two sides are ordered on the host, with no semaphores. While a buffer is shared (see
// TrackedResource::begin_sharing), a command that touches it is submitted only after the
// ExternalApi has gone idle, and is waited for before the call that recorded it returns.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "pumice/device.hpp"

namespace pumice::vulkan {

class Context;

/// An AllocationId stands for a VkDeviceMemory in the layers above this one.
enum class AllocationId : std::uint64_t {};

/// A MemoryLocation says where a buffer, or a part of a sparse one, lies within an allocation.
struct MemoryLocation {
    AllocationId allocation{};
    std::uint64_t allocation_size = 0;
    /// This is set for a dedicated allocation, which an importer must be told about.
    bool dedicated = false;
    std::uint64_t offset = 0;
};

/// Returns whether the device can be opened with MemoryOptions::exportable.
bool can_export_memory(const DeviceInfo& device);

/// Exports an allocation as an opaque file descriptor, which the caller then owns. The device must
/// have been opened with MemoryOptions::exportable. An error reads "Cannot <action>: ...".
int export_memory(const Context& context, AllocationId allocation, std::string_view action);

/// An ExternalApi is another GPU API that imports this device's memory. Any thread may call it.
class ExternalApi {
public:
    ExternalApi() = default;
    ExternalApi(const ExternalApi&) = delete;
    ExternalApi& operator=(const ExternalApi&) = delete;
    virtual ~ExternalApi() = default;

    /// Waits for all the work that has been given to that API. Throws a DeviceError on failure.
    virtual void wait_idle() const = 0;
    /// Is like `wait_idle`, but ignores a failure, after which none of that work runs either.
    virtual void try_wait_idle() const noexcept = 0;
    /// Releases the import of an allocation, if there is one. It is called just before any
    /// allocation of the device is freed.
    virtual void release_import(AllocationId allocation) noexcept = 0;
};

/// An ExternalApiSlot holds a device's ExternalApi, from its first use until the device closes. A
/// device has at most one.
class ExternalApiSlot {
public:
    /// Returns null until `get_or_make` has succeeded. It takes no lock.
    ExternalApi* get() const { return published_; }

    /// Returns the ExternalApi. If there is none, `make()` supplies it as a unique_ptr.
    template <class Make>
    ExternalApi& get_or_make(const Make& make) {
        const std::scoped_lock lock(mutex_);
        if (!owned_) {
            owned_ = make();
            published_ = owned_.get();
        }
        return *owned_;
    }

private:
    std::mutex mutex_;
    std::unique_ptr<ExternalApi> owned_;
    std::atomic<ExternalApi*> published_ = nullptr;
};

}  // namespace pumice::vulkan
