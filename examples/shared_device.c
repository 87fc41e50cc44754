// Shares a device with plain Vulkan. In each frame the program uploads numbers to a VkBuffer of its
// own. pumice turns them into the texels of the program's VkImage, and sums each row into a buffer
// of pumice's. The program then downloads both, and checks them.
//
// The program records no barrier against pumice's work. With PUMICE_VALIDATE=1 it runs under the
// validation layer's synchronization checks, and fails if the layer reports anything.

#include <pumice/vulkan.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { width = 200, height = 120, frames = 4 };

static const char source[] =
    "@group(0) @binding(0) var<storage, read> numbers: array<u32>;\n"
    "@group(0) @binding(1) var picture: texture_storage_2d<r32uint, write>;\n"
    "@group(0) @binding(2) var<storage, read_write> sums: array<atomic<u32>>;\n"
    "@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {\n"
    "    let number = numbers[id.y * textureDimensions(picture).x + id.x];\n"
    "    textureStore(picture, id.xy, vec4u(3 * number + 1));\n"
    "    atomicAdd(&sums[id.y], number);\n"
    "}\n";

/// This is the layout of the program's one mapped buffer.
typedef struct Staging {
    uint32_t numbers[height][width];
    uint32_t texels[height][width];
    uint32_t sums[height];
} Staging;

// The program's own Vulkan objects.
static pumice_vulkan_device vulkan;
static VkDebugUtilsMessengerEXT messenger;
static VkCommandPool pool;
static pumice_vulkan_sync submitted;
static VkDeviceMemory memories[3];
static int memory_count, message_count;

static void check(pumice_status status) {
    if (status == PUMICE_OK) return;
    fprintf(stderr, "%s\n", pumice_last_error());
    exit(EXIT_FAILURE);
}

static void check_vulkan(VkResult result) {
    if (result >= VK_SUCCESS) return;
    fprintf(stderr, "Vulkan failed with VkResult %d\n", result);
    exit(EXIT_FAILURE);
}

// ---- Plain Vulkan ----

static VKAPI_ATTR VkBool32 VKAPI_CALL report(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                             VkDebugUtilsMessageTypeFlagsEXT type,
                                             const VkDebugUtilsMessengerCallbackDataEXT* message,
                                             void* user_data) {
    (void)severity, (void)type, (void)user_data;
    ++message_count;
    fprintf(stderr, "%s\n", message->pMessage);
    return VK_FALSE;
}

static void create_instance(int validates) {
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const char* const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkBool32 on = VK_TRUE;
    const VkLayerSettingEXT checks[] = {
        {layer, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
        {layer, "syncval_shader_accesses_heuristic", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
    };
    const VkLayerSettingsCreateInfoEXT settings = {VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
                                                   NULL, 2, checks};
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pNext = validates ? &settings : NULL,
                                       .pApplicationInfo = &application,
                                       .enabledLayerCount = validates,
                                       .ppEnabledLayerNames = &layer,
                                       .enabledExtensionCount = validates,
                                       .ppEnabledExtensionNames = &extension};
    check_vulkan(vkCreateInstance(&info, NULL, &vulkan.instance));
    vulkan.get_instance_proc_addr = vkGetInstanceProcAddr;
    vulkan.api_version = application.apiVersion;
    vulkan.has_debug_utils = validates;
    if (!validates) return;

    const VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = report};
    const PFN_vkCreateDebugUtilsMessengerEXT listen =
        (PFN_vkCreateDebugUtilsMessengerEXT)vkGetInstanceProcAddr(vulkan.instance,
                                                                  "vkCreateDebugUtilsMessengerEXT");
    check_vulkan(listen(vulkan.instance, &listener, NULL, &messenger));
}

/// Chooses the first GPU, or else the last device.
static void choose_physical_device(void) {
    VkPhysicalDevice all[16];
    uint32_t count = 16;
    check_vulkan(vkEnumeratePhysicalDevices(vulkan.instance, &count, all));
    for (uint32_t i = 0; i < count; ++i) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(vulkan.physical_device = all[i], &properties);
        if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU) return;
    }
}

