#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "vulkan/memory/memory.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/batch_duration.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

class PipelineVariants;

/// Returns the bytes that a buffer descriptor covers, which are 0 for a null descriptor. A storage
/// buffer may have more than the device can bind: see large_bindings.hpp.
inline std::uint64_t bound_size(const Descriptor& descriptor) {
    return descriptor.buffer.buffer == VK_NULL_HANDLE ? 0 : descriptor.buffer.range;
}

/// A ShaderModule owns a VkShaderModule, which is needed only while a pipeline is being created.
class ShaderModule {
public:
    ShaderModule(const DeviceApi& api, std::span<const std::uint32_t> code);
    ShaderModule(const ShaderModule&) = delete;
    ShaderModule& operator=(const ShaderModule&) = delete;
    ~ShaderModule();

    VkShaderModule handle() const { return handle_; }

private:
    const DeviceApi* api_;
    VkShaderModule handle_ = VK_NULL_HANDLE;
};

/// A PipelineSource is all that is needed to create a compute Pipeline.
struct PipelineSource {
    std::span<const std::uint32_t> code;
    /// The entry point's name in the SPIR-V.
    std::string symbol;
    /// The name that error messages, profiles and debuggers show.
    std::string name;
    std::span<const DescriptorSlot> slots;
    /// The name of each descriptor of `slots`, for error messages.
    std::span<const std::string> descriptor_names{};
    std::uint32_t push_constant_size = 0;
    /// The required subgroup size, or 0 for the device's default, DeviceLimits::subgroup_size.
    std::uint32_t subgroup_size = 0;
    bool full_subgroups = false;
    /// Clearing this turns off robust buffer access, if the device has pipelineRobustness.
    bool robust = true;
    std::uint64_t workgroup_threads = 1;
    /// This makes profiles list the dispatches among the transfers.
    bool is_transfer = false;
};

/// A Pipeline is a compute pipeline with its layout. The driver's compiled code is cached on disk.
class Pipeline final : public TrackedResource {
public:
    /// `is_variant` is set only for the pipelines that variants.hpp describes.
    Pipeline(const std::shared_ptr<Context>& context, const PipelineSource& source,
             bool is_variant = false);
    ~Pipeline() override;

    /// Records a dispatch on the stream. The group counts must be within the device's limits.
    void dispatch(const Arguments& arguments, const std::array<std::uint32_t, 3>& groups);
    /// Records a dispatch whose group counts are the first three words of `counts`.
    void dispatch_indirect(Arguments arguments, Memory& counts);

private:
    void destroy_objects() noexcept override;

    std::string name_;
    bool is_kernel_;
    std::shared_ptr<PipelineLayout> layout_;
    VkPipeline handle_ = VK_NULL_HANDLE;
    std::uint64_t workgroup_threads_;
    std::shared_ptr<DispatchCost> cost_ = std::make_shared<DispatchCost>();
    /// This is null if the pipeline itself serves all arguments.
    std::unique_ptr<PipelineVariants> variants_;
};

}  // namespace pumice::vulkan
