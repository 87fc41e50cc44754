// Dependent tiny dispatches in plain Vulkan, with nothing of pumice: one thread, push descriptors,
// one submission for the whole chain, and waits that spin.
// Usage: SPIRV DEVICE_NAME REPEATS. With 0 repeats it only starts up and gets one result.

#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

#include "steps.hpp"

namespace {

// clang-format off
#define INSTANCE_FUNCTIONS(X) X(vkEnumeratePhysicalDevices) X(vkGetPhysicalDeviceProperties) \
    X(vkGetPhysicalDeviceMemoryProperties) X(vkCreateDevice) X(vkGetDeviceProcAddr)
#define DEVICE_FUNCTIONS(X) X(vkGetDeviceQueue) X(vkCreateBuffer) X(vkGetBufferMemoryRequirements) \
    X(vkAllocateMemory) X(vkBindBufferMemory) X(vkMapMemory) X(vkCreateShaderModule) \
    X(vkCreateDescriptorSetLayout) X(vkCreatePipelineLayout) X(vkCreateComputePipelines) \
    X(vkCreateCommandPool) X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) \
    X(vkEndCommandBuffer) X(vkCmdBindPipeline) X(vkCmdPushDescriptorSetKHR) X(vkCmdDispatch) \
    X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer) X(vkQueueSubmit) X(vkCreateFence) \
    X(vkGetFenceStatus) X(vkWaitForFences) X(vkResetFences)
// clang-format on
#define DECLARE(name) PFN_##name name;
INSTANCE_FUNCTIONS(DECLARE)
DEVICE_FUNCTIONS(DECLARE)

void check(VkResult result) {
    if (result != VK_SUCCESS) throw std::runtime_error("Vulkan error " + std::to_string(result));
}

class Contender {
public:
    Contender(const char* spirv, const std::string& device_name, const steps::State& start) {
        open(device_name);
        build(spirv);
        state_ = buffer(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, nullptr);
        readback_ = buffer(
            VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, &mapped_);
        std::memcpy(mapped_, start.data(), sizeof start);
        begin(once_);
        copy(readback_, state_);
        end_and_run();
    }

