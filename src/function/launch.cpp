#include "function/launch.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "compile/unit.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/passes/loop_check.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "spirv/passes/push_constants.hpp"
#include "spirv/passes/threads/merged_workgroups.hpp"
#include "support/checked.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"

namespace pumice::function {
namespace {

/// The most invocations in one piece, whose indices must fit in 32 bits.
constexpr std::uint64_t max_piece_count = std::uint64_t{1} << 31;
/// The size of the largest item of an array, a vector of four doubles.
constexpr std::uint32_t max_item_size = 32;

constexpr std::uint32_t workgroups_to_merge = 8;

const runtime::BufferState& state_of(const Operand& operand) {
    return runtime::description_of(operand.view.value());
}

bool needs_workgroup(const spirv::Module& module) {
    const auto is_shared = [](const spirv::Instruction& it) {
        return it.op == spv::Op::OpVariable && it[0] == spirv::word(spv::StorageClass::Workgroup);
    };
    return std::ranges::any_of(module.globals, is_shared) ||
           std::ranges::find(module.code, spv::Op::OpControlBarrier, &spirv::Instruction::op) !=
               module.code.end();
}

/// Sets `merged` to the number of workgroups whose work each one does.
Kernel compile_kernel(const Shader& shader, const std::string& name, const FunctionOptions& options,
                      const WrapperPlan& plan, const Wrapper& wrapper, std::uint32_t& merged) {
    const Shader wrapped(compile::with_wrapper(*shader.unit(), wrapper.source));
    KernelOptions completed{
        .entry = shader.language() == Language::glsl ? "" : compile::wrapper_entry,
        .constants = options.constants,
        .device = options.device,
        .bounds_checks = options.bounds_checks,
        .checked = options.checked};
    spirv::Program program = runtime::user_program(wrapped, completed);
    program.entry.name = name;
    if (needs_workgroup(spirv::Module(program.code))) {
        throw BindingError(text::cat(
            "Cannot map '", name, "' of ", shader.name(),
            " over arrays: it waits at a barrier or uses workgroup memory, and a Function has no "
            "whole workgroups.\n  Call it from an entry point, and make a Kernel of that."));
    }
    if (wrapper.block_size <= options.device.info().limits.max_push_constants) {
        const runtime::NameTable names(shader.name(), program.parameters);
        program = spirv::with_pushed_uniforms(std::move(program), names.find(block_name).parameter);
    }
    // Reports name an element by its real invocation, and an overrun flag must outlast its run.
    if (plan.merges_workgroups && !completed.checked && !spirv::uses_printf(program) &&
        spirv::overrun_flags(program).empty()) {
        merged = workgroups_to_merge;
        program = spirv::with_merged_workgroups(std::move(program), merged);
    }
    return Kernel(std::make_shared<runtime::KernelState>(std::make_shared<runtime::Executable>(
        wrapped, std::move(completed), std::move(program), runtime::ThreadUse())));
}

}  // namespace

std::uint64_t max_descriptor_range(const DeviceInfo& device) {
    return std::min<std::uint64_t>(device.limits.max_storage_binding, INT32_MAX);
}

/// A Piece is the elements of `grid` from `offsets_` on, with what their dispatch needs.
struct WrapperKernel::Piece {
    const WrapperPlan& plan;
    const Operands& operands;
    Grid& grid;
    runtime::Executable& executable;
    vulkan::Arguments& arguments;

