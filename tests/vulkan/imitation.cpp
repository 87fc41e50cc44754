#include "vulkan/imitation.hpp"

#include <vulkan/vulkan_beta.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "spirv/ir/instructions.hpp"
#include "vulkan/device/physical_device.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/spy.hpp"

namespace pumice::spy {
namespace {

#define PUMICE_IMITATED_FUNCTIONS(X)       \
    X(AllocateMemory)                      \
    X(BindBufferMemory)                    \
    X(CmdCopyBuffer)                       \
    X(CmdPushDescriptorSetWithTemplateKHR) \
    X(CreateComputePipelines)              \
    X(CreateDescriptorUpdateTemplate)      \
    X(CreateDevice)                        \
    X(CreateInstance)                      \
    X(CreateShaderModule)                  \
    X(EnumerateDeviceExtensionProperties)  \
    X(EnumeratePhysicalDevices)            \
    X(GetBufferMemoryRequirements2)        \
    X(GetImageMemoryRequirements2)         \
    X(GetPhysicalDeviceFeatures2)          \
    X(GetPhysicalDeviceFormatProperties2)  \
    X(GetPhysicalDeviceMemoryProperties)   \
    X(GetPhysicalDeviceProperties)         \
    X(GetPhysicalDeviceProperties2)        \
    X(InvalidateMappedMemoryRanges)        \
    X(MapMemory)                           \
    X(UpdateDescriptorSetWithTemplate)

struct {
#define PUMICE_DECLARE(name) PFN_vk##name name = nullptr;
    PUMICE_IMITATED_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE
} real;

struct Allocation {
    VkMemoryPropertyFlags properties = 0;
    VkDeviceSize size = 0;
    /// For non-coherent memory, the host sees `cache`, and the device `mapped`.
    std::vector<std::byte> cache{};
    std::byte* mapped = nullptr;
};

/// This is what has been seen of the device that is being imitated. Its mutex guards the
/// containers.
struct Imitation {
    explicit Imitation(Profile profile) : profile(std::move(profile)) {}

