#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "vulkan/memory/memory.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/pace.hpp"
#include "vulkan/stream/tracked.hpp"

namespace pumice::vulkan {

/// A shader module, for as long as it takes to make a pipeline.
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

struct PipelineSource {
    std::span<const std::uint32_t> code;
    std::string symbol;
    /// For messages and debuggers.
    std::string name;
    std::span<const DescriptorSlot> slots;
    std::uint32_t push_constant_size = 0;
    /// 0 for the device's choice.
    std::uint32_t subgroup_size = 0;
    bool full_subgroups = false;
    bool robust = true;
    std::uint64_t workgroup_threads = 1;
};

/// A compute pipeline.
class Pipeline : public Tracked {
public:
    Pipeline(const std::shared_ptr<Context>& context, const PipelineSource& source);
    ~Pipeline() override;

    /// The counts are within the device's limits.
    void dispatch(const Arguments& arguments, const std::array<std::uint32_t, 3>& groups);
    void dispatch_indirect(Arguments arguments, Memory& counts);

private:
    std::shared_ptr<PipelineLayout> layout_;
    VkPipeline handle_ = VK_NULL_HANDLE;
    std::uint64_t workgroup_threads_;
    std::shared_ptr<Pace> pace_ = std::make_shared<Pace>();
};

}  // namespace pumice::vulkan
