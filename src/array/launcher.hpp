#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <unordered_map>

#include "array/grid.hpp"
#include "pumice/kernel.hpp"
#include "runtime/kernel/array_arguments.hpp"

namespace pumice::array {

/// A Launcher runs Plans on one device, and keeps the kernels that it has generated for them. Their
/// SPIR-V and the driver's code also go to the disk cache, as any shader's do.
class Launcher {
public:
    /// `device` is an attachment's, which does not keep the device open.
    explicit Launcher(const Device& device);

    const Tuning& tuning() const { return tuning_; }
    bool has_kernel(const std::string& key) const { return kernels_.contains(key); }
    std::size_t kernel_count() const { return kernels_.size(); }
    /// Records the dispatches for a plan whose memories are all allocated.
    void launch(const Plan& plan, const Grid& grid);

private:
    const Kernel& kernel_for(const Plan& plan, const Grid& grid);
    vulkan::Memory& arrivals();

    Device device_;
    Tuning tuning_;
    std::unordered_map<std::string, Kernel> kernels_;
    /// For each group of rows, these count the workgroups that have finished their parts. The
    /// counts are zero between dispatches, so nothing has to clear them, in a graph or outside.
    /// Dispatches take the arrays in turn, so that independent ones need no barrier between them.
    std::array<vulkan::MemoryPtr, 8> arrivals_;
    std::size_t turn_ = 0;
    /// These two are members so that launches reuse their memory.
    std::string key_;
    runtime::ArrayArguments arguments_;
};

}  // namespace pumice::array
