#include "vulkan/pipeline/descriptors.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"

namespace pumice::vulkan {
namespace {

VkDescriptorType descriptor_type(ParameterKind kind) {
    switch (kind) {
        case ParameterKind::uniform_buffer:
            return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        case ParameterKind::sampled_texture:
            return VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
        case ParameterKind::storage_texture:
            return VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
        case ParameterKind::combined_texture:
            return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
        case ParameterKind::sampler:
            return VK_DESCRIPTOR_TYPE_SAMPLER;
        case ParameterKind::uniform_texel_buffer:
            return VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
        case ParameterKind::storage_texel_buffer:
            return VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
        default:
            return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    }
}

void check_counts(const PhysicalDevice& device, std::span<const DescriptorSlot> slots) {
    const auto limit = [&](std::initializer_list<ParameterKind> kinds, std::string_view what,
                           std::uint32_t most, std::string_view name) {
        std::uint64_t count = 0;
        for (const DescriptorSlot& slot : slots) {
            if (std::find(kinds.begin(), kinds.end(), slot.kind) != kinds.end())
                count += slot.count;
        }
        if (count <= most) return;
        throw LimitError(text::cat("The shader uses ", count, " ", what, ", but ", device.info.name,
                                   " allows ", most, " (maxPerStageDescriptor", name,
                                   "). Merge some of them."));
    };
    using enum ParameterKind;
    const VkPhysicalDeviceLimits& limits = device.properties.limits;
    limit({uniform_buffer}, "uniform buffers", limits.maxPerStageDescriptorUniformBuffers,
          "UniformBuffers");
    limit({storage_buffer}, "storage buffers", limits.maxPerStageDescriptorStorageBuffers,
          "StorageBuffers");
    limit({sampler, combined_texture}, "samplers", limits.maxPerStageDescriptorSamplers,
          "Samplers");
    limit({sampled_texture, combined_texture, uniform_texel_buffer}, "sampled textures",
          limits.maxPerStageDescriptorSampledImages, "SampledImages");
    limit({storage_texture, storage_texel_buffer}, "storage textures",
          limits.maxPerStageDescriptorStorageImages, "StorageImages");
}

}  // namespace

std::optional<Descriptor> null_descriptor(const Context& context, ParameterKind kind) {
    using enum ParameterKind;
    if (kind == sampler || kind == combined_texture || !context.info().has("nullDescriptor"))
        return {};
    if (kind == uniform_buffer || kind == storage_buffer)
        return Descriptor{{VK_NULL_HANDLE, 0, VK_WHOLE_SIZE}};
    return Descriptor{};
}

PipelineLayout::PipelineLayout(std::shared_ptr<Context> context, StageGroup stage_group,
                               std::span<const DescriptorSlot> slots,
                               std::uint32_t push_constant_size)
    : TrackedResource(std::move(context)),
      bind_point_(stage_group == StageGroup::compute ? VK_PIPELINE_BIND_POINT_COMPUTE
                                                     : VK_PIPELINE_BIND_POINT_GRAPHICS),
      stages_(stage_group == StageGroup::compute
                  ? VK_SHADER_STAGE_COMPUTE_BIT
                  : VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT) {
    check_counts(this->context()->physical(), slots);
    try {
        create(slots, push_constant_size);
    } catch (...) {
        handles_.destroy(this->context()->api());
        throw;
    }
}

void PipelineLayout::destroy_objects() noexcept {
    destroy_when_unused([handles = handles_](Context& context) { handles.destroy(context.api()); });
}

void PipelineLayout::Handles::destroy(const DeviceApi& api) const {
    api.DestroyDescriptorUpdateTemplate(api.device, update, nullptr);
    api.DestroyPipelineLayout(api.device, layout, nullptr);
    api.DestroyDescriptorSetLayout(api.device, set, nullptr);
}

void PipelineLayout::create(std::span<const DescriptorSlot> slots,
                            std::uint32_t push_constant_size) {
    constexpr std::string_view action = "make a pipeline layout";
    const DeviceApi& api = context()->api();
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    std::vector<VkDescriptorUpdateTemplateEntry> entries;
    std::size_t total = 0;
    for (const DescriptorSlot& slot : slots) {
        const VkDescriptorType type = descriptor_type(slot.kind);
        bindings.push_back({slot.binding, type, slot.count, stages_, nullptr});
        entries.push_back(
            {slot.binding, 0, slot.count, type, total * sizeof(Descriptor), sizeof(Descriptor)});
        pool_sizes_.push_back({type, slot.count});
        total += slot.count;
    }
    uses_push_descriptors_ = total > 0 && total <= context()->physical().max_push_descriptors;

    VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO};
    set.flags =
        uses_push_descriptors_ ? VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR : 0;
    set.bindingCount = static_cast<std::uint32_t>(bindings.size());
    set.pBindings = bindings.data();
    check(api.CreateDescriptorSetLayout(api.device, &set, nullptr, &handles_.set), action);