static void create_device(const VkDeviceCreateInfo* info) {
    check_vulkan(vkCreateDevice(vulkan.physical_device, info, NULL, &vulkan.device));
    vulkan.create_info = info;
    vulkan.queue_family = info->pQueueCreateInfos[0].queueFamilyIndex;
    vkGetDeviceQueue(vulkan.device, vulkan.queue_family, 0, &vulkan.queue);

    const VkCommandPoolCreateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, 0,
                                              vulkan.queue_family};
    check_vulkan(vkCreateCommandPool(vulkan.device, &commands, NULL, &pool));
    const VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
                                                VK_SEMAPHORE_TYPE_TIMELINE, 0};
    const VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline, 0};
    check_vulkan(vkCreateSemaphore(vulkan.device, &semaphore, NULL, &submitted.semaphore));
}

static VkDeviceMemory allocate(VkMemoryRequirements requirements, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(vulkan.physical_device, &types);
    uint32_t type = 0;
    while ((requirements.memoryTypeBits >> type & 1U) == 0 ||
           (types.memoryTypes[type].propertyFlags & flags) != flags) {
        ++type;
    }
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL,
                                       requirements.size, type};
    check_vulkan(vkAllocateMemory(vulkan.device, &info, NULL, &memories[memory_count]));
    return memories[memory_count++];
}

/// Creates the VkBuffer that `buffer` describes, and returns its memory.
static VkDeviceMemory create_buffer(pumice_vulkan_buffer* buffer, VkMemoryPropertyFlags flags) {
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = buffer->buffer_size,
                                     .usage = buffer->usage};
    check_vulkan(vkCreateBuffer(vulkan.device, &info, NULL, &buffer->handle));
    VkMemoryRequirements requirements;
    vkGetBufferMemoryRequirements(vulkan.device, buffer->handle, &requirements);
    VkDeviceMemory memory = allocate(requirements, flags);
    check_vulkan(vkBindBufferMemory(vulkan.device, buffer->handle, memory, 0));
    return memory;
}

static void create_image(pumice_vulkan_image* image) {
    const VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = image->type,
                                    .format = image->format,
                                    .extent = image->extent,
                                    .mipLevels = image->mips,
                                    .arrayLayers = image->layers,
                                    .samples = image->samples,
                                    .usage = image->usage};
    check_vulkan(vkCreateImage(vulkan.device, &info, NULL, &image->handle));
    VkMemoryRequirements requirements;
    vkGetImageMemoryRequirements(vulkan.device, image->handle, &requirements);
    VkDeviceMemory memory = allocate(requirements, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    check_vulkan(vkBindImageMemory(vulkan.device, image->handle, memory, 0));
}

static VkCommandBuffer begin_commands(void) {
    const VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL,
                                             pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands = NULL;
    check_vulkan(vkAllocateCommandBuffers(vulkan.device, &one, &commands));
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check_vulkan(vkBeginCommandBuffer(commands, &begin));
    return commands;
}

/// Submits commands that run `after` some work, and returns when they will have finished.
static pumice_vulkan_sync submit(VkCommandBuffer commands, pumice_vulkan_sync after) {
    check_vulkan(vkEndCommandBuffer(commands));
    ++submitted.value;
    const uint32_t waits = after.semaphore != VK_NULL_HANDLE;
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                  NULL,
                                                  waits,
                                                  &after.value,
                                                  1,
                                                  &submitted.value};
    const VkSubmitInfo info = {
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, waits, &after.semaphore, &stage, 1, &commands, 1,
        &submitted.semaphore};
    check_vulkan(vkQueueSubmit(vulkan.queue, 1, &info, VK_NULL_HANDLE));
    return submitted;
}

