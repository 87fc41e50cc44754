#include "vulkan/drivers/search.hpp"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <utility>

#include "platform/process.hpp"
#include "platform/terminal.hpp"
#include "pumice/error.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/drivers/diagnosis.hpp"

namespace pumice::vulkan {
namespace {

bool is_lavapipe(const DeviceInfo& info) { return info.name.starts_with("llvmpipe"); }

bool is_gpu(const DeviceInfo& info) {
    return info.kind != DeviceKind::cpu && info.kind != DeviceKind::other;
}

bool matches(const DeviceInfo& info, std::string_view selector) {
    // A larger number is part of a name, as in "4090".
    constexpr std::uint32_t most_devices = 100;
    if (const auto index = text::parse_number<std::uint32_t>(selector);
        index && *index < most_devices)
        return info.index == *index;
    const std::string wanted = text::lower(selector);
    if (wanted == "gpu") return is_gpu(info);
    if (wanted == "cpu") return info.kind == DeviceKind::cpu;
    if (wanted == "lavapipe") return is_lavapipe(info);
    return wanted == name_of(info.kind) || text::lower(info.name).find(wanted) != std::string::npos;
}

const PhysicalDevice* best_match(const Search& search, std::string_view selector) {
    const PhysicalDevice* best = nullptr;
    for (const PhysicalDevice& device : search.devices) {
        if (!matches(device.info, selector)) continue;
        if (best == nullptr || device.info.kind < best->info.kind) best = &device;
    }
    return best;
}

[[noreturn]] void fail_for_lack_of_devices(const Search& search) {
    throw DeviceError("No Vulkan driver offers a device of Vulkan 1.2 or later." +
                      advice(check_all(search)));
}

/// To name drivers that work, and that have no GPU, is to choose the CPU. But among several, one
/// may be for a GPU that it cannot reach.
bool variables_choose_cpu(const Search& search) {
    const char* variable = variable_that_chooses_drivers();
    if (variable == nullptr || !search.system.source->problem.cause.empty()) return false;
    const bool names_one =
        platform::environment_variable(variable).find_first_of(":;,") == std::string::npos;
    return names_one || std::ranges::none_of(platform::gpus(), [](const platform::Gpu& gpu) {
               return gpu.obstacle.has_value();
           });
}

void explain_use_of_cpu(const Search& search, const DeviceInfo& cpu) {
    if (variables_choose_cpu(search)) return;
    const std::string reasons = advice(check_gpus(search));
    if (reasons.empty()) return;
    const std::string notice = text::cat(
        "pumice: running on the CPU (", cpu.name, "), although this machine has a GPU.", reasons,
        "\n  `pumice devices` says more. PUMICE_DEVICE=cpu stops this notice.\n");
    platform::write_text(stderr, notice);
}

}  // namespace

Search::Search(std::span<const std::string> disabled) : disabled_(disabled) {
    require_vulkan();
    devices = ask(&system_source(), system);
    const bool has_nvidia = std::ranges::any_of(
        system.devices, [](const auto& device) { return device.vendorID == platform::nvidia; });
    if (!has_nvidia && variable_that_chooses_drivers() == nullptr) {
        const std::vector<PhysicalDevice> more = ask(nvidia_source(), nvidia);
        devices.insert(devices.begin(), more.begin(), more.end());
    }
    number_devices();
}

void Search::add_cpu_wheel() {
    if (variable_that_chooses_drivers() != nullptr) return;
    for (PhysicalDevice& device : ask(&cpu_wheel_source(), cpu_wheel)) {
        const auto other = std::ranges::find_if(devices, is_lavapipe, &PhysicalDevice::info);
        if (other == devices.end()) {
            devices.push_back(std::move(device));
        } else if (other->properties.driverVersion > device.properties.driverVersion) {
            has_newer_lavapipe = true;
        } else {
            *other = std::move(device);
        }
    }
    number_devices();
}

std::vector<PhysicalDevice> Search::ask(const Source* source, Offer& offer) const {
    offer.source = source;
    if (source == nullptr || !source->instance) return {};
    const Instance& instance = *source->instance;
    const auto list = [&](std::uint32_t* count, VkPhysicalDevice* items) {
        const VkResult result =
            instance.api.EnumeratePhysicalDevices(instance.handle, count, items);
        // This is the loader's answer when drivers are installed but none finds its hardware.
        if (result != VK_ERROR_INITIALIZATION_FAILED) return result;
        *count = 0;
        return VK_SUCCESS;
    };
    std::vector<PhysicalDevice> usable;
    for (VkPhysicalDevice handle : enumerate<VkPhysicalDevice>(list, "list devices")) {
        PhysicalDevice device{instance.handle, instance.api, instance.has_debug_utils, handle};
        const bool is_usable = query_device(device, {disabled_});
        offer.devices.push_back(device.properties);
        if (is_usable) usable.push_back(std::move(device));
    }
    return usable;
}

void Search::number_devices() {
    for (std::uint32_t index = 0; index < devices.size(); ++index)
        devices[index].info.index = index;
}

std::vector<PhysicalDevice> physical_devices(std::span<const std::string> disabled) {
    Search search(disabled);
    search.add_cpu_wheel();
    if (search.devices.empty() && search.system.devices.empty() && search.nvidia.devices.empty())
        fail_for_lack_of_devices(search);
    return std::move(search.devices);
}

PhysicalDevice choose_device(std::string_view selector, std::span<const std::string> disabled) {
    const bool from_environment = selector.empty();
    const std::string preferred = platform::environment_variable("PUMICE_DEVICE");
    if (from_environment) selector = preferred;

    Search search(disabled);
    const PhysicalDevice* best = best_match(search, selector);
    if (best != nullptr && is_gpu(best->info)) return *best;
    search.add_cpu_wheel();
    if (search.devices.empty()) fail_for_lack_of_devices(search);
    best = best_match(search, selector);
    if (best == nullptr) {
        std::vector<std::string> listed;
        for (const PhysicalDevice& device : search.devices) {
            const DeviceInfo& info = device.info;
            listed.push_back(text::cat(info.index, ": ", info.name, " (", name_of(info.kind), ")"));
        }
        throw DeviceError(text::cat(
            "No device matches '", selector, "'", from_environment ? " (from PUMICE_DEVICE)" : "",
            ". Give an index, 'gpu', 'cpu' or part of a name.\n  Devices: ", text::join(listed),
            advice(check_gpus(search))));
    }
    if (selector.empty() && best->info.kind == DeviceKind::cpu) {
        static std::once_flag once;
        std::call_once(once, explain_use_of_cpu, search, best->info);
    }
    return *best;
}

}  // namespace pumice::vulkan