    const Profile profile;
    std::mutex mutex;
    std::map<VkDeviceMemory, Allocation> allocations;
    std::map<VkBuffer, VkMemoryPropertyFlags> buffers;
    std::map<VkShaderModule, spirv::Words> modules;
    std::map<VkDescriptorUpdateTemplate, std::vector<VkDescriptorType>> templates;
    std::vector<PipelineRequest> pipelines;
    std::optional<VkMemoryPropertyFlags> last_copy_destination;
};

/// This is null while nothing is imitated, and every call is then passed on unchanged.
Imitation* active = nullptr;
bool lists_portability_devices = false;

bool is_subset() { return active != nullptr && active->profile.is_portability_subset; }

template <class Struct>
Struct* find_in_chain(const void* head, VkStructureType type) {
    auto* it = static_cast<VkBaseOutStructure*>(const_cast<void*>(head));
    while (it != nullptr && it->sType != type) it = it->pNext;
    return reinterpret_cast<Struct*>(it);
}

/// Calls `call` while the portability features, which lavapipe does not know, are out of a chain.
/// Returns them, or null if the chain has none.
template <class Call>
VkPhysicalDevicePortabilitySubsetFeaturesKHR* without_subset_features(const void* head,
                                                                      const Call& call) {
    auto* subset = find_in_chain<VkBaseOutStructure>(
        head, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PORTABILITY_SUBSET_FEATURES_KHR);
    auto* before = static_cast<VkBaseOutStructure*>(const_cast<void*>(head));
    while (subset != nullptr && before->pNext != subset) before = before->pNext;
    if (subset != nullptr) before->pNext = subset->pNext;
    call();
    if (subset != nullptr) before->pNext = subset;
    return reinterpret_cast<VkPhysicalDevicePortabilitySubsetFeaturesKHR*>(subset);
}

// What the device reports.

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* callbacks,
                        VkInstance* instance) {
    lists_portability_devices =
        (info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR) != 0;
    return real.CreateInstance(info, callbacks, instance);
}

VkResult EnumeratePhysicalDevices(VkInstance instance, std::uint32_t* count,
                                  VkPhysicalDevice* devices) {
    const VkResult result = real.EnumeratePhysicalDevices(instance, count, devices);
    if (is_subset() && !lists_portability_devices) *count = 0;
    return result;
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char* layer,
                                            std::uint32_t* count, VkExtensionProperties* items) {
    const VkResult result = real.EnumerateDeviceExtensionProperties(device, layer, count, items);
    if (active == nullptr || items == nullptr) return result;
    // None of the profiles has cooperative matrices, so their extension's place is free.
    for (VkExtensionProperties& item : std::span(items, *count)) {
        const std::string_view name = item.extensionName;
        if (name.find("_cooperative_") == std::string_view::npos) continue;
        item = is_subset() ? VkExtensionProperties{VK_KHR_PORTABILITY_SUBSET_EXTENSION_NAME, 1}
                           : VkExtensionProperties{};
    }
    return result;
}

void GetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2* all) {
    if (active == nullptr) return real.GetPhysicalDeviceFeatures2(device, all);
    auto* subset =
        without_subset_features(all, [&] { real.GetPhysicalDeviceFeatures2(device, all); });
    if (subset != nullptr)
        subset->imageViewFormatSwizzle = subset->mutableComparisonSamplers = VK_TRUE;
    if (!active->profile.formats_to_declare.empty())
        all->features.shaderStorageImageReadWithoutFormat = VK_FALSE;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* given,
                      const VkAllocationCallbacks* callbacks, VkDevice* device) {
    if (!is_subset()) return real.CreateDevice(physical, given, callbacks, device);
    std::vector<const char*> extensions(
        given->ppEnabledExtensionNames,
        given->ppEnabledExtensionNames + given->enabledExtensionCount);
    const auto is_subset_name = [](std::string_view name) {
        return name == VK_KHR_PORTABILITY_SUBSET_EXTENSION_NAME;
    };
    EXPECT_EQ(std::erase_if(extensions, is_subset_name), 1U);
    VkDeviceCreateInfo info = *given;
    info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    VkResult result = VK_SUCCESS;
    const auto create = [&] { result = real.CreateDevice(physical, &info, callbacks, device); };
    EXPECT_NE(without_subset_features(&info, create), nullptr);
    return result;
}

void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
    real.GetPhysicalDeviceProperties(device, properties);
    if (active == nullptr) return;
    const Profile& profile = active->profile;
    static_cast<void>(std::snprintf(properties->deviceName, sizeof properties->deviceName, "%s",
                                    profile.name.c_str()));
    properties->vendorID = profile.vendor;
    properties->deviceType = profile.type;
    // lavapipe must still run the work, so a limit can only become stricter.
    VkPhysicalDeviceLimits& limits = properties->limits;
    limits.minUniformBufferOffsetAlignment =
        std::max<VkDeviceSize>(limits.minUniformBufferOffsetAlignment, profile.uniform_alignment);
    limits.maxPushConstantsSize = std::min(limits.maxPushConstantsSize, profile.max_push_constants);
    limits.maxFramebufferWidth = limits.maxFramebufferHeight =
        std::min(limits.maxFramebufferWidth, profile.max_framebuffer_size);
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2* all) {
    real.GetPhysicalDeviceProperties2(device, all);
    if (active == nullptr) return;
    const Profile& profile = active->profile;
    GetPhysicalDeviceProperties(device, &all->properties);
    if (auto* core = find_in_chain<VkPhysicalDeviceVulkan11Properties>(
            all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)) {
        core->subgroupSize = profile.subgroup_size;
        core->maxMemoryAllocationSize =
            std::min<VkDeviceSize>(core->maxMemoryAllocationSize, profile.max_allocation_size);
    }
    if (auto* sizes = find_in_chain<VkPhysicalDeviceSubgroupSizeControlProperties>(
            all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES)) {
        sizes->minSubgroupSize = profile.min_subgroup_size;
        sizes->maxSubgroupSize = profile.max_subgroup_size;
        sizes->maxComputeWorkgroupSubgroups = profile.max_workgroup_subgroups;
        if (!profile.can_require_subgroup_size) sizes->requiredSubgroupSizeStages = 0;
    }
    if (auto* robustness = find_in_chain<VkPhysicalDeviceRobustness2PropertiesEXT>(
            all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_PROPERTIES_EXT)) {
        robustness->robustStorageBufferAccessSizeAlignment = profile.range_alignment;
    }
}

