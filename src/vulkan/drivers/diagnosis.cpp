#include "vulkan/drivers/diagnosis.hpp"

#include <algorithm>
#include <utility>

#include "platform/gpus.hpp"
#include "platform/process.hpp"
#include "support/text.hpp"
#include "vulkan/drivers/loader.hpp"

namespace pumice::vulkan {
namespace {

using platform::Gpu;
using platform::Problem;
using text::cat;

/// Returns whether a Vulkan device may be this GPU. The operating system does not know the vendor
/// of a GPU that is not on the PCI bus.
bool may_be(const VkPhysicalDeviceProperties& device, const Gpu& gpu) {
    return device.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU &&
           (gpu.vendor_id == 0 || gpu.vendor_id == device.vendorID);
}

std::string setting_of(const char* variable) {
    return cat(variable, "=", platform::environment_variable(variable));
}

/// Works out why a GPU has no device, starting with the causes that are certain.
Problem why_unused(const Gpu& gpu, const Search& search) {
    for (const Search::Offer* offer : {&search.system, &search.nvidia}) {
        for (const VkPhysicalDeviceProperties& device : offer->devices) {
            if (!may_be(device, gpu)) continue;
            return {device.apiVersion < VK_API_VERSION_1_2
                        ? cat(device.deviceName, " has Vulkan ", version_text(device.apiVersion),
                              ", and pumice needs 1.2.")
                        : cat(device.deviceName, " has no compute queue."),
                    gpu.how_to_install + " The GPU itself may be too old."};
        }
    }
    if (gpu.obstacle) return *gpu.obstacle;
    if (gpu.vendor_id == platform::nvidia && search.nvidia.source != nullptr)
        return search.nvidia.source->problem;
    if (loader() == nullptr) return {"Its driver needs Vulkan's loader.", check_loader().remedy};
    const Problem& reported = search.system.source->problem;
    if (const char* variable = variable_that_chooses_drivers()) {
        return {std::string(text::trim(
                    cat(setting_of(variable), " leaves no driver for it. ", reported.cause))),
                cat("Unset ", variable, ", so that pumice searches for the driver.")};
    }
    if (reported.cause.empty())
        return {"No installed Vulkan driver supports it.", gpu.how_to_install};
    return {"No Vulkan driver offers it. " + reported.cause, gpu.how_to_install};
}

/// Returns a sentence that names a source's devices.
std::string list_of(const Search::Offer& offer) {
    std::vector<std::string> names;
    names.reserve(offer.devices.size());
    for (const VkPhysicalDeviceProperties& device : offer.devices)
        names.push_back(cat(device.deviceName, " with Vulkan ", version_text(device.apiVersion)));
    return cat("Found ", names.empty() ? "no device" : text::join(names),
               offer.source->path.empty() ? "" : " in ", offer.source->path, ".");
}

/// `is_explained` says that the check of a GPU has a remedy, which is more exact than one from
/// here.
DriverCheck check_system(const Search& search, bool is_explained) {
    const char* variable = variable_that_chooses_drivers();
    const Problem& reported = search.system.source->problem;
    DriverCheck check{
        variable != nullptr ? "The drivers of " + setting_of(variable) : "The system's drivers",
        !search.system.devices.empty(), list_of(search.system), ""};
    if (!reported.cause.empty()) check.detail += " " + reported.cause;
    // A driver that fails is of no concern while there is a device. If it keeps a GPU from being
    // used, that GPU's check says so.
    if (!search.devices.empty()) return check;
    if (variable != nullptr) {
        check.remedy = cat("Name an installed driver's manifest, or unset ", variable,
                           " so that pumice searches for drivers.");
    } else if (!is_explained) {
        check.remedy = !reported.remedy.empty()
                           ? reported.remedy
                           : "If the machine has a GPU, install its current Vulkan driver.";
    }
    return check;
}

/// Checks a driver that pumice opened itself.
DriverCheck check_direct(const char* subject, const Search::Offer& offer) {
    if (!offer.devices.empty()) return {subject, true, list_of(offer), ""};
    return {subject, false, offer.source->problem.cause, offer.source->problem.remedy};
}

}  // namespace

std::vector<DriverCheck> check_gpus(const Search& search) {
    std::vector<DriverCheck> checks;
    std::vector<Gpu> gpus = platform::gpus();
    std::ranges::stable_sort(gpus, {}, &Gpu::vendor_id);
    for (auto first = gpus.begin(); first != gpus.end();) {
        const auto end = std::find_if(first, gpus.end(), [&](const Gpu& gpu) {
            return gpu.vendor_id != first->vendor_id || gpu.obstacle != first->obstacle ||
                   gpu.how_to_install != first->how_to_install;
        });
        const std::string subject =
            end - first == 1 ? first->name : cat(first->name, " and ", end - first - 1, " more");
        const auto device = std::ranges::find_if(
            search.devices, [&](const auto& it) { return may_be(it.properties, *first); });
        if (device != search.devices.end()) {
            checks.push_back({subject, true, cat("Its driver is ", device->info.driver, "."), ""});
        } else {
            Problem problem = why_unused(*first, search);
            checks.push_back({subject, false, std::move(problem.cause), std::move(problem.remedy)});
        }
        first = end;
    }
    return checks;
}

std::vector<DriverCheck> check_all(const Search& search) {
    std::vector<DriverCheck> checks{check_loader()};
    const std::vector<DriverCheck> gpus = check_gpus(search);
    checks.insert(checks.end(), gpus.begin(), gpus.end());
    if (gpus.empty()) checks.push_back({"A GPU", false, "The operating system reports none.", ""});
    if (loader() != nullptr) checks.push_back(check_system(search, !advice(gpus).empty()));
    if (search.nvidia.source != nullptr) {
        checks.push_back(check_direct("NVIDIA's driver, without its manifest", search.nvidia));
        checks.back().remedy.clear();  // The GPU's own check has the one that applies.
    }
    if (search.cpu_wheel.source != nullptr) {
        checks.push_back(check_direct("The pumice-cpu wheel", search.cpu_wheel));
        if (search.has_newer_lavapipe)
            checks.back().detail += " The system's is newer, and is used.";
    }
    return checks;
}

std::string advice(std::span<const DriverCheck> checks) {
    std::string lines;
    for (const DriverCheck& check : checks) {
        if (!check.remedy.empty()) lines += "\n  " + to_string(check);
    }
    return lines;
}

}  // namespace pumice::vulkan

namespace pumice {

std::string to_string(const DriverCheck& check) {
    return text::cat(check.subject, ": ", check.detail, check.remedy.empty() ? "" : " ",
                     check.remedy);
}

std::vector<DriverCheck> check_drivers() {
    vulkan::Search search;
    search.add_cpu_wheel();
    return vulkan::check_all(search);
}

}  // namespace pumice
