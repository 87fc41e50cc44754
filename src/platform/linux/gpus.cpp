#include "platform/gpus.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "platform/filesystem.hpp"
#include "platform/linux/system_files.hpp"

namespace pumice::platform {
namespace {

constexpr const char* install_mesa =
    "Install or update Mesa's Vulkan drivers (mesa-vulkan-drivers on Debian, Ubuntu and Fedora).";
constexpr const char* install_nvidia =
    "Install NVIDIA's driver with its graphics libraries (nvidia-driver on Debian; "
    "nvidia-driver-VERSION on Ubuntu), and restart the machine.";

/// Reads a number such as "0x10de" from a file of /sys.
std::uint32_t number_in(const fs::path& path) {
    return static_cast<std::uint32_t>(std::strtoul(first_line_of(path).c_str(), nullptr, 16));
}

/// Returns the name of the kernel driver of a device in /sys, or an empty string if it has none.
std::string kernel_driver_of(const fs::path& device) {
    std::error_code unbound;
    return std::filesystem::read_symlink(device / "driver", unbound).filename().string();
}

/// Checks that this process may open a device node, such as /dev/nvidiactl. `if_absent` is the
/// remedy for a node that does not exist.
std::optional<Problem> problem_with_node(const std::string& node, const char* if_absent) {
    if (access(system_path(node).c_str(), R_OK | W_OK) == 0) return {};
    if (errno == ENOENT) return Problem{"There is no " + node + ".", if_absent};
    const std::string reason = std::generic_category().message(errno);
    return Problem{"This process may not open " + node + " (" + reason + ").",
                   "Join the group that owns it, usually render or video, and log in again. In a "
                   "container or a batch job, ask for the GPU when you start it."};
}

std::optional<Problem> problem_with_render_node(const fs::path& node_in_sys) {
    return problem_with_node("/dev/dri/" + node_in_sys.filename().string(),
                             "If this is a container, start it with --device /dev/dri.");
}

/// Lists the nodes of NVIDIA's kernel module that stand for a GPU each: /dev/nvidia0 and so on.
std::vector<std::string> nvidia_nodes() {
    std::vector<std::string> nodes;
    for (const fs::path& entry : entries_of(system_path("/dev"), "nvidia")) {
        const std::string name = entry.filename().string();
        if (name.size() > 6 && name.find_first_not_of("0123456789", 6) == std::string::npos)
            nodes.push_back("/dev/" + name);
    }
    return nodes;
}

std::optional<Problem> problem_with_nvidia_nodes() {
    constexpr const char* if_absent =
        "If this is a container, start it with --gpus all. Otherwise run nvidia-smi as root, "
        "which makes the node.";
    if (auto problem = problem_with_node("/dev/nvidiactl", if_absent)) return problem;
    // A batch job or a container may be allowed just one of the GPUs.
    for (const std::string& node : nvidia_nodes()) {
        if (!problem_with_node(node, if_absent)) return {};
    }
    const std::vector<std::string> nodes = nvidia_nodes();
    return problem_with_node(nodes.empty() ? "/dev/nvidia0" : nodes.front(), if_absent);
}

std::optional<Gpu> pci_gpu(const fs::path& device) {
    constexpr std::uint32_t display_class = 0x03;
    if (number_in(device / "class") >> 16 != display_class) return {};
    const std::uint32_t vendor = number_in(device / "vendor");
    const char* maker = maker_of_gpu(vendor, number_in(device / "device"));
    const std::string driver = kernel_driver_of(device);
    // These two drivers set a device aside for a virtual machine.
    if (maker == nullptr || driver == "vfio-pci" || driver == "pci-stub") return {};

    Gpu gpu{vendor, maker + (" GPU at " + device.filename().string()), std::nullopt,
            vendor == nvidia ? install_nvidia : install_mesa};
    const std::vector<fs::path> render_nodes = entries_of(device / "drm", "renderD");
    if (driver.empty()) {
        gpu.obstacle = {
            "The kernel has no driver for it.",
            vendor == nvidia ? install_nvidia : "Install a newer kernel, with the GPU's firmware."};
    } else if (driver == "nvidia") {
        gpu.obstacle = problem_with_nvidia_nodes();
    } else if (driver == "radeon") {
        gpu.obstacle = {"Its kernel driver is radeon, and Vulkan needs amdgpu.",
                        "If the GPU is of the GCN family, boot with radeon.si_support=0 "
                        "radeon.cik_support=0 amdgpu.si_support=1 amdgpu.cik_support=1."};
    } else if (!render_nodes.empty()) {
        gpu.obstacle = problem_with_render_node(render_nodes.front());
    }
    return gpu;
}

/// Adds the GPUs that are part of an Arm processor. Other render nodes belong to PCI devices, to
/// display controllers or to virtual adapters.
void add_built_in_gpus(std::vector<Gpu>& found) {
    constexpr std::array drivers{"adreno",   "asahi",   "msm",     "msm_dpu",
                                 "panfrost", "panthor", "powervr", "v3d"};
    for (const fs::path& node : entries_of(system_path("/sys/class/drm"), "renderD")) {
        const std::string driver = kernel_driver_of(node / "device");
        if (std::ranges::find(drivers, driver) == drivers.end()) continue;
        found.push_back(
            {0, "Built-in GPU (" + driver + ")", problem_with_render_node(node), install_mesa});
    }
}

}  // namespace

std::vector<Gpu> gpus() {
    std::vector<Gpu> found;
    for (const fs::path& device : entries_of(system_path("/sys/bus/pci/devices"))) {
        if (std::optional<Gpu> gpu = pci_gpu(device)) found.push_back(std::move(*gpu));
    }
    // A sandbox such as gVisor shows no PCI devices, and a Jetson's GPU is not on that bus.
    if (std::ranges::find(found, nvidia, &Gpu::vendor_id) == found.end()) {
        for (const std::string& node : nvidia_nodes()) {
            found.push_back(
                {nvidia, "NVIDIA GPU at " + node, problem_with_nvidia_nodes(), install_nvidia});
        }
    }
    add_built_in_gpus(found);
    if (is_present(system_path("/dev/dxg"))) {
        found.push_back({0, "GPU of Windows at /dev/dxg", std::nullopt,
                         "WSL offers the GPU through Direct3D only. Run pumice on Windows itself, "
                         "or install a build of Mesa that has the driver Dozen (dzn)."});
    }
    return found;
}

const char* lavapipe_file_name() { return "libvulkan_lvp.so"; }

}  // namespace pumice::platform