void GetPhysicalDeviceFormatProperties2(VkPhysicalDevice device, VkFormat format,
                                        VkFormatProperties2* all) {
    real.GetPhysicalDeviceFormatProperties2(device, format, all);
    auto* features = find_in_chain<VkFormatProperties3>(all, VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3);
    if (active == nullptr || features == nullptr) return;
    const VkFormatFeatureFlags2 bit = VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT;
    if (std::ranges::count(active->profile.formats_to_declare, format) == 0) return;
    features->optimalTilingFeatures &= ~bit;
    features->bufferFeatures &= ~bit;
}

// Memory. All the imitated types are backed by lavapipe's first.

void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                       VkPhysicalDeviceMemoryProperties* memory) {
    real.GetPhysicalDeviceMemoryProperties(device, memory);
    if (active == nullptr) return;
    memory->memoryHeapCount = 2;
    memory->memoryHeaps[1] = {memory->memoryHeaps[0].size, 0};
    memory->memoryTypeCount = 0;
    for (const VkMemoryPropertyFlags flags : active->profile.memory_types) {
        const bool local = (flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
        memory->memoryTypes[memory->memoryTypeCount++] = {flags, local ? 0U : 1U};
    }
}

void allow_every_type(VkMemoryRequirements2* needs) {
    if (active == nullptr) return;
    needs->memoryRequirements.memoryTypeBits = (1U << active->profile.memory_types.size()) - 1;
}

void GetBufferMemoryRequirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                                  VkMemoryRequirements2* needs) {
    real.GetBufferMemoryRequirements2(device, info, needs);
    allow_every_type(needs);
}

void GetImageMemoryRequirements2(VkDevice device, const VkImageMemoryRequirementsInfo2* info,
                                 VkMemoryRequirements2* needs) {
    real.GetImageMemoryRequirements2(device, info, needs);
    allow_every_type(needs);
}

VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo* given,
                        const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
    if (active == nullptr) return real.AllocateMemory(device, given, callbacks, memory);
    VkMemoryAllocateInfo info = *given;
    const VkMemoryPropertyFlags properties =
        active->profile.memory_types.at(std::exchange(info.memoryTypeIndex, 0));
    // Such memory needs a feature that pumice does not enable.
    EXPECT_EQ(properties & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD, 0U);
    const VkResult result = real.AllocateMemory(device, &info, callbacks, memory);
    const std::scoped_lock lock(active->mutex);
    active->allocations[*memory] = {properties, info.allocationSize};
    return result;
}