    const VkPushConstantRange range{stages_, 0, push_constant_size};
    VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    layout.setLayoutCount = 1;
    layout.pSetLayouts = &handles_.set;
    layout.pushConstantRangeCount = push_constant_size > 0 ? 1 : 0;
    layout.pPushConstantRanges = &range;
    check(api.CreatePipelineLayout(api.device, &layout, nullptr, &handles_.layout), action);
    if (entries.empty()) return;

    VkDescriptorUpdateTemplateCreateInfo update{
        VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO};
    update.descriptorUpdateEntryCount = static_cast<std::uint32_t>(entries.size());
    update.pDescriptorUpdateEntries = entries.data();
    update.templateType = uses_push_descriptors_
                              ? VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR
                              : VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET;
    update.descriptorSetLayout = handles_.set;
    update.pipelineBindPoint = bind_point_;
    update.pipelineLayout = handles_.layout;
    check(api.CreateDescriptorUpdateTemplate(api.device, &update, nullptr, &handles_.update),
          action);
}

DescriptorPools::~DescriptorPools() {
    for (VkDescriptorPool pool : pools_) api_->DestroyDescriptorPool(api_->device, pool, nullptr);
}

VkDescriptorSet DescriptorPools::allocate(VkDescriptorSetLayout layout,
                                          std::span<const VkDescriptorPoolSize> sizes) {
    constexpr std::string_view action = "allocate descriptors";
    constexpr std::uint32_t sets_per_pool = 64;
    VkDescriptorSetAllocateInfo request{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO};
    request.descriptorSetCount = 1;
    request.pSetLayouts = &layout;
    VkDescriptorSet set = VK_NULL_HANDLE;
    for (; current_ < pools_.size(); ++current_) {
        request.descriptorPool = pools_[current_];
        const VkResult result = api_->AllocateDescriptorSets(api_->device, &request, &set);
        if (result == VK_ERROR_OUT_OF_POOL_MEMORY || result == VK_ERROR_FRAGMENTED_POOL) continue;
        check(result, action);
        return set;
    }

    // The new pool has room for this set, however large, and for many ordinary sets of any kind.
    std::vector<VkDescriptorPoolSize> room(sizes.begin(), sizes.end());
    for (int type = VK_DESCRIPTOR_TYPE_SAMPLER; type <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER; ++type) {
        room.push_back({static_cast<VkDescriptorType>(type), 8 * sets_per_pool});
    }
    VkDescriptorPoolCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO};
    info.maxSets = sets_per_pool;
    info.poolSizeCount = static_cast<std::uint32_t>(room.size());
    info.pPoolSizes = room.data();
    check(api_->CreateDescriptorPool(api_->device, &info, nullptr, &request.descriptorPool),
          action);
    pools_.push_back(request.descriptorPool);
    check(api_->AllocateDescriptorSets(api_->device, &request, &set), action);
    return set;
}

void DescriptorPools::reset() {
    for (VkDescriptorPool pool : pools_) api_->ResetDescriptorPool(api_->device, pool, 0);
    current_ = 0;
}

}  // namespace pumice::vulkan
