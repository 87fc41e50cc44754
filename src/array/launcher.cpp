#include "array/launcher.hpp"

#include <algorithm>
#include <utility>

#include "array/arguments.hpp"
#include "array/codegen/accumulator.hpp"
#include "array/codegen/codegen.hpp"
#include "array/index_faults.hpp"
#include "array/index_width.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::array {
namespace {

/// When a device has generated this many kernels, they are dropped.
constexpr std::size_t most_kernels = 4096;

/// A Packer is the sink for `list_arguments` that fills the block.
struct Packer {
    void number(const ArgumentName& /*name*/, Scalar type, const void* bytes) const {
        arguments.add_bytes(bytes, size_of(type));
    }
    void array(const Step& step, std::uint64_t offset) const {
        const Reference& reference = plan.references[step.slot];
        arguments.add_array(*reference.memory, offset, reference.writes);
    }
    void meeting_place() const {
        arguments.add_array(*partials, 0, true);
        arguments.add_array(*arrivals, 0, true);
    }
    void faults() const { arguments.add_array(device.attachment<IndexFaults>().memory(), 0, true); }

    const Plan& plan;
    const Device& device;
    runtime::ArrayArguments& arguments;
    vulkan::MemoryPtr partials{};
    vulkan::Memory* arrivals = nullptr;
};

}  // namespace

Launcher::Launcher(const Device& device)
    : device_(device), tuning_(device.info()), arguments_(device.info()) {}

const Kernel& Launcher::kernel_for(const Plan& plan, const Grid& grid) {
    grid.write_key(plan, key_);
    if (const auto found = kernels_.find(key_); found != kernels_.end()) return found->second;

    if (grid.wide) require_wide_indices(device_.info());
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

vulkan::Memory& Launcher::arrivals() {
    vulkan::MemoryPtr& next = arrivals_[turn_++ % arrivals_.size()];
    if (!next) {
        const vulkan::Recording::Pause outside_graph;
        vulkan::MemoryPtr counters =
            vulkan::Memory::make(device_.context(), vulkan::MemoryKind::device,
                                 4 * Grid::most_row_groups, vulkan::HoldsPointers::no);
        vulkan::fill({counters.get(), 0, counters->size()}, 0);
        next = std::move(counters);
    }
    return *next;
}

void Launcher::launch(const Plan& plan, const Grid& grid) {
    const Kernel& kernel = kernel_for(plan, grid);
    arguments_.clear();
    Packer packer{plan, device_, arguments_};
    if (grid.parts > 1) {
        const std::uint64_t results = (grid.workgroups * tuning_.workgroup_size) >> grid.lane_bits;
        packer.partials = vulkan::Memory::make(device_.context(), vulkan::MemoryKind::device,
                                               16 * results * quads_per_thread(plan, grid),
                                               vulkan::HoldsPointers::no);
        packer.arrivals = &arrivals();
    }
    list_arguments(plan, grid, packer);
    if (grid.parts > 1) return arguments_.dispatch(kernel, {grid.workgroups, 1, 1});

    const DeviceKind kind = device_.info().kind;
    const double enough_to_fill = kind == DeviceKind::cpu ? 64 : 1024;
    const double affordable =
        std::max(tuning_.most_cost_at_once / (grid.workgroup_cost + 1), enough_to_fill);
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
