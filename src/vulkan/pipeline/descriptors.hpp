#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pumice/interface.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/stream/tracked.hpp"

namespace pumice::vulkan {

/// One descriptor, as an update template reads it.
union Descriptor {
    VkDescriptorBufferInfo buffer{};
    VkDescriptorImageInfo image;
    VkBufferView texel_buffer;
};

/// A descriptor that reads as zeros, if the device has them and this kind has no sampler.
std::optional<Descriptor> null_descriptor(const Context& context, ParameterKind kind);

/// One binding of set 0.
struct DescriptorSlot {
    std::uint32_t binding = 0;
    ParameterKind kind = ParameterKind::storage_buffer;
    std::uint32_t count = 1;
};

/// Whether a shader reaches memory by address.
struct PointerUse {
    bool reads = false, writes = false;
};

/// Everything that a dispatch or a draw is given.
struct Arguments {
    /// Slot after slot, and element after element.
    std::vector<Descriptor> descriptors;
    std::vector<std::byte> push_constants;
    /// Everything that the descriptors name, samplers too.
    std::vector<Use> uses;
    PointerUse pointers;
};

/// The shape of a pipeline's Arguments. Descriptors are pushed where the device allows that many,
/// and otherwise come from the batch's pools.
class PipelineLayout : public Tracked {
public:
    /// For `Engine::compute` or `Engine::graphics`. A LimitError if there are too many descriptors.
    PipelineLayout(std::shared_ptr<Context> context, Engine engine,
                   std::span<const DescriptorSlot> slots, std::uint32_t push_constant_size);
    ~PipelineLayout() override;

    VkPipelineLayout handle() const { return handles_.layout; }

private:
    friend class Encoder;

    struct Handles {
        VkDescriptorSetLayout set = VK_NULL_HANDLE;
        VkPipelineLayout layout = VK_NULL_HANDLE;
        VkDescriptorUpdateTemplate update = VK_NULL_HANDLE;

        void destroy(const DeviceApi& api) const;
    };

    void create(std::span<const DescriptorSlot> slots, std::uint32_t push_constant_size);

    Handles handles_;
    VkPipelineBindPoint bind_point_;
    VkShaderStageFlags stages_;
    bool pushes_ = false;
    std::vector<VkDescriptorPoolSize> sizes_;
};

/// The descriptor sets of one batch.
class DescriptorPools {
public:
    explicit DescriptorPools(const DeviceApi& api) : api_(&api) {}
    DescriptorPools(const DescriptorPools&) = delete;
    DescriptorPools& operator=(const DescriptorPools&) = delete;
    ~DescriptorPools();

    VkDescriptorSet allocate(VkDescriptorSetLayout layout,
                             std::span<const VkDescriptorPoolSize> sizes);
    /// Frees every set.
    void reset();

private:
    const DeviceApi* api_;
    std::vector<VkDescriptorPool> pools_;
    std::size_t current_ = 0;
};

}  // namespace pumice::vulkan
