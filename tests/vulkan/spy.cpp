#include "vulkan/spy.hpp"

#include <mutex>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "vulkan/drivers/loader.hpp"
#include "vulkan/imitation.hpp"

namespace pumice::spy {
namespace {

/// These functions are not in pumice's tables: they are called before there is an instance, or by
/// VulkanMemoryAllocator.
#define PUMICE_OTHER_FUNCTIONS(X)           \
    X(AllocateMemory)                       \
    X(BindBufferMemory)                     \
    X(BindImageMemory)                      \
    X(CreateInstance)                       \
    X(EnumerateInstanceExtensionProperties) \
    X(FreeMemory)                           \
    X(MapMemory)

#define PUMICE_ALL_FUNCTIONS(X) \
    PUMICE_INSTANCE_FUNCTIONS(X) PUMICE_DEVICE_FUNCTIONS(X) PUMICE_OTHER_FUNCTIONS(X)

enum class Id : std::uint8_t {
#define PUMICE_ID(name) name,
    PUMICE_ALL_FUNCTIONS(PUMICE_ID)
#undef PUMICE_ID
};

struct State {
    std::mutex mutex;
    Fault fault;
    bool triggered = false;
    std::map<std::string, std::uint64_t> calls;
    std::vector<std::string> commands;
    std::map<std::string, int> objects;
    std::vector<std::pair<VkObjectType, std::string>> names;
    /// The device that was created last, or null once it is destroyed.
    VkDevice device = VK_NULL_HANDLE;
};

State& state() {
    static auto* const all = new State;  // Exit handlers call Vulkan.
    return *all;
}

VkResult injected(const std::string& function);

/// Returns the kind of object that a function creates or destroys, such as "Buffer" for
/// CreateBuffer. The result is empty if the name does not start with `verb`.
std::string kind_after(std::string_view verb, std::string_view function) {
    if (function == (verb == "Create" ? "AllocateMemory" : "FreeMemory")) return "Memory";
    // GLFW makes surfaces, through a loader of its own.
    if (!function.starts_with(verb) || function == "DestroySurfaceKHR") return {};
    return std::string(function.ends_with("Pipelines") ? "Pipeline" : function.substr(verb.size()));
}

void count_object(const std::string& kind, int change) {
    const std::scoped_lock lock(state().mutex);
    if (kind.empty()) return;
    state().objects[kind] += change;
    if (state().objects[kind] == 0) state().objects.erase(kind);
}

template <Id id, class Function>
struct Hook;

template <Id id, class Result, class... Arguments>
struct Hook<id, Result (*)(Arguments...)> {
    static inline Result (*real)(Arguments...) = nullptr;
    static inline const char* name = nullptr;

    static Result call(Arguments... arguments) {
        const std::tuple all(arguments...);
        if constexpr (std::is_same_v<Result, VkResult>) {
            if (const VkResult fault = injected(name); fault != VK_SUCCESS) {
                // There is no other way to wait for a window's images, so here the wait is real.
                if (id == Id::WaitForFences || id == Id::QueueWaitIdle) real(arguments...);
                return fault;
            }
            const VkResult result = real(arguments...);
            if (result == VK_SUCCESS) count_object(kind_after("Create", name), 1);
            const std::scoped_lock lock(state().mutex);
            if constexpr (id == Id::CreateDevice) state().device = *std::get<3>(all);
            if constexpr (id == Id::SetDebugUtilsObjectNameEXT) {
                state().names.emplace_back(std::get<1>(all)->objectType,
                                           std::get<1>(all)->pObjectName);
            }
            return result;
        } else {
            if (std::string_view(name).starts_with("Cmd")) {
                const std::scoped_lock lock(state().mutex);
                state().commands.emplace_back(name);
            }
            // In a vkDestroy function, the object is the last argument but one.
            if constexpr (sizeof...(Arguments) >= 2 && sizeof...(Arguments) <= 3) {
                if (std::get<sizeof...(Arguments) - 2>(all))
                    count_object(kind_after("Destroy", name), -1);
            }
            if constexpr (id == Id::DestroyDevice) {
                const std::scoped_lock lock(state().mutex);
                if (state().device == std::get<0>(all)) state().device = VK_NULL_HANDLE;
            }
            return real(arguments...);
        }
    }

