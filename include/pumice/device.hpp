#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "pumice/export.hpp"
#include "pumice/type.hpp"

namespace pumice {

namespace vulkan {
class Context;
}

enum class DeviceKind : std::uint8_t { discrete, integrated, virtual_gpu, cpu, other };
PUMICE_API std::string_view name_of(DeviceKind kind);

/// The Vulkan limits of a device that matter to pumice.
struct DeviceLimits {
    std::uint64_t max_buffer_size = 0;
    std::uint64_t max_storage_binding = 0;
    std::uint64_t max_uniform_binding = 0;
    std::uint32_t storage_alignment = 0;  ///< In bytes, for the offset of a bound range.
    std::uint32_t uniform_alignment = 0;
    std::uint32_t max_push_constants = 0;
    std::uint32_t max_shared_memory = 0;
    std::uint32_t max_workgroup_threads = 0;
    std::array<std::uint32_t, 3> max_workgroup_size{};
    std::array<std::uint32_t, 3> max_workgroup_count{};  ///< Larger grids are split for you.
    std::uint32_t max_texture_1d = 0;
    std::uint32_t max_texture_2d = 0;
    std::uint32_t max_texture_3d = 0;
    std::uint32_t max_texture_cube = 0;
    std::uint32_t max_texture_layers = 0;
    std::uint32_t subgroup_size = 0;
    std::uint32_t min_subgroup_size = 0;
    std::uint32_t max_subgroup_size = 0;
};

enum class MatrixScope : std::uint8_t { subgroup, workgroup };
PUMICE_API std::string_view name_of(MatrixScope scope);

/// A cooperative-matrix multiplication that a device supports:
/// `result (m x n) = a (m x k) * b (k x n) + c`.
struct CooperativeMatrixShape {
    std::uint32_t m = 0, n = 0, k = 0;
    Scalar a{}, b{}, c{}, result{};
    MatrixScope scope = MatrixScope::subgroup;
    bool saturating = false;
    /// Whether any multiples of m, n and k are supported too (NV_cooperative_matrix2).
    bool flexible = false;
    /// The workgroup size that a shape of workgroup scope needs.
    std::uint32_t workgroup_threads = 0;
};
/// Returns text such as "16x16x16 float16 x float16 + float32 -> float32, subgroup".
PUMICE_API std::string to_string(const CooperativeMatrixShape& shape);

/// A DeviceInfo describes one physical device.
struct PUMICE_API DeviceInfo {
    std::uint32_t index = 0;
    std::string name;
    DeviceKind kind = DeviceKind::other;
    std::string driver;  ///< The driver's name and version.
    std::string vulkan_version;
    std::uint32_t vendor_id = 0;
    std::array<std::uint8_t, 16> uuid{};
    std::uint64_t memory = 0;  ///< Bytes in the largest device-local heap.
    DeviceLimits limits;
    /// The features and extensions that pumice turns on, sorted, under their Vulkan names:
    /// "shaderFloat64", "VK_KHR_cooperative_matrix", "VK_SUBGROUP_FEATURE_BALLOT_BIT".
    std::vector<std::string> features;
    std::vector<CooperativeMatrixShape> cooperative_matrices;

    /// Returns whether `features` holds this name.
    bool has(std::string_view feature) const;
};

/// Lists every device that supports Vulkan 1.2 or later. Throws a DeviceError if there is no Vulkan
/// driver at all.
PUMICE_API std::vector<DeviceInfo> devices();

/// Options that make a device behave like a less capable one, for testing.
struct DeviceOptions {
    /// Sends transfers through staging memory even where the host can map device memory.
    /// `PUMICE_STAGING=1` also turns this on.
    bool force_staging = false;
    /// Features and extensions to leave off, in addition to those that `PUMICE_DISABLE` lists.
    std::vector<std::string> disable{};
};

/// Counters of what a device has done since it was opened.
struct DeviceStats {
    std::uint64_t dispatches = 0;
    std::uint64_t barriers = 0;
    std::uint64_t submissions = 0;
    std::uint64_t bytes_uploaded = 0;
    std::uint64_t bytes_downloaded = 0;
    std::uint64_t memory = 0;  ///< Bytes that resources and the pool hold now, without staging.
    std::uint64_t peak_memory = 0;
    std::uint64_t peak_staging_memory = 0;
};

/// A Device is a handle to an open Vulkan device. Work given to it runs as if in program order, and
/// calls return before the work has run. Any thread may use it.
class PUMICE_API Device {
public:
    /// Refers to the default device, which is opened on first use: the one that `PUMICE_DEVICE`
    /// names, else a discrete GPU, else an integrated one, else the CPU.
    Device();
    /// Opens a new logical device on the physical device that `selector` chooses by index, by kind
    /// ("gpu", "cpu") or by part of its name. An empty selector chooses as for the default device.
    /// A resource belongs to the one logical device that it was made on.
    explicit Device(std::string_view selector, const DeviceOptions& options = {});
    explicit Device(std::uint32_t index, const DeviceOptions& options = {});
    explicit Device(std::shared_ptr<vulkan::Context> context);
    /// Returns the logical device that all callers of this function share for the selected physical
    /// device. It stays open until the program ends. The default device is one of these.
    static Device shared(std::string_view selector);

    const DeviceInfo& info() const;
    const std::string& name() const { return info().name; }
    DeviceStats stats() const;

    /// Submits the work given so far, without waiting for it.
    void flush() const;
    /// Waits for the work given so far.
    void sync() const;
    /// Frees the Buffers that no pointer leads to any more, which may wait for the device, and
    /// returns pooled memory to the driver.
    void trim() const;

    /// Returns this device's single T, which is made on first use and destroyed when the device
    /// closes. Use it for per-device state, such as a cache of Kernels. T's constructor gets a
    /// Device that does not keep the device open, so nothing made with that Device may outlive the
    /// T. The constructor must not ask for another attachment.
    template <class T>
    T& attachment() const {
        return *static_cast<T*>(attachment(typeid(T), [](const Device& device) {
            return std::shared_ptr<void>(std::make_shared<T>(device));
        }));
    }

    /// For pumice's internal use.
    const std::shared_ptr<vulkan::Context>& context() const { return context_; }

    bool operator==(const Device&) const = default;

private:
    void* attachment(const std::type_info& type,
                     std::shared_ptr<void> (*make)(const Device&)) const;

    std::shared_ptr<vulkan::Context> context_;
};

/// Waits for the work on every open device, except those already known to be lost.
PUMICE_API void sync();

/// Sets a function that long waits call about every 50 ms, with no device lock held. The function
/// may throw to abandon the wait; the work itself goes on.
PUMICE_API void set_interrupt_check(void (*check)());

/// Returns how many messages Vulkan's validation layer has written to standard error.
/// `PUMICE_VALIDATE=1` turns the layer on, with its synchronization checks.
PUMICE_API std::uint64_t validation_messages();

}  // namespace pumice
