#include "function/mapping.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "function/argument_types.hpp"
#include "function/launch.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/environment.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::function {
namespace {

using runtime::BufferState;

/// Views that start within this many bytes of each other may share a descriptor.
constexpr std::int64_t max_member_distance = 1 << 16;

const BufferState& state_of(const Operand& operand) {
    return runtime::description_of(operand.view.value());
}

std::size_t leading_rank(const Operand& operand) {
    return state_of(operand).view.shape.size() - operand.leaf->shape.size();
}

/// Returns whether a wrapper can index the view: its scalars are aligned, and those of one element
/// lie close enough together for any piece of the work to fit a descriptor.
bool is_addressable(const Operand& operand, const DeviceInfo& device) {
    const layout::Strided& view = state_of(operand).view;
    std::int64_t bits = view.offset;
    std::uint64_t own_span = 0;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
        if (view.shape[axis] <= 1) continue;
        bits |= view.strides[axis];
        if (axis >= leading_rank(operand))
            own_span += (view.shape[axis] - 1) * std::abs(view.strides[axis]);
    }
    return (bits & static_cast<std::int64_t>(operand.leaf->element->size - 1)) == 0 &&
           own_span <= max_descriptor_range(device) / 8;
}

/// Returns whether each invocation reads through `input` just what it writes through `output`.
bool is_same_place(const Operand& input, const Operand& output) {
    return state_of(input).memory == state_of(output).memory &&
           state_of(input).view == state_of(output).view &&
           input.leaf->element->scalar == output.leaf->element->scalar &&
           input.leaf->shape == output.leaf->shape &&
           input.leaf->ends_in_vector() == output.leaf->ends_in_vector();
}

bool overlaps_any(const Buffer& view, const Value& value) {
    if (const auto* list = value.get_if<List>())
        return std::ranges::any_of(*list, [&](const Value& it) { return overlaps_any(view, it); });
    if (const auto* record = value.get_if<Record>()) {
        return std::ranges::any_of(*record,
                                   [&](const auto& it) { return overlaps_any(view, it.second); });
    }
    const std::optional<Buffer> buffer = buffer_in(value);
    return buffer && buffer->overlaps(view);
}

/// A CopyBack is an output that the function cannot write in place, and the copy that it writes.
struct CopyBack {
    const Part* leaf;
    Buffer copy, target;
};

[[noreturn]] void throw_both_written(std::string_view first, std::string_view second) {
    throw ValueError(text::cat("'", first, "' and '", second,
                               "' are both written, and share memory. Give views that do not "
                               "overlap."));
}

/// Replaces each view that cannot be used in place with a copy.
std::vector<CopyBack> separate(std::vector<Operand>& operands, const Record& bind,
                               const DeviceInfo& device) {
    const auto overlaps = [](const Operand& a, const Operand& b) {
        return &a != &b && b.leaf->is_written && state_of(a).memory == state_of(b).memory &&
               a.view->overlaps(b.view.value());
    };
    for (const Operand& operand : operands) {
        if (!operand.leaf->is_written) continue;
        for (const Operand& other : operands) {
            if (overlaps(operand, other)) throw_both_written(operand.leaf->path, other.leaf->path);
        }
    }
    std::vector<CopyBack> copies;
    for (Operand& operand : operands) {
        if (!operand.view) continue;
        const auto is_bound = [&](const auto& it) {
            return overlaps_any(*operand.view, it.second);
        };
        const auto is_overwritten = [&](const Operand& other) {
            return overlaps(operand, other) && !is_same_place(operand, other);
        };
        if (is_addressable(operand, device) && std::ranges::none_of(bind, is_bound) &&
            std::ranges::none_of(operands, is_overwritten)) {
            continue;
        }
        const Buffer copy = runtime::packed_copy(*operand.view);
        if (operand.leaf->is_written) copies.push_back({operand.leaf, copy, *operand.view});
        operand.view = copy;
    }
    return copies;
}

/// Finds each operand's stride along each axis of the call, and merges the axes that all of them
/// step through evenly.
Grid grid_of(std::span<const Operand> operands, const Shape& shape) {
    const std::size_t count = operands.size();
    Grid grid;
    grid.strides.reserve(count * std::max<std::size_t>(shape.size(), 1));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) continue;
        bool merges = !grid.lengths.empty();
        for (const Operand& operand : operands) {
            std::int64_t stride = 0;
            if (operand.view && axis + leading_rank(operand) >= shape.size()) {
                const layout::Strided& view = state_of(operand).view;
                const std::size_t own = axis + leading_rank(operand) - shape.size();
                if (view.shape[own] != 1) stride = view.strides[own];
            }
            merges = merges && grid.strides[grid.strides.size() - count] ==
                                   stride * static_cast<std::int64_t>(shape[axis]);
            grid.strides.push_back(stride);
        }
        if (merges) {
            grid.lengths.back() *= shape[axis];
            const auto latest = grid.strides.end() - static_cast<std::ptrdiff_t>(count);
            grid.strides.erase(latest - static_cast<std::ptrdiff_t>(count), latest);
        } else {
            grid.lengths.push_back(shape[axis]);
        }
    }
    if (grid.lengths.empty()) {
        grid.lengths.push_back(1);
        grid.strides.resize(count);
    }
    return grid;
}