    void chain() {
        begin(once_);
        dispatch(once_, steps::chain_length);
        end_and_run();
    }
    void replay() {
        if (!recorded_) {
            begin(kept_);
            dispatch(kept_, steps::chain_length);
            check(vkEndCommandBuffer(kept_));
            recorded_ = true;
        }
        run(kept_);
    }
    void round_trip() { fetch(1); }
    const steps::State& read() {
        fetch(0);
        return result_;
    }

private:
    void open(const std::string& name) {
        void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
        if (loader == nullptr) throw std::runtime_error(dlerror());
        const auto find =
            reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
        VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
        application.apiVersion = VK_API_VERSION_1_3;
        const VkInstanceCreateInfo about{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0,
                                         &application};
        VkInstance instance = nullptr;
        check(reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(
            &about, nullptr, &instance));
#define LOAD_INSTANCE(name) name = reinterpret_cast<PFN_##name>(find(instance, #name));
        INSTANCE_FUNCTIONS(LOAD_INSTANCE)

        std::array<VkPhysicalDevice, 16> devices{};
        std::uint32_t count = devices.size();
        check(vkEnumeratePhysicalDevices(instance, &count, devices.data()));
        while (count-- > 0) {
            VkPhysicalDeviceProperties properties{};
            vkGetPhysicalDeviceProperties(devices[count], &properties);
            if (name != properties.deviceName) continue;
            physical_ = devices[count];
            spins_ = properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
        }
        if (physical_ == nullptr) throw std::runtime_error("no device named " + name);

        const float priority = 1;
        const VkDeviceQueueCreateInfo queue{
            VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
        const char* extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
        const VkDeviceCreateInfo info{
            VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue, 0, nullptr, 1, &extension};
        check(vkCreateDevice(physical_, &info, nullptr, &device_));
#define LOAD_DEVICE(name) name = reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device_, #name));
        DEVICE_FUNCTIONS(LOAD_DEVICE)
        vkGetDeviceQueue(device_, 0, 0, &queue_);

        const VkCommandPoolCreateInfo resettable{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                                 nullptr,
                                                 VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
        VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO};
        one.commandBufferCount = 1;
        check(vkCreateCommandPool(device_, &resettable, nullptr, &one.commandPool));
        check(vkAllocateCommandBuffers(device_, &one, &once_));
        check(vkAllocateCommandBuffers(device_, &one, &kept_));
        const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
        check(vkCreateFence(device_, &fence, nullptr, &fence_));
    }

    void build(const char* spirv) {
        std::ifstream file(spirv, std::ios::binary);
        const std::vector<char> code(std::istreambuf_iterator<char>(file), {});
        const VkShaderModuleCreateInfo module{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr,
                                              0, code.size(),
                                              reinterpret_cast<const std::uint32_t*>(code.data())};
        VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
        info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                      nullptr,
                      0,
                      VK_SHADER_STAGE_COMPUTE_BIT,
                      nullptr,
                      "main"};
        check(vkCreateShaderModule(device_, &module, nullptr, &info.stage.module));

        const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                   VK_SHADER_STAGE_COMPUTE_BIT};
        const VkDescriptorSetLayoutCreateInfo pushed{
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr,
            VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, 1, &binding};
        VkDescriptorSetLayout set = nullptr;
        check(vkCreateDescriptorSetLayout(device_, &pushed, nullptr, &set));
        const VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                nullptr, 0, 1, &set};
        check(vkCreatePipelineLayout(device_, &layout, nullptr, &layout_));
        info.layout = layout_;
        check(vkCreateComputePipelines(device_, nullptr, 1, &info, nullptr, &pipeline_));
    }

    VkBuffer buffer(VkMemoryPropertyFlags wanted, void** mapped) {
        const VkBufferCreateInfo info{
            VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, sizeof(steps::State),
            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                VK_BUFFER_USAGE_TRANSFER_DST_BIT};
        VkBuffer made = nullptr;
        check(vkCreateBuffer(device_, &info, nullptr, &made));
        VkMemoryRequirements needs{};
        vkGetBufferMemoryRequirements(device_, made, &needs);
        VkPhysicalDeviceMemoryProperties types{};
        vkGetPhysicalDeviceMemoryProperties(physical_, &types);
        std::uint32_t type = 0;
        while ((needs.memoryTypeBits >> type & 1U) == 0 ||
               (types.memoryTypes[type].propertyFlags & wanted) != wanted) {
            if (++type == types.memoryTypeCount) throw std::runtime_error("no such memory");
        }
        const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                           needs.size, type};
        VkDeviceMemory memory = nullptr;
        check(vkAllocateMemory(device_, &request, nullptr, &memory));
        check(vkBindBufferMemory(device_, made, memory, 0));
        if (mapped != nullptr) check(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, mapped));
        return made;
    }

    static void barrier(VkCommandBuffer commands, VkPipelineStageFlags from,
                        VkPipelineStageFlags to) {
        const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                     VK_ACCESS_MEMORY_WRITE_BIT,
                                     VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
        const VkMemoryBarrier shaders{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                      VK_ACCESS_SHADER_WRITE_BIT,
                                      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
        vkCmdPipelineBarrier(commands, from, to, 0, 1, from == to ? &shaders : &memory, 0, nullptr,
                             0, nullptr);
    }

    void begin(VkCommandBuffer commands) const {
        VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        if (commands == once_) info.flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
        check(vkBeginCommandBuffer(commands, &info));
    }

    void dispatch(VkCommandBuffer commands, int count) const {
        const VkDescriptorBufferInfo range{state_, 0, VK_WHOLE_SIZE};
        const VkWriteDescriptorSet write{
            VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, nullptr, 0, 0, 1,
            VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,      nullptr, &range};
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
        vkCmdPushDescriptorSetKHR(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &write);
        for (int i = 0; i < count; ++i) {
            barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
            vkCmdDispatch(commands, 1, 1, 1);
        }
    }

    void copy(VkBuffer from, VkBuffer to) const {
        const VkBufferCopy all{0, 0, sizeof(steps::State)};
        barrier(once_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT);
        vkCmdCopyBuffer(once_, from, to, 1, &all);
        barrier(once_, VK_PIPELINE_STAGE_TRANSFER_BIT,
                VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    }

    void fetch(int steps_first) {
        begin(once_);
        dispatch(once_, steps_first);
        copy(state_, readback_);
        end_and_run();
        std::memcpy(result_.data(), mapped_, sizeof result_);
    }

    void end_and_run() {
        check(vkEndCommandBuffer(once_));
        run(once_);
    }

    void run(VkCommandBuffer commands) {
        const VkSubmitInfo info{
            VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands};
        check(vkQueueSubmit(queue_, 1, &info, fence_));
        while (spins_ && vkGetFenceStatus(device_, fence_) == VK_NOT_READY) {
        }
        check(vkWaitForFences(device_, 1, &fence_, VK_TRUE, UINT64_MAX));
        check(vkResetFences(device_, 1, &fence_));
    }

    VkPhysicalDevice physical_ = nullptr;
    VkDevice device_ = nullptr;
    VkQueue queue_ = nullptr;
    VkFence fence_ = nullptr;
    VkCommandBuffer once_ = nullptr, kept_ = nullptr;
    VkPipelineLayout layout_ = nullptr;
    VkPipeline pipeline_ = nullptr;
    VkBuffer state_ = nullptr, readback_ = nullptr;
    void* mapped_ = nullptr;
    bool spins_ = true, recorded_ = false;
    steps::State result_{};
};

}  // namespace

int main(int count, char** arguments) {
    if (count != 4) return 2;
    steps::Model model;
    Contender contender(arguments[1], arguments[2], model.state());
    if (const int repeats = std::stoi(arguments[3]); repeats > 0) {
        steps::measure(contender, model, repeats);
        return 0;
    }
    contender.round_trip();
    model.advance(1);
    model.check(contender.read());
}