    std::int64_t stride(std::size_t axis, std::size_t operand) const {
        return grid.strides[(axis * operands.items.size()) + operand];
    }
};

WrapperKernel::WrapperKernel(const Shader& shader, const std::string& name,
                             const FunctionOptions& options, const WrapperPlan& plan)
    : wrapper_(write_wrapper(plan, shader)),
      kernel_(compile_kernel(shader, name, options, plan, wrapper_, merged_workgroups_)) {
    runtime::KernelState& state = *kernel_.state();
    const runtime::Signature& signature = state.bindings.signature();
    const auto descriptor_of = [&](const std::string& parameter) {
        const std::size_t index = signature.names.find(parameter).parameter;
        state.bindings.leave_to_caller(index);
        return signature.descriptor_of[index];
    };
    block_descriptor_ = descriptor_of(block_name);
    pushes_block_ = signature.push_constants == signature.names.find(block_name).parameter;
    for (std::size_t array = 0; array < wrapper_.array_count; ++array)
        array_descriptors_.push_back(descriptor_of(array_name(array)));
}

bool WrapperKernel::writes(std::string_view name, const Value& value) const {
    const runtime::Signature& signature = kernel_.state()->bindings.signature();
    if (!signature.names.is_resource_group(name, value))
        return !signature.parameters[signature.names.find(name).parameter].writes.empty();
    return std::ranges::any_of(signature.parameters, [&](const Parameter& parameter) {
        return parameter.name.starts_with(name) && !parameter.writes.empty();
    });
}

void WrapperKernel::launch(const WrapperPlan& plan, const Operands& operands, Grid& grid,
                           const Record& bind) {
    runtime::KernelState& state = *kernel_.state();
    state.mutex.during(kernel_.device().context()->stream(), [&] {
        // The update is never committed, so the resources are unbound when it goes out of scope.
        runtime::Bindings::Update update(state.bindings);
        if (!bind.empty()) {
            update.check_and_pack(bind);
            update.bind();
        }
        vulkan::Arguments& arguments = state.upload();
        offsets_.clear();
        for (const Operand& operand : operands.items)
            offsets_.push_back(operand.view ? state_of(operand).view.offset : 0);
        Piece whole{plan, operands, grid, state.executable_for_upload(), arguments};
        dispatch_in_pieces(whole);
        state.bindings.write_back();
    });
}

/// Halves the piece until each array fits a descriptor, and its indices fit in 32 bits.
void WrapperKernel::dispatch_in_pieces(Piece& piece) {
    Shape& lengths = piece.grid.lengths;
    const std::uint64_t max_span = max_descriptor_range(kernel_.device().info()) / 4 * 3;
    std::optional<std::size_t> split;
    if (product(lengths) > max_piece_count)
        split = std::ranges::max_element(lengths) - lengths.begin();
    for (std::size_t operand = 0; operand < offsets_.size() && !split; ++operand) {
        std::uint64_t span = 0, widest = 0;
        for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
            const std::uint64_t bytes = (lengths[axis] - 1) * std::abs(piece.stride(axis, operand));
            span += bytes;
            if (bytes > widest) split = axis;
            widest = std::max(widest, bytes);
        }
        if (span <= max_span) split.reset();
    }
    if (!split) return dispatch(piece);

    const std::size_t axis = *split;
    const std::uint64_t length = lengths[axis], half = length / 2;
    const auto advance = [&](std::int64_t steps) {
        for (std::size_t operand = 0; operand < offsets_.size(); ++operand)
            offsets_[operand] += steps * piece.stride(axis, operand);
    };
    lengths[axis] = half;
    dispatch_in_pieces(piece);
    advance(static_cast<std::int64_t>(half));
    lengths[axis] = length - half;
    dispatch_in_pieces(piece);
    advance(-static_cast<std::int64_t>(half));
    lengths[axis] = length;
}

