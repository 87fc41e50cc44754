#pragma once

// How resources reach a pipeline.
//
// Every pipeline has a single descriptor set, set 0, since the layers above renumber the bindings
// of each shader. So the arguments of a dispatch are one flat array of Descriptors, which a
// descriptor update template pushes, or writes to a set, in one call.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pumice/interface.hpp"
#include "vulkan/device/api.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

/// A Descriptor is the data of one descriptor, in the form that an update template reads.
union Descriptor {
    VkDescriptorBufferInfo buffer{};
    VkDescriptorImageInfo image;
    VkBufferView texel_buffer;
};

/// Returns a descriptor that reads as zeros. Returns nothing if the device lacks nullDescriptor, or
/// if this kind of descriptor includes a sampler.
std::optional<Descriptor> null_descriptor(const Context& context, ParameterKind kind);

/// A DescriptorSlot is one binding of set 0. `count` is above 1 for an array of descriptors.
struct DescriptorSlot {
    std::uint32_t binding = 0;
    ParameterKind kind = ParameterKind::storage_buffer;
    std::uint32_t count = 1;
};

/// A PointerUse says whether a shader reads or writes memory through device addresses.
struct PointerUse {
    bool reads = false, writes = false;
};

/// The Arguments are everything that is bound for one dispatch or draw.
struct Arguments {
    /// The descriptors in the order of the layout's slots, with one for each element of an array.
    std::vector<Descriptor> descriptors;
    std::vector<std::byte> push_constants;
    /// The uses of every resource that the descriptors refer to, including samplers.
    std::vector<ResourceUse> uses;
    PointerUse pointers;
};

/// A PipelineLayout owns a VkPipelineLayout, with its set layout and update template. Descriptors
/// are pushed where the device allows that many, and otherwise come from the batch's pools.
class PipelineLayout final : public TrackedResource {
public:
    /// `stage_group` is `compute` or `graphics`. Throws a LimitError if there are too many
    /// descriptors.
    PipelineLayout(std::shared_ptr<Context> context, StageGroup stage_group,
                   std::span<const DescriptorSlot> slots, std::uint32_t push_constant_size);
    ~PipelineLayout() override { destroy_objects(); }

    VkPipelineLayout handle() const { return handles_.layout; }

private:
    friend class Encoder;

    struct Handles {
        VkDescriptorSetLayout set = VK_NULL_HANDLE;
        VkPipelineLayout layout = VK_NULL_HANDLE;
        VkDescriptorUpdateTemplate update = VK_NULL_HANDLE;

        void destroy(const DeviceApi& api) const;
    };

    void destroy_objects() noexcept override;
    void create(std::span<const DescriptorSlot> slots, std::uint32_t push_constant_size);

    Handles handles_;
    VkPipelineBindPoint bind_point_;
    VkShaderStageFlags stages_;
    bool uses_push_descriptors_ = false;
    std::vector<VkDescriptorPoolSize> pool_sizes_;
};

/// This class allocates the descriptor sets of one command buffer, and adds pools as they fill up.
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
