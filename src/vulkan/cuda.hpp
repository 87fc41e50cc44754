#pragma once

// CUDA's side of a device: its view of the device's memory, in the primary context.
//
// The host orders the two sides, by waiting for one before it starts the other. That covers every
// stream, so pumice need not know which a library is using. Semaphores would be no quicker: a GPU
// takes far longer to switch between two contexts than the host does to wait, and each of CUDA's
// signals forces such a switch.

#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "vulkan/cuda_api.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/device/physical.hpp"

namespace pumice::vulkan {

/// One dimension of a copy. The strides are in bytes.
struct CopyAxis {
    std::uint64_t count = 0;
    std::int64_t target_stride = 0, source_stride = 0;
};

class Cuda {
public:
    /// Whether the device can export what CUDA imports. It loads nothing.
    static bool suits(const DeviceInfo& device);

    /// A FeatureError if CUDA does not see this device.
    Cuda(const DeviceApi& vulkan, const DeviceInfo& device);
    Cuda(const Cuda&) = delete;
    Cuda& operator=(const Cuda&) = delete;
    ~Cuda();

    /// CUDA's number for the device.
    int ordinal() const { return ordinal_; }

    /// Where CUDA sees an allocation, until `unmap`.
    cuda::Address map(VkDeviceMemory memory, std::uint64_t size, bool dedicated);
    void unmap(VkDeviceMemory memory) noexcept;

    /// Waits for all of CUDA's work so far.
    void finish() const;
    /// The same, with no word of a failure, after which nothing of CUDA's runs either.
    void drain() const noexcept;
    /// Copies elements of `size` bytes, after that work, and waits for the copy.
    void copy(cuda::Address target, cuda::Address source, std::span<const CopyAxis> axes,
              std::uint32_t size);

private:
    class Current;
    struct Mapping {
        cuda::Memory memory = nullptr;
        cuda::Address address = 0;
    };

    void copy_strided(cuda::Address target, cuda::Address source, std::span<const CopyAxis> axes,
                      std::uint32_t size);

    const cuda::Api* api_;
    const DeviceApi* vulkan_;
    int ordinal_ = 0, device_ = 0;
    cuda::Context context_ = nullptr;

    std::mutex mutex_;
    cuda::Module module_ = nullptr;
    std::map<VkDeviceMemory, Mapping> mappings_;
};

}  // namespace pumice::vulkan
