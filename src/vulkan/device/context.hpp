#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pumice/device.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/device/physical.hpp"
#include "vulkan/memory/pool.hpp"
#include "vulkan/stream/stream.hpp"

namespace pumice::vulkan {

class Cuda;

/// An open device. Every resource holds a reference to it.
class Context {
public:
    static std::shared_ptr<Context> open(Physical physical, const DeviceOptions& options);
    /// Those that are open now.
    static std::vector<std::shared_ptr<Context>> all();

    Context(Physical physical, const DeviceOptions& options);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    const Physical& physical() const { return physical_; }
    const DeviceInfo& info() const { return physical_.info; }
    const DeviceApi& api() const { return device_.api; }
    Stream& stream() { return stream_; }
    Pool& pool() { return pool_; }
    /// Opened on first use. A FeatureError if the device cannot share memory with CUDA.
    Cuda& cuda();
    /// Null until then.
    Cuda* cuda_if_open() const { return open_cuda_; }

    /// Names an object for debuggers and profilers.
    void label(VkObjectType type, void* handle, const std::string& name) const;

    void count_upload(std::uint64_t bytes) { uploaded_ += bytes; }
    void count_download(std::uint64_t bytes) { downloaded_ += bytes; }
    DeviceStats stats();

    /// See Device::attachment.
    std::recursive_mutex attachments_mutex;
    std::vector<std::pair<const std::type_info*, std::shared_ptr<void>>> attachments;

private:
    struct LogicalDevice {
        explicit LogicalDevice(const Physical& physical);
        LogicalDevice(const LogicalDevice&) = delete;
        LogicalDevice& operator=(const LogicalDevice&) = delete;
        ~LogicalDevice();

        DeviceApi api;
    };

    Physical physical_;
    LogicalDevice device_;
    std::mutex cuda_mutex_;
    std::unique_ptr<Cuda> cuda_;
    std::atomic<Cuda*> open_cuda_ = nullptr;
    Stream stream_;
    Pool pool_;
    std::atomic<std::uint64_t> uploaded_ = 0, downloaded_ = 0;
};

}  // namespace pumice::vulkan
