#include "vulkan/present/glfw_window.hpp"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <algorithm>
#include <map>
#include <utility>

#include "platform/libraries.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/instance.hpp"
#include "vulkan/device/physical_device.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

#define PUMICE_GLFW_FUNCTIONS(X) \
    X(CreateWindow)              \
    X(CreateWindowSurface)       \
    X(DestroyWindow)             \
    X(GetError)                  \
    X(GetFramebufferSize)        \
    X(GetPrimaryMonitor)         \
    X(GetVideoMode)              \
    X(GetWindowSize)             \
    X(GetWindowUserPointer)      \
    X(Init)                      \
    X(SetCursorPosCallback)      \
    X(SetKeyCallback)            \
    X(SetMouseButtonCallback)    \
    X(SetScrollCallback)         \
    X(SetWindowRefreshCallback)  \
    X(SetWindowShouldClose)      \
    X(SetWindowUserPointer)      \
    X(WaitEventsTimeout)         \
    X(WindowHint)                \
    X(WindowShouldClose)

/// This is the table of the GLFW functions that pumice uses.
struct Glfw {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define PUMICE_DECLARE(name) decltype(&glfw##name) name = nullptr;
    PUMICE_GLFW_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE

    std::string error() const {
        const char* cause = nullptr;
        GetError(&cause);
        return cause != nullptr ? cause : "no reason given";
    }
};

VKAPI_ATTR VkResult VKAPI_CALL list_surface_extensions(const char* /*layer*/, std::uint32_t* count,
                                                       VkExtensionProperties* items) {
    *count = surface_extensions.size();
    for (std::uint32_t i = 0; items != nullptr && i < *count; ++i) {
        items[i] = {};
        std::string_view(surface_extensions[i])
            .copy(items[i].extensionName, VK_MAX_EXTENSION_NAME_SIZE);
    }
    return VK_SUCCESS;
}

/// This is the vkGetInstanceProcAddr of the instance for which a window is being made.
PFN_vkGetInstanceProcAddr find_in_instance = nullptr;

/// GLFW finds Vulkan's functions through this, and so opens no loader of its own. A loader does not
/// list the extensions of a driver that pumice opened itself, so GLFW is told of them all. It still
/// notices if an instance lacks the function that it needs.
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_for_glfw(VkInstance instance, const char* name) {
    if (std::string_view(name) == "vkEnumerateInstanceExtensionProperties")
        return reinterpret_cast<PFN_vkVoidFunction>(list_surface_extensions);
    return find_in_instance(instance, name);
}

Glfw load_glfw() {
    const platform::SharedLibrary library(file_name_of(platform::Dependency::glfw));
    if (!library) {
        throw Error(text::cat(
            "Cannot open a window: ", library.error(),
            ". Install GLFW (libglfw3 on Debian and Ubuntu), or save the image to a file."));
    }
    Glfw api;
#define PUMICE_LOAD(name) api.name = library.find<decltype(api.name)>("glfw" #name);
    PUMICE_GLFW_FUNCTIONS(PUMICE_LOAD)
#undef PUMICE_LOAD
    // Before 3.4, GLFW lacks this function, and always opens the system's loader.
    if (const auto set_loader =
            library.find<void (*)(PFN_vkGetInstanceProcAddr)>("glfwInitVulkanLoader"))
        set_loader(find_for_glfw);
    if (api.Init() != GLFW_TRUE) {
        throw Error(text::cat("Cannot open a window: there is no display (", api.error(),
                              "). Set DISPLAY, or save the image to a file."));
    }
    return api;
}

const Glfw& glfw() {
    static const Glfw api = load_glfw();
    return api;
}

/// A new window takes at most this fraction of the display's width and of its height.
constexpr double max_display_fraction = 0.9;

/// Returns the name of a key, or an empty string for one that has none.
std::string key_name(int key) {
    static const std::map<int, std::string_view> names{{GLFW_KEY_SPACE, "space"},
                                                       {GLFW_KEY_ENTER, "enter"},
                                                       {GLFW_KEY_KP_ENTER, "enter"},
                                                       {GLFW_KEY_TAB, "tab"},
                                                       {GLFW_KEY_BACKSPACE, "backspace"},
                                                       {GLFW_KEY_ESCAPE, "escape"},
                                                       {GLFW_KEY_INSERT, "insert"},
                                                       {GLFW_KEY_DELETE, "delete"},
                                                       {GLFW_KEY_HOME, "home"},
                                                       {GLFW_KEY_END, "end"},
                                                       {GLFW_KEY_PAGE_UP, "page_up"},
                                                       {GLFW_KEY_PAGE_DOWN, "page_down"},
                                                       {GLFW_KEY_LEFT, "left"},
                                                       {GLFW_KEY_RIGHT, "right"},
                                                       {GLFW_KEY_UP, "up"},
                                                       {GLFW_KEY_DOWN, "down"},
                                                       {GLFW_KEY_LEFT_SHIFT, "shift"},
                                                       {GLFW_KEY_RIGHT_SHIFT, "shift"},
                                                       {GLFW_KEY_LEFT_CONTROL, "control"},
                                                       {GLFW_KEY_RIGHT_CONTROL, "control"},
                                                       {GLFW_KEY_LEFT_ALT, "alt"},
                                                       {GLFW_KEY_RIGHT_ALT, "alt"}};
    if (const auto found = names.find(key); found != names.end()) return std::string(found->second);
    if (key >= GLFW_KEY_F1 && key <= GLFW_KEY_F12) return text::cat("f", key - GLFW_KEY_F1 + 1);
    if (key >= GLFW_KEY_KP_0 && key <= GLFW_KEY_KP_9) return text::cat(key - GLFW_KEY_KP_0);
    // The code of a printable key is that of its character in ASCII.
    if (key < GLFW_KEY_APOSTROPHE || key > GLFW_KEY_GRAVE_ACCENT) return {};
    return text::lower(text::cat(static_cast<char>(key)));
}

}  // namespace