VkResult MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                   VkMemoryMapFlags flags, void** start) {
    const VkResult result = real.MapMemory(device, memory, offset, size, flags, start);
    if (active == nullptr) return result;
    const std::scoped_lock lock(active->mutex);
    Allocation& allocation = active->allocations.at(memory);
    EXPECT_NE(allocation.properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, 0U);
    if ((allocation.properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0) return result;
    allocation.mapped = static_cast<std::byte*>(*start) - offset;
    allocation.cache.resize(allocation.size);
    *start = allocation.cache.data() + offset;
    return result;
}

VkResult InvalidateMappedMemoryRanges(VkDevice device, std::uint32_t count,
                                      const VkMappedMemoryRange* ranges) {
    if (active == nullptr) return real.InvalidateMappedMemoryRanges(device, count, ranges);
    const std::scoped_lock lock(active->mutex);
    for (const VkMappedMemoryRange& range : std::span(ranges, count)) {
        Allocation& allocation = active->allocations.at(range.memory);
        std::memcpy(allocation.cache.data() + range.offset, allocation.mapped + range.offset,
                    std::min(range.size, allocation.size - range.offset));
    }
    return real.InvalidateMappedMemoryRanges(device, count, ranges);
}

VkResult BindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                          VkDeviceSize offset) {
    if (active != nullptr) {
        const std::scoped_lock lock(active->mutex);
        active->buffers[buffer] = active->allocations.at(memory).properties;
    }
    return real.BindBufferMemory(device, buffer, memory, offset);
}

void CmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer destination,
                   std::uint32_t count, const VkBufferCopy* copies) {
    if (active != nullptr) {
        const std::scoped_lock lock(active->mutex);
        active->last_copy_destination = active->buffers[destination];  // A sparse one has none.
    }
    real.CmdCopyBuffer(commands, source, destination, count, copies);
}

// Descriptors, whose ranges are rounded up.

VkResult CreateDescriptorUpdateTemplate(VkDevice device,
                                        const VkDescriptorUpdateTemplateCreateInfo* info,
                                        const VkAllocationCallbacks* callbacks,
                                        VkDescriptorUpdateTemplate* made) {
    const VkResult result = real.CreateDescriptorUpdateTemplate(device, info, callbacks, made);
    if (active == nullptr) return result;
    std::vector<VkDescriptorType> types;
    for (const auto& entry :
         std::span(info->pDescriptorUpdateEntries, info->descriptorUpdateEntryCount)) {
        types.insert(types.end(), entry.descriptorCount, entry.descriptorType);
    }
    const std::scoped_lock lock(active->mutex);
    active->templates[*made] = std::move(types);
    return result;
}

std::vector<vulkan::Descriptor> rounded(VkDescriptorUpdateTemplate update, const void* data) {
    const std::scoped_lock lock(active->mutex);
    const std::vector<VkDescriptorType>& types = active->templates.at(update);
    const auto* first = static_cast<const vulkan::Descriptor*>(data);
    std::vector<vulkan::Descriptor> descriptors(first, first + types.size());
    const VkDeviceSize step = active->profile.range_alignment;
    for (std::size_t i = 0; i < types.size(); ++i) {
        if (types[i] != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) continue;
        VkDeviceSize& range = descriptors[i].buffer.range;
        if (range != VK_WHOLE_SIZE) range = (range + step - 1) / step * step;
    }
    return descriptors;
}

void CmdPushDescriptorSetWithTemplateKHR(VkCommandBuffer commands,
                                         VkDescriptorUpdateTemplate update, VkPipelineLayout layout,
                                         std::uint32_t set, const void* data) {
    real.CmdPushDescriptorSetWithTemplateKHR(
        commands, update, layout, set, active != nullptr ? rounded(update, data).data() : data);
}

void UpdateDescriptorSetWithTemplate(VkDevice device, VkDescriptorSet set,
                                     VkDescriptorUpdateTemplate update, const void* data) {
    real.UpdateDescriptorSetWithTemplate(device, set, update,
                                         active != nullptr ? rounded(update, data).data() : data);
}

// Pipelines.

VkResult CreateShaderModule(VkDevice device, const VkShaderModuleCreateInfo* info,
                            const VkAllocationCallbacks* callbacks, VkShaderModule* module) {
    const VkResult result = real.CreateShaderModule(device, info, callbacks, module);
    if (active == nullptr) return result;
    const std::scoped_lock lock(active->mutex);
    active->modules[*module].assign(info->pCode, info->pCode + (info->codeSize / 4));
    return result;
}

