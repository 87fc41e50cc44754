#pragma once

// The search behind `physical_devices` and `choose_device`. If nobody chose the CPU, and it is the
// best device although the machine has a GPU, the first `choose_device` says why on standard error.

#include <span>
#include <string>
#include <vector>

#include "vulkan/device/physical_device.hpp"
#include "vulkan/drivers/sources.hpp"

namespace pumice::vulkan {

/// A Search gathers the devices of the sources of drivers, and records what each source offered.
struct Search {
    /// An Offer is the answer of one source.
    struct Offer {
        /// This is null if the source was not asked.
        const Source* source = nullptr;
        /// All of its devices, with those that pumice cannot use.
        std::vector<VkPhysicalDeviceProperties> devices;
    };

    /// Asks the system's drivers, and NVIDIA's if they have no device of NVIDIA's. `disabled` names
    /// features to leave off, in addition to those in `PUMICE_DISABLE`.
    explicit Search(std::span<const std::string> disabled = {});

    /// Asks the lavapipe of pumice-cpu too, and keeps the newer of that and the system's. It is a
    /// separate step because loading LLVM takes time, which a program on a GPU need not spend. It
    /// changes the index of no GPU.
    void add_cpu_wheel();

    Offer system, nvidia, cpu_wheel;
    /// The devices that have Vulkan 1.2 and a compute queue, in the order of their indices.
    std::vector<PhysicalDevice> devices;
    /// This is set if pumice-cpu's lavapipe was left out for a newer one.
    bool has_newer_lavapipe = false;

private:
    std::vector<PhysicalDevice> ask(const Source* source, Offer& offer) const;
    void number_devices();

    std::span<const std::string> disabled_;
};

}  // namespace pumice::vulkan
