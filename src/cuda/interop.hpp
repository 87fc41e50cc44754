#pragma once

// Lets CUDA use a Vulkan device's buffers, by importing their memory into CUDA's primary context,
// which is the one that PyTorch, CuPy and JAX use. It only works in this direction: Vulkan cannot
// import CUDA's memory, so a tensor that CUDA allocated is copied, by CUDA.
//
// The host orders the two APIs, by waiting for one before it starts the other (see
// vulkan/memory/external.hpp). That covers every CUDA stream, so pumice need not know which one a
// library is using. Semaphores would be no quicker: a GPU takes far longer to switch between two
// contexts than the host does to wait, and each of CUDA's signals forces such a switch.

#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "cuda/driver.hpp"
#include "pumice/device.hpp"
#include "vulkan/memory/external.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::cuda {

/// Returns whether CUDA could import this device's memory. It does not load CUDA. Such a device
/// must be opened with vulkan::MemoryOptions::exportable.
bool can_import_from(const DeviceInfo& device);

/// A CopyAxis is one dimension of a strided copy. The strides are in bytes. The kernel in
/// shaders/copy_strided.ptx depends on this layout.
struct CopyAxis {
    std::uint64_t count = 0;
    std::int64_t target_stride = 0, source_stride = 0;
};

/// An Interop is CUDA's side of one open Vulkan device. The device owns it.
class Interop final : public vulkan::ExternalApi {
public:
    /// Returns the device's Interop, and loads CUDA on first use. Throws a FeatureError if CUDA is
    /// not installed, or cannot share memory with this device.
    static Interop& of(vulkan::Context& device);

    explicit Interop(const DeviceInfo& device);
    ~Interop() override;

    /// Returns CUDA's index of the device, as in "cuda:0".
    int ordinal() const { return ordinal_; }

    /// Returns CUDA's address of a device buffer, and imports its allocation on first use.
    Address address_of(const vulkan::Memory& memory);

    /// Copies elements of `size` bytes between two of CUDA's addresses. It waits for CUDA's earlier
    /// work first, and then for the copy.
    void copy(Address target, Address source, std::span<const CopyAxis> axes, std::uint32_t size);

    void wait_idle() const override;
    void try_wait_idle() const noexcept override;
    void release_import(vulkan::AllocationId allocation) noexcept override;

private:
    class ContextScope;
    /// An Import is one Vulkan allocation, mapped whole into CUDA's address space.
    struct Import {
        Memory memory = nullptr;
        Address address = 0;
    };

    void copy_strided(Address target, Address source, std::span<const CopyAxis> axes,
                      std::uint32_t size);

    const Api* api_;
    int ordinal_ = 0, device_ = 0;
    Context context_ = nullptr;

    std::mutex mutex_;
    /// The module of the strided copy kernel, which is loaded on first use.
    Module module_ = nullptr;
    std::map<vulkan::AllocationId, Import> imports_;
};

}  // namespace pumice::cuda
