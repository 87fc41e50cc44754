// Keeps Plans, and runs them. A small product takes the device about 4 us, so this binds buffers
// by their numbers, with none of the work that Kernel::set does for a user's values.

#include "ops/matmul/plan.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "ops/matmul/tuning.hpp"
#include "ops/pieces.hpp"
#include "pumice/graph.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/device_cache.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/checked.hpp"
#include "vulkan/device/context.hpp"

namespace pumice::ops {
namespace {

using Regions = std::array<vulkan::Region, Plan::role_count>;

/// Returns the bytes of a packed Buffer.
vulkan::Region region_of(const Buffer& buffer) {
    const runtime::BufferState& state = runtime::state_of(buffer);
    return {state.memory.get(), static_cast<std::uint64_t>(state.view.offset),
            buffer.count() * state.element->size};
}

void run_step(const Plan::Step& step, const Regions& regions, const Epilogue& epilogue) {
    runtime::Executable& executable = *step.kernel.state()->executable;
    const runtime::Signature& signature = *executable.signature;
    const std::size_t count = signature.descriptors.size();
    vulkan::Arguments arguments;
    arguments.descriptors.reserve(count);
    arguments.uses.reserve(count);
    std::vector<Buffer> kept;
    for (const std::vector<std::size_t>& aliases : signature.descriptors) {
        const Parameter& parameter = signature.parameters[aliases.front()];
        const vulkan::Region region =
            parameter.set == 0 ? regions[step.bindings[parameter.binding]]
                               : region_of(kept.emplace_back(epilogue.argument_for(parameter)));
        arguments.descriptors.push_back(region.memory->descriptor(region.offset, region.size));
        arguments.uses.push_back(
            {region.memory, vulkan::StageGroup::compute, !parameter.writes.empty()});
    }

    Plan::Arguments constants = step.arguments;
    constants.position = epilogue.position;
    const auto dispatch = [&](std::uint64_t width, std::uint64_t height) {
        // The Executable may append hidden arguments, which the next piece must not find.
        arguments.descriptors.resize(count);
        arguments.uses.resize(count);
        arguments.push_constants.resize(sizeof constants);
        std::memcpy(arguments.push_constants.data(), &constants, sizeof constants);
        executable.dispatch(arguments, {width, height, 1});
    };
    if (step.x * step.y <= step.piece) return dispatch(step.x, step.y);
    // The pieces are whole rows of the grid, or else parts of one row.
    const Device& device = step.kernel.device();
    run_in_pieces(step.y, std::max<std::uint64_t>(step.piece / step.x, 1), device,
                  [&](std::uint64_t first_y, std::uint64_t height) {
                      run_in_pieces(step.x, step.piece, device,
                                    [&](std::uint64_t first_x, std::uint64_t width) {
                                        constants.first_x = static_cast<std::uint32_t>(first_x);
                                        constants.first_y = static_cast<std::uint32_t>(first_y);
                                        dispatch(width, height);
                                    });
                  });
}

/// Returns device memory. The pool's first offer is often what the last product is still reading,
/// which cannot be written without a barrier. If `overlaps`, this takes the one of two offers that
/// was read longer ago, so that the writing can fill the idle end of that product.
vulkan::MemoryPtr temporary(const std::shared_ptr<vulkan::Context>& context, std::uint64_t bytes,
                            bool overlaps) {
    const auto take = [&] {
        return vulkan::Memory::make(context, vulkan::MemoryKind::device, bytes,
                                    vulkan::HoldsPointers::no);
    };
    vulkan::MemoryPtr first = take();
    if (!overlaps || bytes > context->info().memory / 256) return first;
    const vulkan::Usage usage = first->usage();
    if (context->stream().done(usage.last_use)) return first;
    vulkan::MemoryPtr second = take();
    return second->usage().access_times.read < usage.access_times.read ? second : first;
}

/// Returns bytes that two products share if the same Plan serves them.
std::string plan_key(const Product& product, std::string_view wanted, const Device& device) {
    std::string key;
    key.reserve(128);
    const auto add = [&](const auto&... parts) {
        (key.append(reinterpret_cast<const char*>(&parts), sizeof parts), ...);
    };
    add(product.input(), product.output(), product.transpose_a, product.transpose_b, product.rows,
        product.columns, product.depth, product.batch, methods_dropped(device), wanted.size());
    return key.append(wanted).append(product.epilogue.key());
}

}  // namespace

void run(const Plan& plan, const Product& product) {
    Regions regions{region_of(product.a), region_of(product.b), region_of(product.c)};
    // The kernels move whole words, for which every Memory has room.
    for (vulkan::Region& region : regions) region.size = round_up(region.size, 4);
    const std::shared_ptr<vulkan::Context>& context = regions[Plan::c].memory->context();
    std::array<vulkan::MemoryPtr, Plan::role_count> temporaries;
    for (std::size_t role = Plan::partial_sums; role < Plan::role_count; ++role) {
        if (plan.bytes[role] == 0) continue;
        temporaries[role] = temporary(context, plan.bytes[role], role == Plan::panels);
        regions[role] = {temporaries[role].get(), 0, plan.bytes[role]};
    }
    for (const Plan::Step& step : plan.steps) run_step(step, regions, product.epilogue);
    if (plan.is_long) {
        end_piece(product.c.device());
    } else if (plan.is_substantial) {
        feed_device(*regions[Plan::c].memory);
    }
}

void multiply(const Product& product, std::string_view wanted) {
    const auto make = [&](const Device& /*owner*/) {
        return std::make_shared<const Plan>(plan_for(product, choose_method(product, wanted)));
    };
    const Device device = product.c.device();
    // A recording cannot compare methods, so its choice is not one to keep.
    const auto plan = Graph::recording() ? make(device)
                                         : runtime::DeviceCache<std::shared_ptr<const Plan>>::get(
                                               device, plan_key(product, wanted, device), make);
    run(*plan, product);
}

}  // namespace pumice::ops