static pumice_vulkan_sync upload(VkBuffer staging, const pumice_vulkan_buffer* numbers) {
    VkCommandBuffer commands = begin_commands();
    const VkBufferCopy range = {offsetof(Staging, numbers), numbers->offset, numbers->size};
    vkCmdCopyBuffer(commands, staging, numbers->handle, 1, &range);
    return submit(commands, numbers->ready);
}

/// Copies both results to the staging buffer, and waits. `sums` was handed out last, so the wait
/// for it covers the picture too.
static pumice_vulkan_sync download(const pumice_vulkan_image* picture,
                                   const pumice_vulkan_buffer* sums, VkBuffer staging) {
    VkCommandBuffer commands = begin_commands();
    const VkBufferImageCopy texels = {.bufferOffset = offsetof(Staging, texels),
                                      .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                      .imageExtent = picture->extent};
    vkCmdCopyImageToBuffer(commands, picture->handle, picture->layout, staging, 1, &texels);
    const VkBufferCopy range = {sums->offset, offsetof(Staging, sums), sums->size};
    vkCmdCopyBuffer(commands, sums->handle, staging, 1, &range);
    const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &to_host, 0, NULL, 0, NULL);
    const pumice_vulkan_sync done = submit(commands, sums->ready);
    const VkSemaphoreWaitInfo wait = {
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, NULL, 0, 1, &done.semaphore, &done.value};
    check_vulkan(vkWaitSemaphores(vulkan.device, &wait, UINT64_MAX));
    return done;
}

/// The validation layer reports any object that is left on the device.
static void destroy_device_and_instance(void) {
    while (memory_count > 0) vkFreeMemory(vulkan.device, memories[--memory_count], NULL);
    vkDestroySemaphore(vulkan.device, submitted.semaphore, NULL);
    vkDestroyCommandPool(vulkan.device, pool, NULL);
    vkDestroyDevice(vulkan.device, NULL);
    if (messenger != VK_NULL_HANDLE) {
        const PFN_vkDestroyDebugUtilsMessengerEXT destroy =
            (PFN_vkDestroyDebugUtilsMessengerEXT)vkGetInstanceProcAddr(
                vulkan.instance, "vkDestroyDebugUtilsMessengerEXT");
        destroy(vulkan.instance, messenger, NULL);
    }
    vkDestroyInstance(vulkan.instance, NULL);
}

// ---- With pumice ----

/// Creates the VkDevice as pumice would like it, and lets pumice run on it.
static pumice_device* share_new_device(void) {
    // Validation layers up to 1.4.341 do not know this extension, and would report it.
    const char* const unwanted = "VK_VALVE_shader_mixed_float_dot_product";
    pumice_vulkan_needs* needs = NULL;
    check(pumice_vulkan_needs_create(&vulkan, &(pumice_strings){&unwanted, 1}, &needs));
    pumice_vulkan_needs_info info;
    check(pumice_vulkan_needs_get_info(needs, &info, sizeof info));
    create_device(info.create_info);

    pumice_device* device = NULL;
    check(pumice_vulkan_adopt_device(&vulkan, NULL, &device));  // One thread needs no lock.
    pumice_vulkan_needs_release(needs);
    return device;
}

static int count_wrong(const Staging* host) {
    int wrong = 0;
    for (int y = 0; y < height; ++y) {
        uint32_t sum = 0;
        for (int x = 0; x < width; ++x) {
            wrong += host->texels[y][x] != (3 * host->numbers[y][x]) + 1;
            sum += host->numbers[y][x];
        }
        wrong += host->sums[y] != sum;
    }
    return wrong;
}