PipelineRequest request_of(const VkPipelineShaderStageCreateInfo& stage) {
    const Profile& profile = active->profile;
    const spirv::Module module(active->modules.at(stage.module));
    PipelineRequest request{.flags = stage.flags, .runs_with = profile.min_subgroup_size};
    const bool may_vary =
        module.version >= spirv::version_1_6 ||
        (stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT) != 0;
    if (const auto* required = find_in_chain<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo>(
            &stage, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO)) {
        EXPECT_TRUE(profile.can_require_subgroup_size);
        request.runs_with = request.required_size = required->requiredSubgroupSize;
    } else if (!may_vary &&
               (stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT) != 0) {
        request.runs_with = profile.subgroup_size;
    }
    for (const spirv::Instruction& it : module.code) {
        request.uses_subgroups |= spirv::opcode_in_range(it, spv::Op::OpGroupNonUniformElect,
                                                         spv::Op::OpGroupNonUniformQuadSwap);
    }
    for (const spirv::Instruction& it : module.globals) {
        if (it.op != spv::Op::OpVariable) continue;
        const spirv::Instruction& type = spirv::element_type_of(module, it.result);
        if (type.op == spv::Op::OpTypeImage && type[5] == 2)
            request.storage_formats.push_back(type[6]);
    }
    return request;
}

VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, std::uint32_t count,
                                const VkComputePipelineCreateInfo* given,
                                const VkAllocationCallbacks* callbacks, VkPipeline* pipeline) {
    if (active == nullptr)
        return real.CreateComputePipelines(device, cache, count, given, callbacks, pipeline);
    {
        const std::scoped_lock lock(active->mutex);
        active->pipelines.push_back(request_of(given->stage));
    }
    // lavapipe runs its one subgroup size, whatever was asked for.
    VkComputePipelineCreateInfo info = *given;
    info.stage.pNext = nullptr;
    info.stage.flags = 0;
    return real.CreateComputePipelines(device, cache, 1, &info, callbacks, pipeline);
}

}  // namespace

PFN_vkVoidFunction imitated(std::string_view name, PFN_vkVoidFunction function) {
#define PUMICE_IMITATE(imitation)                                       \
    if (name == "vk" #imitation) {                                      \
        real.imitation = reinterpret_cast<PFN_vk##imitation>(function); \
        return reinterpret_cast<PFN_vkVoidFunction>(imitation);         \
    }
    PUMICE_IMITATED_FUNCTIONS(PUMICE_IMITATE)
#undef PUMICE_IMITATE
    return function;
}

void ImitationTest::SetUp() {
    expect();
    const DeviceInfo device = vulkan::choose_device("", {}).info;
    if (!device.name.starts_with("llvmpipe") ||
        device.limits.subgroup_size != lavapipe_subgroup_size ||
        !device.has("VK_KHR_cooperative_matrix")) {
        GTEST_SKIP() << "Devices are imitated over the toolchain's lavapipe, at its usual width "
                        "and with cooperative matrices, which Wine hides, but this is "
                     << device.name;
    }
}

void ImitationTest::TearDown() { delete std::exchange(active, nullptr); }

Device ImitationTest::imitate(const Profile& profile, const DeviceOptions& options) {
    delete std::exchange(active, nullptr);
    const std::uint32_t lavapipe = vulkan::choose_device("", {}).info.index;
    active = new Imitation(profile);
    return Device(lavapipe, options);
}

std::vector<PipelineRequest> ImitationTest::pipelines() {
    const std::scoped_lock lock(active->mutex);
    return active->pipelines;
}

std::optional<VkMemoryPropertyFlags> ImitationTest::last_copy_destination() {
    const std::scoped_lock lock(active->mutex);
    return active->last_copy_destination;
}

}  // namespace pumice::spy