void GlfwWindow::connect() { glfw(); }

GlfwWindow::GlfwWindow(const PhysicalDevice& device, Size size, const std::string& title)
    : instance_(device.instance), destroy_surface_(device.api.DestroySurfaceKHR) {
    const Glfw& api = glfw();
    double scale = 1;
    GLFWmonitor* monitor = api.GetPrimaryMonitor();
    if (const GLFWvidmode* mode = monitor != nullptr ? api.GetVideoMode(monitor) : nullptr) {
        scale = std::min({scale, max_display_fraction * mode->width / size[0],
                          max_display_fraction * mode->height / size[1]});
    }
    find_in_instance = device.api.GetInstanceProcAddr;
    api.WindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    window_ = api.CreateWindow(std::max(static_cast<int>(size[0] * scale), 1),
                               std::max(static_cast<int>(size[1] * scale), 1), title.c_str(),
                               nullptr, nullptr);
    if (window_ == nullptr ||
        api.CreateWindowSurface(instance_, window_, nullptr, &surface_) != VK_SUCCESS) {
        const std::string cause = api.error();
        if (window_ != nullptr) api.DestroyWindow(window_);
        throw Error(text::cat("Cannot open a window: ", cause, "."));
    }
    api.SetWindowUserPointer(window_, this);
    set_callbacks();
}

GlfwWindow& GlfwWindow::of(GLFWwindow* window) {
    return *static_cast<GlfwWindow*>(glfw().GetWindowUserPointer(window));
}

void GlfwWindow::set_callbacks() {
    const Glfw& api = glfw();
    api.SetWindowRefreshCallback(window_,
                                 [](GLFWwindow* window) { of(window).needs_redraw_ = true; });
    api.SetKeyCallback(window_, [](GLFWwindow* window, int key, int, int action, int) {
        if (action == GLFW_RELEASE) of(window).held_keys_.erase(key);
        const std::string name = key_name(key);
        if (action != GLFW_PRESS || name.empty()) return;
        of(window).held_keys_.insert(key);
        of(window).pending_.pressed_keys.push_back(name);
        if (key == GLFW_KEY_ESCAPE || key == GLFW_KEY_Q)
            glfw().SetWindowShouldClose(window, GLFW_TRUE);
    });
    api.SetCursorPosCallback(window_, [](GLFWwindow* window, double x, double y) {
        of(window).pending_.pointer = {x, y};
    });
    api.SetMouseButtonCallback(window_, [](GLFWwindow* window, int button, int action, int) {
        WindowInput& input = of(window).pending_;
        if (button <= GLFW_MOUSE_BUTTON_MIDDLE) input.buttons[button] = action == GLFW_PRESS;
        if (button == GLFW_MOUSE_BUTTON_LEFT)
            (action == GLFW_PRESS ? input.click : input.release) = input.pointer;
    });
    api.SetScrollCallback(
        window_, [](GLFWwindow* window, double, double y) { of(window).pending_.wheel += y; });
}

void GlfwWindow::collect_input() {
    input_ = std::exchange(pending_, {});
    pending_.pointer = input_.pointer;
    pending_.buttons = input_.buttons;
    std::set<std::string> held;
    for (const int key : held_keys_) held.insert(key_name(key));
    input_.held_keys.assign(held.begin(), held.end());

    int width = 0;
    glfw().GetWindowSize(window_, &width, nullptr);
    const double pixels_per_unit = width > 0 ? static_cast<double>(size()[0]) / width : 1;
    for (std::optional<WindowInput::Point>* point :
         {&input_.pointer, &input_.click, &input_.release}) {
        if (!*point) continue;
        for (double& coordinate : **point) coordinate *= pixels_per_unit;
    }
}

GlfwWindow::~GlfwWindow() {
    if (!may_call_vulkan()) return;
    destroy_surface_(instance_, surface_, nullptr);
    glfw().DestroyWindow(window_);
}

GlfwWindow::Size GlfwWindow::size() const {
    int width = 0;
    int height = 0;
    glfw().GetFramebufferSize(window_, &width, &height);
    return {static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height)};
}

bool GlfwWindow::poll(double seconds) {
    glfw().WaitEventsTimeout(seconds);
    collect_input();
    return std::exchange(needs_redraw_, false);
}

bool GlfwWindow::close_requested() const { return glfw().WindowShouldClose(window_) != 0; }

}  // namespace pumice::vulkan