void WrapperKernel::find_ranges(const Piece& piece) {
    ranges_.assign(wrapper_.array_count, {});
    for (std::size_t index = 0; index < offsets_.size(); ++index) {
        const Operand& operand = piece.operands.items[index];
        if (!operand.view) continue;
        const runtime::BufferState& state = state_of(operand);
        std::int64_t begin = offsets_[index];
        std::int64_t end = begin + static_cast<std::int64_t>(operand.leaf->element->size);
        const auto extend = [&](std::uint64_t length, std::int64_t stride) {
            (stride < 0 ? begin : end) += static_cast<std::int64_t>(length - 1) * stride;
        };
        for (std::size_t axis = 0; axis < piece.grid.lengths.size(); ++axis)
            extend(piece.grid.lengths[axis], piece.stride(axis, index));
        const layout::Strided& view = state.view;
        for (std::size_t axis = view.shape.size() - operand.leaf->shape.size();
             axis < view.shape.size(); ++axis) {
            extend(view.shape[axis], view.strides[axis]);
        }
        Range& range = ranges_[piece.plan.accesses[index].array];
        range = {state.memory.get(), std::min(range.begin, begin), std::max(range.end, end),
                 range.is_written || operand.leaf->is_written};
    }
    const std::int64_t alignment =
        std::max(kernel_.device().info().limits.storage_alignment, max_item_size);
    for (Range& range : ranges_) range.begin &= -alignment;
}

void WrapperKernel::write_block(const Piece& piece, std::vector<std::byte>& block) const {
    using enum Field::Meaning;
    for (const Field& field : wrapper_.fields) {
        std::byte* place = block.data() + field.offset;
        const auto write = [&](auto value) {
            const auto word = static_cast<std::uint32_t>(value);
            std::memcpy(place, &word, sizeof word);
        };
        if (field.meaning == count || field.meaning == length) {
            write(field.meaning == count ? product(piece.grid.lengths)
                                         : piece.grid.lengths[field.index]);
            continue;
        }
        const Operand& operand = piece.operands.items[field.operand];
        const Access& access = piece.plan.accesses[field.operand];
        const auto item = static_cast<std::int64_t>(access.width * operand.leaf->element->size);
        if (field.meaning == number) {
            std::memcpy(place,
                        &piece.operands.numbers[operand.first_number + (field.index * field.size)],
                        field.size);
        } else if (field.meaning == offset) {
            write((offsets_[field.operand] - ranges_[access.array].begin) / item);
        } else if (field.meaning == stride) {
            write(piece.stride(field.index, field.operand) / item);
        } else {
            const Strides& strides = state_of(operand).view.strides;
            write(strides[strides.size() - operand.leaf->shape.size() + field.index] / item);
        }
    }
}

void WrapperKernel::dispatch(const Piece& piece) {
    vulkan::Arguments& arguments = piece.arguments;
    // The Executable appends hidden arguments, which the next piece must not find.
    const std::size_t descriptors = arguments.descriptors.size(), uses = arguments.uses.size();
    find_ranges(piece);
    for (std::size_t array = 0; array < ranges_.size(); ++array) {
        const std::optional<std::size_t> descriptor = array_descriptors_[array];
        if (!descriptor) continue;
        const auto& [memory, begin, end, is_written] = ranges_[array];
        arguments.descriptors[*descriptor] = memory->descriptor(begin, round_up(end - begin, 4));
        arguments.uses.push_back({memory, vulkan::StageGroup::compute, is_written});
    }
    vulkan::MemoryPtr uniform;
    if (block_descriptor_) {
        block_.resize(round_up(wrapper_.block_size, 16));
        write_block(piece, block_);
        uniform = vulkan::Memory::make(kernel_.device().context(), vulkan::MemoryKind::constants,
                                       block_.size());
        std::ranges::copy(block_, uniform->mapped());
        arguments.descriptors[*block_descriptor_] = uniform->descriptor(0, block_.size());
        arguments.uses.push_back({uniform.get()});
    } else if (pushes_block_) {
        arguments.push_constants.resize(piece.executable.signature->push_constant_size);
        write_block(piece, arguments.push_constants);
    }
    const auto [x, y, z] = kernel_.workgroup_size();
    const std::uint64_t groups =
        divide_up(product(piece.grid.lengths), std::uint64_t{x} * y * z * merged_workgroups_);
    piece.executable.dispatch(arguments, {groups, 1, 1});
    arguments.descriptors.resize(descriptors);
    arguments.uses.resize(uses);
}

}  // namespace pumice::function
