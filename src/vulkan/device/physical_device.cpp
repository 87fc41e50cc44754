#include "vulkan/device/physical_device.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "platform/process.hpp"
#include "support/text.hpp"
#include "vulkan/device/instance.hpp"

namespace pumice::vulkan {
namespace {

DeviceKind kind_of(VkPhysicalDeviceType type) {
    switch (type) {
        case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
            return DeviceKind::discrete;
        case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
            return DeviceKind::integrated;
        case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
            return DeviceKind::virtual_gpu;
        case VK_PHYSICAL_DEVICE_TYPE_CPU:
            return DeviceKind::cpu;
        default:
            return DeviceKind::other;
    }
}

std::optional<Scalar> scalar_of(VkComponentTypeKHR type) {
    constexpr std::pair<VkComponentTypeKHR, Scalar> known[] = {
        {VK_COMPONENT_TYPE_FLOAT16_KHR, Scalar::f16},
        {VK_COMPONENT_TYPE_FLOAT32_KHR, Scalar::f32},
        {VK_COMPONENT_TYPE_FLOAT64_KHR, Scalar::f64},
        {VK_COMPONENT_TYPE_SINT8_KHR, Scalar::i8},
        {VK_COMPONENT_TYPE_SINT16_KHR, Scalar::i16},
        {VK_COMPONENT_TYPE_SINT32_KHR, Scalar::i32},
        {VK_COMPONENT_TYPE_SINT64_KHR, Scalar::i64},
        {VK_COMPONENT_TYPE_UINT8_KHR, Scalar::u8},
        {VK_COMPONENT_TYPE_UINT16_KHR, Scalar::u16},
        {VK_COMPONENT_TYPE_UINT32_KHR, Scalar::u32},
        {VK_COMPONENT_TYPE_UINT64_KHR, Scalar::u64},
        {VK_COMPONENT_TYPE_BFLOAT16_KHR, Scalar::bf16},
        {VK_COMPONENT_TYPE_FLOAT8_E4M3_EXT, Scalar::f8e4m3},
        {VK_COMPONENT_TYPE_FLOAT8_E5M2_EXT, Scalar::f8e5m2},
    };
    for (const auto& [component, scalar] : known) {
        if (component == type) return scalar;
    }
    return {};
}

/// Adds a cooperative-matrix shape to `info`, with the types and scope of `listed`, which is
/// Vulkan's struct for either a fixed or a flexible shape. Skips a shape that pumice cannot use.
template <class Listed>
void add_shape(DeviceInfo& info, CooperativeMatrixShape shape, const Listed& listed) {
    const auto a = scalar_of(listed.AType), b = scalar_of(listed.BType);
    const auto c = scalar_of(listed.CType), result = scalar_of(listed.ResultType);
    if (!a || !b || !c || !result) return;
    const bool workgroup = listed.scope == VK_SCOPE_WORKGROUP_KHR;
    if (workgroup && !info.has("cooperativeMatrixWorkgroupScope")) return;
    shape.a = *a;
    shape.b = *b;
    shape.c = *c;
    shape.result = *result;
    shape.scope = workgroup ? MatrixScope::workgroup : MatrixScope::subgroup;
    shape.saturating = listed.saturatingAccumulation != VK_FALSE;
    info.cooperative_matrices.push_back(shape);
}

void list_matrices(const InstanceApi& api, VkPhysicalDevice device, DeviceInfo& info) {
    if (!info.has("cooperativeMatrix") || !info.has("VK_KHR_cooperative_matrix")) return;
    constexpr std::string_view action = "list cooperative-matrix shapes";
    for (const auto& fixed : enumerate(
             [&](auto* count, VkCooperativeMatrixPropertiesKHR* items) {
                 return api.GetPhysicalDeviceCooperativeMatrixPropertiesKHR(device, count, items);
             },
             action,
             VkCooperativeMatrixPropertiesKHR{
                 VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
        add_shape(info, {.m = fixed.MSize, .n = fixed.NSize, .k = fixed.KSize}, fixed);
    }
    if (!info.has("cooperativeMatrixFlexibleDimensions")) return;
    using Flexible = VkCooperativeMatrixFlexibleDimensionsPropertiesNV;
    for (const auto& flexible : enumerate(
             [&](auto* count, Flexible* items) {
                 return api.GetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV(
                     device, count, items);
             },
             action,
             Flexible{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV})) {
        add_shape(info,
                  {.m = flexible.MGranularity,
                   .n = flexible.NGranularity,
                   .k = flexible.KGranularity,
                   .flexible = true,
                   .workgroup_threads = flexible.workgroupInvocations},
                  flexible);
    }
}

DeviceLimits limits_of(const VkPhysicalDeviceLimits& given) {
    DeviceLimits limits;
    limits.max_storage_binding = given.maxStorageBufferRange;
    limits.max_uniform_binding = given.maxUniformBufferRange;
    limits.storage_alignment = static_cast<std::uint32_t>(given.minStorageBufferOffsetAlignment);
    limits.uniform_alignment = static_cast<std::uint32_t>(given.minUniformBufferOffsetAlignment);
    limits.max_push_constants = given.maxPushConstantsSize;
    limits.max_shared_memory = given.maxComputeSharedMemorySize;
    limits.max_workgroup_threads = given.maxComputeWorkGroupInvocations;
    limits.max_workgroup_size = std::to_array(given.maxComputeWorkGroupSize);
    limits.max_workgroup_count = std::to_array(given.maxComputeWorkGroupCount);
    limits.max_texture_1d = given.maxImageDimension1D;
    limits.max_texture_2d = given.maxImageDimension2D;
    limits.max_texture_3d = given.maxImageDimension3D;
    limits.max_texture_cube = given.maxImageDimensionCube;
    limits.max_texture_layers = given.maxImageArrayLayers;
    return limits;
}

std::uint64_t largest_local_heap(const PhysicalDevice& device) {
    VkPhysicalDeviceMemoryProperties memory{};
    device.api.GetPhysicalDeviceMemoryProperties(device.handle, &memory);
    std::uint64_t largest = 0;
    for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
        if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
            largest = std::max<std::uint64_t>(largest, heap.size);
        }
    }
    return largest;
}

/// Works out how large an allocation and a buffer can be, from Vulkan's maxMemoryAllocationSize and
/// maxBufferSize.
void set_buffer_limits(PhysicalDevice& device, std::uint64_t allocation, std::uint64_t buffer) {
    DeviceInfo& info = device.info;
    buffer = std::min(buffer, info.memory);
    allocation = std::min(allocation, buffer);
    std::uint64_t largest = allocation;
    // Without maintenance4, the driver does not say whether it can address a larger buffer.
    if (info.has("maintenance4")) {
        constexpr std::uint64_t large_page = 2 << 20;
        buffer = buffer / large_page * large_page;
        if (info.name.starts_with("llvmpipe")) {
            // Vulkan lets an allocation past the limit either succeed or fail. lavapipe's succeed,
            // and unlike its sparse buffers they can be mapped.
            largest = allocation = std::max(allocation, buffer);
        } else if (info.has("sparseBinding") &&
                   (device.queue.queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0) {
            const std::uint64_t address_space = device.properties.limits.sparseAddressSpaceSize;
            largest = std::max(allocation, std::min(buffer, address_space));
        }
    }
    device.max_allocation_size = allocation;
    info.limits.max_buffer_size = largest;
}

/// Queries the device's properties and limits, and fills them in. `device.info.features` must be
/// set already.
void describe(PhysicalDevice& device) {
    DeviceInfo& info = device.info;
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    const auto chain_if = [&](auto& part, bool available) {
        if (available) part.pNext = std::exchange(all.pNext, &part);
    };
    VkPhysicalDeviceVulkan11Properties core{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
    VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceMaintenance4Properties buffers{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr, ~VkDeviceSize{0}};
    VkPhysicalDeviceSubgroupSizeControlProperties subgroups{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
    VkPhysicalDevicePushDescriptorPropertiesKHR pushes{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PUSH_DESCRIPTOR_PROPERTIES_KHR};
    VkPhysicalDeviceCooperativeMatrix2PropertiesNV matrices{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV};
    VkPhysicalDeviceRobustness2PropertiesEXT robustness{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_PROPERTIES_EXT};
    // Range rounding and varying subgroup sizes happen whether or not their extensions are enabled.
    chain_if(robustness, device.features->is_offered("VK_EXT_robustness2"));
    chain_if(core, true);
    chain_if(driver, true);
    chain_if(buffers, info.has("maintenance4"));
    chain_if(subgroups, device.properties.apiVersion >= VK_API_VERSION_1_3 ||
                            device.features->is_offered("VK_EXT_subgroup_size_control"));
    chain_if(pushes, info.has("VK_KHR_push_descriptor"));
    chain_if(matrices, info.has("VK_NV_cooperative_matrix2"));
    device.api.GetPhysicalDeviceProperties2(device.handle, &all);

    info.name = device.properties.deviceName;
    info.kind = kind_of(device.properties.deviceType);
    info.driver = text::cat(driver.driverName, " ", driver.driverInfo);
    info.vulkan_version = version_text(device.properties.apiVersion);
    info.vendor_id = device.properties.vendorID;
    info.uuid = std::to_array(core.deviceUUID);
    info.memory = largest_local_heap(device);
    info.limits = limits_of(device.properties.limits);
    set_buffer_limits(device, core.maxMemoryAllocationSize, buffers.maxBufferSize);
    const bool size_control =
        info.has("subgroupSizeControl") &&
        (subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    info.limits.subgroup_size = core.subgroupSize;
    info.limits.min_subgroup_size = size_control ? subgroups.minSubgroupSize : core.subgroupSize;
    info.limits.max_subgroup_size = size_control ? subgroups.maxSubgroupSize : core.subgroupSize;
    device.chooses_subgroup_size = size_control;
    device.subgroup_size_varies = subgroups.minSubgroupSize != subgroups.maxSubgroupSize;
    device.max_workgroup_subgroups = subgroups.maxComputeWorkgroupSubgroups;
    device.rounds_storage_ranges = robustness.robustStorageBufferAccessSizeAlignment != 1;
    device.max_push_descriptors = pushes.maxPushDescriptors;
    device.matrix_shared_memory = matrices.cooperativeMatrixWorkgroupScopeReservedSharedMemory;
    list_matrices(device.api, device.handle, info);
}

/// Chooses a compute queue family, preferably one with graphics, unless `only` names the one to
/// take. Returns false if there is none.
bool choose_queue(PhysicalDevice& device, std::optional<std::uint32_t> only) {
    const auto families = enumerate<VkQueueFamilyProperties>(
        [&](auto* count, auto* items) {
            device.api.GetPhysicalDeviceQueueFamilyProperties(device.handle, count, items);
            return VK_SUCCESS;
        },
        "list queues");
    for (const VkQueueFlags wanted :
         {VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT, static_cast<int>(VK_QUEUE_COMPUTE_BIT)}) {
        for (std::uint32_t family = 0; family < families.size(); ++family) {
            if ((families[family].queueFlags & wanted) != wanted || only.value_or(family) != family)
                continue;
            device.queue_family = family;
            device.queue = families[family];
            return true;
        }
    }
    return false;
}

}  // namespace

bool query_device(PhysicalDevice& device, const DeviceRestrictions& restrictions) {
    std::vector<std::string> off =
        text::split(platform::environment_variable("PUMICE_DISABLE"), ",");
    off.insert(off.end(), restrictions.disabled.begin(), restrictions.disabled.end());
    const auto on = [&](std::string_view name) {
        return std::ranges::find(off, name) == off.end();
    };
    device.api.GetPhysicalDeviceProperties(device.handle, &device.properties);
    const std::uint32_t version = std::min(device.properties.apiVersion, restrictions.version);
    if (version < VK_API_VERSION_1_2 || !choose_queue(device, restrictions.queue_family))
        return false;
    const bool newest = version >= newest_version && on("VK_VERSION_1_3");
    device.version = newest ? newest_version : VK_API_VERSION_1_2;
    device.features = std::make_shared<Features>(device.api, device.handle, device.version, off,
                                                 restrictions.enabled);
    device.places_barriers = on("barriers");
    device.limits_batch_duration = on("pacing");
    device.info.features = device.features->names();
    describe(device);
    return true;
}

}  // namespace pumice::vulkan
