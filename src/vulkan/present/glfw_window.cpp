#include "vulkan/present/glfw_window.hpp"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <algorithm>
#include <utility>

#include "platform/libraries.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/instance.hpp"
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
    X(GetWindowUserPointer)      \
    X(Init)                      \
    X(SetKeyCallback)            \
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

}  // namespace

void GlfwWindow::connect() { glfw(); }

GlfwWindow::GlfwWindow(Size size, const std::string& title) {
    const Glfw& api = glfw();
    double scale = 1;
    GLFWmonitor* monitor = api.GetPrimaryMonitor();
    if (const GLFWvidmode* mode = monitor != nullptr ? api.GetVideoMode(monitor) : nullptr) {
        scale = std::min({scale, max_display_fraction * mode->width / size[0],
                          max_display_fraction * mode->height / size[1]});
    }
    api.WindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    window_ = api.CreateWindow(std::max(static_cast<int>(size[0] * scale), 1),
                               std::max(static_cast<int>(size[1] * scale), 1), title.c_str(),
                               nullptr, nullptr);
    if (window_ == nullptr ||
        api.CreateWindowSurface(instance().handle, window_, nullptr, &surface_) != VK_SUCCESS) {
        const std::string cause = api.error();
        if (window_ != nullptr) api.DestroyWindow(window_);
        throw Error(text::cat("Cannot open a window: ", cause, "."));
    }
    api.SetWindowUserPointer(window_, &needs_redraw_);
    api.SetWindowRefreshCallback(window_, [](GLFWwindow* window) {
        *static_cast<bool*>(glfw().GetWindowUserPointer(window)) = true;
    });
    api.SetKeyCallback(window_, [](GLFWwindow* window, int key, int, int action, int) {
        if (action == GLFW_PRESS && (key == GLFW_KEY_ESCAPE || key == GLFW_KEY_Q))
            glfw().SetWindowShouldClose(window, GLFW_TRUE);
    });
}

GlfwWindow::~GlfwWindow() {
    if (!may_call_vulkan()) return;
    instance().api.DestroySurfaceKHR(instance().handle, surface_, nullptr);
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
    return std::exchange(needs_redraw_, false);
}

bool GlfwWindow::close_requested() const { return glfw().WindowShouldClose(window_) != 0; }

}  // namespace pumice::vulkan
