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

struct DeviceLimits {
    std::uint64_t max_buffer_size = 0;
    std::uint64_t max_storage_binding = 0;
    std::uint64_t max_uniform_binding = 0;
    std::uint32_t storage_alignment = 0;  ///< Of the start of a bound part of a buffer.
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

/// A cooperative-matrix product that a device can do: result (m x n) = a (m x k) b (k x n) + c.
struct CooperativeMatrixShape {
    std::uint32_t m = 0, n = 0, k = 0;
    Scalar a{}, b{}, c{}, result{};
    MatrixScope scope = MatrixScope::subgroup;
    bool saturating = false;
    /// Any multiples of m, n and k will do (NV_cooperative_matrix2).
    bool flexible = false;
    /// The workgroup size that a shape of workgroup scope needs.
    std::uint32_t workgroup_threads = 0;
};
/// "16x16x16 float16 x float16 + float32 -> float32, subgroup".
PUMICE_API std::string to_string(const CooperativeMatrixShape& shape);

struct PUMICE_API DeviceInfo {
    std::uint32_t index = 0;
    std::string name;
    DeviceKind kind = DeviceKind::other;
    std::string driver;  ///< Its name and version.
    std::string vulkan_version;
    std::uint32_t vendor_id = 0;
    std::array<std::uint8_t, 16> uuid{};
    std::uint64_t memory = 0;  ///< Bytes in the largest device-local heap.
    DeviceLimits limits;
    /// The features and extensions that pumice turns on, sorted, under their Vulkan names:
    /// "shaderFloat64", "VK_KHR_cooperative_matrix", "VK_SUBGROUP_FEATURE_BALLOT_BIT".
    std::vector<std::string> features;
    std::vector<CooperativeMatrixShape> cooperative_matrices;

    bool has(std::string_view feature) const;
};

/// Every device of Vulkan 1.2 or later. A DeviceError if there is no Vulkan driver at all.
PUMICE_API std::vector<DeviceInfo> devices();

/// Ways to make a device behave like a lesser one, for testing.
struct DeviceOptions {
    /// Go through staging memory even where the host can map the device's own. Also turned on by
    /// `PUMICE_STAGING=1`.
    bool force_staging = false;
    /// Features and extensions to leave off, beside those that `PUMICE_DISABLE` lists.
    std::vector<std::string> disable{};
};

/// Counters since a device was opened.
struct DeviceStats {
    std::uint64_t dispatches = 0;
    std::uint64_t barriers = 0;
    std::uint64_t submissions = 0;
    std::uint64_t bytes_uploaded = 0;
    std::uint64_t bytes_downloaded = 0;
    std::uint64_t memory = 0;  ///< Bytes that resources and the pool hold now, staging apart.
    std::uint64_t peak_memory = 0;
    std::uint64_t peak_staging_memory = 0;
};

/// An open device. Work given to it runs as if in program order, and calls return before it has
/// run. Any thread may use it.
class PUMICE_API Device {
public:
    /// The default device, opened on first use: the one `PUMICE_DEVICE` names, else a discrete
    /// GPU, else an integrated one, else the CPU.
    Device();
    /// Opens anew the device with this index, or kind ("gpu", "cpu"), or part of a name. An empty
    /// selector chooses as for the default device. Resources belong to one opening.
    explicit Device(std::string_view selector, const DeviceOptions& options = {});
    explicit Device(std::uint32_t index, const DeviceOptions& options = {});
    explicit Device(std::shared_ptr<vulkan::Context> context);
    /// The one opening of the selected device that all callers of this function share, and that
    /// lasts until the program ends. The default device is such an opening.
    static Device shared(std::string_view selector);

    const DeviceInfo& info() const;
    const std::string& name() const { return info().name; }
    DeviceStats stats() const;

    /// Starts the work given so far, without waiting for it.
    void flush() const;
    /// Waits for the work given so far.
    void sync() const;
    /// Returns pooled memory to the driver.
    void trim() const;

    /// The device's one T, made on first use and destroyed when the device closes: the place for a
    /// cache of Kernels. T's constructor gets a Device that does not keep the device open, so what
    /// is made with it must not outlive the T. It may not ask for another attachment.
    template <class T>
    T& attachment() const {
        return *static_cast<T*>(attachment(typeid(T), [](const Device& device) {
            return std::shared_ptr<void>(std::make_shared<T>(device));
        }));
    }

    /// For pumice's own layers.
    const std::shared_ptr<vulkan::Context>& context() const { return context_; }

    bool operator==(const Device&) const = default;

private:
    void* attachment(const std::type_info& type,
                     std::shared_ptr<void> (*make)(const Device&)) const;

    std::shared_ptr<vulkan::Context> context_;
};

/// Waits for the work on every open device, except those already known to be lost.
PUMICE_API void sync();

/// Sets a function that long waits call about every 50 ms, with no device lock held. It throws to
/// abandon the wait; the work itself goes on.
PUMICE_API void set_interrupt_check(void (*check)());

/// How many messages Vulkan's validation layer has written to standard error. `PUMICE_VALIDATE=1`
/// turns the layer on, with its synchronization checks.
PUMICE_API std::uint64_t validation_messages();

}  // namespace pumice