    static PFN_vkVoidFunction around(const char* short_name, PFN_vkVoidFunction function) {
        name = short_name;
        real = reinterpret_cast<decltype(real)>(function);
        return reinterpret_cast<PFN_vkVoidFunction>(call);
    }
};

VkResult injected(const std::string& function) {
    State& now = state();
    const std::scoped_lock lock(now.mutex);
    const std::uint64_t call = ++now.calls[function];
    const Fault& fault = now.fault;
    const bool loses = fault.result == VK_ERROR_DEVICE_LOST;
    const bool goes_on = loses ? reports_loss(function) : fault.lasts && function == fault.function;
    if (now.triggered) return goes_on ? fault.result : VK_SUCCESS;
    if (function != fault.function || call != fault.call) return VK_SUCCESS;
    now.triggered = true;
    // Nothing runs on a lost device.
    if (loses && now.device != VK_NULL_HANDLE)
        Hook<Id::DeviceWaitIdle, PFN_vkDeviceWaitIdle>::real(now.device);
    return fault.result;
}

PFN_vkGetInstanceProcAddr real_instance_function = nullptr;
PFN_vkGetDeviceProcAddr real_device_function = nullptr;

PFN_vkVoidFunction hooked(std::string_view wanted, PFN_vkVoidFunction function) {
    if (function == nullptr) return nullptr;
    function = imitated(wanted, function);
#define PUMICE_HOOK(name) \
    if (wanted == "vk" #name) return Hook<Id::name, PFN_vk##name>::around(#name, function);
    PUMICE_ALL_FUNCTIONS(PUMICE_HOOK)
#undef PUMICE_HOOK
    return function;
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
    return hooked(name, real_device_function(device, name));
}

PFN_vkVoidFunction instance_function(VkInstance instance, const char* name) {
    const PFN_vkVoidFunction function = real_instance_function(instance, name);
    if (std::string_view(name) != "vkGetDeviceProcAddr") return hooked(name, function);
    real_device_function = reinterpret_cast<PFN_vkGetDeviceProcAddr>(function);
    return reinterpret_cast<PFN_vkVoidFunction>(device_function);
}

template <class Result, class... Arguments>
constexpr bool can_fail(Result (* /*function*/)(Arguments...)) {
    return std::is_same_v<Result, VkResult>;
}

}  // namespace

void expect(const Fault& fault) {
    if (real_instance_function == nullptr)
        real_instance_function = std::exchange(vulkan::loader(), instance_function);
    const std::scoped_lock lock(state().mutex);
    state().fault = fault;
    state().triggered = false;
    state().calls.clear();
    state().commands.clear();
    state().names.clear();
}

std::vector<std::string> commands() {
    const std::scoped_lock lock(state().mutex);
    return state().commands;
}

bool triggered() {
    const std::scoped_lock lock(state().mutex);
    return state().triggered;
}

std::map<std::string, std::uint64_t> calls() {
    const std::scoped_lock lock(state().mutex);
    return state().calls;
}

std::set<std::string> fallible_functions() {
    std::set<std::string> functions;
#define PUMICE_LIST(name) \
    if (can_fail(PFN_vk##name{})) functions.insert(#name);
    PUMICE_ALL_FUNCTIONS(PUMICE_LIST)
#undef PUMICE_LIST
    return functions;
}

bool reports_loss(const std::string& function) {
    const std::set<std::string> functions{
        "AcquireNextImageKHR", "CreateDevice",        "CreateSwapchainKHR",
        "DeviceWaitIdle",      "GetQueryPoolResults", "GetSemaphoreCounterValue",
        "QueuePresentKHR",     "QueueSubmit",         "QueueWaitIdle",
        "WaitForFences",       "WaitSemaphores"};
    return functions.contains(function);
}

std::map<std::string, int> objects() {
    const std::scoped_lock lock(state().mutex);
    return state().objects;
}

std::vector<std::pair<VkObjectType, std::string>> names() {
    const std::scoped_lock lock(state().mutex);
    return state().names;
}

}  // namespace pumice::spy