/// Chooses the cheapest way to address a view. `array` is left to the caller.
Access access_to(std::span<const Operand> operands, std::size_t index, const Grid& grid) {
    const Operand& operand = operands[index];
    const Part& leaf = *operand.leaf;
    const layout::Strided& view = state_of(operand).view;
    Access access{&leaf, Access::Mode::strided};
    auto bytes = static_cast<std::int64_t>(leaf.element->size);
    for (std::size_t axis = view.shape.size(); axis-- > leading_rank(operand);) {
        access.is_packed =
            access.is_packed && (view.shape[axis] == 1 || view.strides[axis] == bytes);
        bytes *= static_cast<std::int64_t>(view.shape[axis]);
    }
    if (!access.is_packed) return access;
    if (grid.lengths.size() == 1 && (grid.lengths[0] == 1 || grid.strides[index] == bytes))
        access.mode = Access::Mode::dense;

    const std::uint64_t width = leaf.ends_in_vector() ? leaf.shape.back() : 1;
    if ((width != 2 && width != 4) || leaf.element->scalar == Scalar::boolean) return access;
    std::int64_t bits = view.offset;
    for (std::size_t at = index; at < grid.strides.size(); at += operands.size())
        bits |= grid.strides[at];
    if ((bits & static_cast<std::int64_t>((width * leaf.element->size) - 1)) == 0)
        access.width = static_cast<std::uint8_t>(width);
    return access;
}

/// Returns whether two views are members of one array of structs, and can share a descriptor.
bool are_neighbours(std::span<const Operand> operands, std::size_t a, std::size_t b,
                    const Grid& grid) {
    const BufferState &first = state_of(operands[a]), &second = state_of(operands[b]);
    if (first.memory != second.memory ||
        operands[a].leaf->element->scalar != operands[b].leaf->element->scalar ||
        std::abs(first.view.offset - second.view.offset) > max_member_distance) {
        return false;
    }
    for (std::size_t row = 0; row < grid.strides.size(); row += operands.size()) {
        if (grid.strides[row + a] != grid.strides[row + b]) return false;
    }
    return true;
}

/// Returns whether starting an invocation would cost a GPU about as much as its element's loads
/// and stores, in a call that has many more elements than the GPU runs at once.
bool is_worth_merging(std::span<const Operand> operands, const Grid& grid,
                      const DeviceInfo& device) {
    constexpr std::uint64_t min_count = 1 << 22, max_element_bytes = 32;
    if (product(grid.lengths) < min_count) return false;
    std::uint64_t bytes = 0;
    for (const Operand& operand : operands) bytes += operand.view ? operand.leaf->type->size : 0;
    return bytes <= max_element_bytes &&
           (device.kind != DeviceKind::cpu || environment_flag("PUMICE_GPU_KERNELS"));
}

WrapperPlan plan_for(const Invocation& call, std::span<const Operand> operands, const Grid& grid) {
    WrapperPlan plan{call.callable, call.arguments.size()};
    plan.accesses.reserve(operands.size());
    std::uint32_t arrays = 0;
    for (std::size_t index = 0; index < operands.size(); ++index) {
        const Operand& operand = operands[index];
        if (!operand.view) {
            plan.accesses.push_back({operand.leaf});
            continue;
        }
        Access access = access_to(operands, index, grid);
        if (access.mode == Access::Mode::strided) plan.rank = grid.lengths.size();
        // A compiler may take two descriptors for separate memory, and reorder their accesses. So
        // an output uses the descriptor of the input that it replaces.
        const Access* shared = nullptr;
        for (std::size_t other = 0; other < index; ++other) {
            if (!operands[other].view || plan.accesses[other].width != access.width) continue;
            if (is_same_place(operands[other], operand)) {
                shared = &plan.accesses[other];
                break;
            }
            if (shared == nullptr && operands[other].leaf->parameter == operand.leaf->parameter &&
                are_neighbours(operands, other, index, grid)) {
                shared = &plan.accesses[other];
            }
        }
        access.array = shared != nullptr ? shared->array : arrays++;
        plan.accesses.push_back(access);
    }
    return plan;
}

}  // namespace

void map_over(FunctionState& function, const Invocation& call, Operands& operands,
              const Shape& shape, const Record& bind) {
    if (product(shape) == 0) return;
    const std::vector<CopyBack> copies =
        separate(operands.items, bind, function.options.device.info());
    Grid grid = grid_of(operands.items, shape);
    WrapperPlan plan = plan_for(call, operands.items, grid);
    plan.merges_workgroups = is_worth_merging(operands.items, grid, function.options.device.info());
    WrapperKernel& kernel = function.kernel_for(plan);
    for (const auto& [leaf, copy, target] : copies) {
        for (const auto& [name, value] : bind) {
            if (overlaps_any(target, value) && kernel.writes(name, value))
                throw_both_written(leaf->path, name);
        }
    }
    kernel.launch(plan, operands, grid, bind);
    for (const auto& [leaf, copy, target] : copies) runtime::copy_elements(copy, target);
}

}  // namespace pumice::function
