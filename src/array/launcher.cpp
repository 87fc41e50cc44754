#include "array/launcher.hpp"

#include <algorithm>

#include "array/arguments.hpp"
#include "array/codegen.hpp"
#include "array/index_faults.hpp"
#include "pumice/error.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"

namespace pumice::array {
namespace {

/// When a device has generated this many kernels, they are dropped.
constexpr std::size_t most_kernels = 4096;

/// Returns how many instructions one dispatch may have. A GPU's watchdog ends a submission that
/// runs for 2 seconds, and the slowest of each kind take a fraction of that. A CPU has no watchdog,
/// but pieces let a program that is interrupted end soon.
double most_cost_at_once(DeviceKind kind) {
    return kind == DeviceKind::discrete ? 0x1p35 : kind == DeviceKind::cpu ? 0x1p32 : 0x1p33;
}

/// A Packer is the sink for `list_arguments` that fills the block.
struct Packer {
    void number(const ArgumentName& /*name*/, Scalar type, const void* bytes) const {
        arguments.add_bytes(bytes, size_of(type));
    }
    void array(const Step& step, std::uint64_t offset) const {
        const Reference& reference = plan.references[step.slot];
        arguments.add_array(*reference.memory, offset, reference.writes);
    }
    void faults() const { arguments.add_array(device.attachment<IndexFaults>().memory(), 0, true); }

    const Plan& plan;
    const Device& device;
    runtime::ArrayArguments& arguments;
};

}  // namespace

Launcher::Launcher(const Device& device)
    : device_(device), tuning_(device.info()), arguments_(device.info()) {}

const Kernel& Launcher::kernel_for(const Plan& plan, const Grid& grid) {
    grid.write_key(plan, key_);
    if (const auto found = kernels_.find(key_); found != kernels_.end()) return found->second;

    if (grid.wide && !tuning_.has_int64) {
        throw LimitError(
            text::cat("An array operation on 2^31 elements or more needs the feature "
                      "shaderInt64, which ",
                      device_.name(), " lacks.\n  Work in parts, or choose another device."));
    }
    const std::uint32_t fault_site =
        plan.indexed.empty()
            ? 0
            : device_.attachment<IndexFaults>().add_site(
                  {"Out-of-bounds access to an axis, by an array of indices",
                   "What was read by that index is not valid, and nothing was written by it."});
    const Shader shader(generate_kernel(plan, grid, tuning_, device_.info(), fault_site),
                        {.language = Language::glsl, .name = kernel_name(plan)});
    const Kernel kernel =
        runtime::builtin_kernel(shader, {.device = device_,
                                         .subgroup_size = grid.reduces ? tuning_.subgroup_size : 0,
                                         .bounds_checks = false});
    if (kernels_.size() == most_kernels) kernels_.clear();
    return kernels_.emplace(key_, kernel).first->second;
}

void Launcher::launch(const Plan& plan, const Grid& grid) {
    const Kernel& kernel = kernel_for(plan, grid);
    arguments_.clear();
    Packer packer{plan, device_, arguments_};
    list_arguments(plan, grid, packer);

    const DeviceKind kind = device_.info().kind;
    const double enough_to_fill = kind == DeviceKind::cpu ? 64 : 1024;
    const double affordable =
        std::max(most_cost_at_once(kind) / (grid.workgroup_cost + 1), enough_to_fill);
    const auto piece = std::min<std::uint64_t>(static_cast<std::uint64_t>(affordable),
                                               device_.info().limits.max_workgroup_count[0]);
    for (std::uint64_t first = 0; first < grid.workgroups; first += piece) {
        if (first > 0 && vulkan::Recording::active() == nullptr)
            device_.context()->stream().flush();
        if (grid.wide) {
            arguments_.replace_first(first);
        } else {
            arguments_.replace_first(static_cast<std::uint32_t>(first));
        }
        arguments_.dispatch(kernel, {std::min(piece, grid.workgroups - first), 1, 1});
    }
}

}  // namespace pumice::array