int main(void) {
    const char* const validate = getenv("PUMICE_VALIDATE");
    const int validates = validate != NULL && strcmp(validate, "1") == 0;
    create_instance(validates);
    choose_physical_device();
    pumice_device* device = share_new_device();

    Staging* host = NULL;
    pumice_vulkan_buffer staging = {
        .buffer_size = sizeof *host,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkDeviceMemory mapped = create_buffer(
        &staging, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    check_vulkan(vkMapMemory(vulkan.device, mapped, 0, VK_WHOLE_SIZE, 0, (void**)&host));
    pumice_vulkan_buffer my_numbers = {
        .buffer_size = sizeof host->numbers,
        .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    create_buffer(&my_numbers, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    pumice_vulkan_image my_picture = {
        .type = VK_IMAGE_TYPE_2D,
        .format = VK_FORMAT_R32_UINT,
        .extent = {width, height, 1},
        .mips = 1,
        .layers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
        .layout = VK_IMAGE_LAYOUT_UNDEFINED};
    create_image(&my_picture);

    pumice_buffer *numbers = NULL, *sums = NULL;
    pumice_texture* picture = NULL;
    const uint64_t count = (uint64_t)width * height, rows = height;
    check(pumice_vulkan_wrap_buffer(device, &my_numbers, PUMICE_SCALAR_U32, NULL, &count, 1,
                                    &numbers));
    check(pumice_vulkan_wrap_image(device, &my_picture, &picture));
    check(pumice_buffer_zeros(device, PUMICE_SCALAR_U32, NULL, &rows, 1, &sums));
    pumice_shader* shader = NULL;
    check(pumice_shader_create(source, NULL, &shader));
    pumice_kernel* kernel = NULL;
    check(pumice_kernel_create(shader, device, NULL, &kernel));
    const pumice_value bindings[] = {
        {.name = "numbers", .kind = PUMICE_VALUE_BUFFER, .buffer = numbers},
        {.name = "picture", .kind = PUMICE_VALUE_TEXTURE, .texture = picture},
        {.name = "sums", .kind = PUMICE_VALUE_BUFFER, .buffer = sums},
    };

    int wrong = 0;
    for (int frame = 0; frame < frames; ++frame) {
        for (int i = 0; i < width * height; ++i) host->numbers[i / width][i % width] = rand();
        check(pumice_vulkan_hand_out_buffer(numbers, &my_numbers, sizeof my_numbers));
        const pumice_vulkan_sync uploaded = upload(staging.handle, &my_numbers);
        check(pumice_vulkan_take_back_buffer(numbers, &uploaded));

        check(pumice_buffer_clear(sums));
        check(pumice_kernel_run(kernel, width, height, 1, bindings, 3));

        pumice_vulkan_buffer my_sums;
        check(pumice_vulkan_hand_out_texture(picture, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                                             &my_picture, sizeof my_picture));
        check(pumice_vulkan_hand_out_buffer(sums, &my_sums, sizeof my_sums));
        const pumice_vulkan_sync downloaded = download(&my_picture, &my_sums, staging.handle);
        wrong += count_wrong(host);
        check(pumice_vulkan_take_back_texture(picture, my_picture.layout, &downloaded));
        check(pumice_vulkan_take_back_buffer(sums, &downloaded));
    }

    // After this, the program may destroy all its objects, although pumice's handles still exist.
    check(pumice_vulkan_release_device(device));
    vkDestroyImage(vulkan.device, my_picture.handle, NULL);
    vkDestroyBuffer(vulkan.device, my_numbers.handle, NULL);
    vkDestroyBuffer(vulkan.device, staging.handle, NULL);
    destroy_device_and_instance();
    wrong += pumice_buffer_clear(sums) != PUMICE_ERROR_DEVICE;

    pumice_device_info info;
    check(pumice_device_get_info(device, &info, sizeof info));
    printf("%s: %d results are wrong\n", info.name, wrong);
    if (validates) printf("The validation layer has written %d messages\n", message_count);
    pumice_kernel_release(kernel);
    pumice_shader_release(shader);
    pumice_texture_release(picture);
    pumice_buffer_release(numbers);
    pumice_buffer_release(sums);
    pumice_device_release(device);
    return wrong == 0 && message_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
