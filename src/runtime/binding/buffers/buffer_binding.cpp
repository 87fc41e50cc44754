#include "runtime/binding/buffers/buffer_binding.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/sampler.hpp"

namespace pumice::runtime {
namespace {

/// Returns the type to compare with the block's. One number, such as a sum, counts as an array of
/// one if the block is an array.
TypePtr type_to_compare(const Type& block, const TypePtr& held) {
    if (held->kind != Type::Kind::scalar) return held;
    const Type* declared = &block;
    while (declared->members.size() == 1) declared = declared->members.front().type.get();
    return declared->kind == Type::Kind::array ? array_type(held, 1, held->size) : held;
}

std::uint64_t range_for_block(const Parameter& parameter, std::string_view name,
                              const BlockMemory& memory) {
    const Layout block(parameter.type, std::string(name));
    const std::optional<Layout> runtime_array = layout::runtime_array(block);
    const std::uint64_t needed = runtime_array ? runtime_array->offset() : parameter.type->extent;
    std::uint64_t size = memory.type->size;
    const bool untyped = parameter.untyped || memory.untyped;
    if (!untyped) {
        layout::check_same_layout(parameter.type, type_to_compare(*parameter.type, memory.type),
                                  name);
    } else if (size < needed) {
        throw BindingError(text::cat("'", name, "' needs ", text::byte_count(needed),
                                     ", but the Buffer has ", text::byte_count(size),
                                     ".\n  shader.buffer(\"", name,
                                     "\") makes one of the right size."));
    }
    // Round up to whole words: lavapipe reads zeros from a uniform block that is shorter than one.
    if (!runtime_array) return round_up(std::min(size, parameter.type->size), 4);
    // Round up plain bytes too, or an array of words would lose their last, partial word.
    if (untyped && memory.ends_allocation && runtime_array->stride() % 4 == 0)
        size = round_up(size, 4);
    return size;
}

void check_writable(const Parameter& parameter, std::string_view name, const BufferState& state) {
    try {
        if (!parameter.writes.empty()) state.require_writable();
    } catch (const BindingError& error) {
        throw BindingError(text::cat("The shader writes '", name, "'. ", error.what()));
    }
}

/// Returns the plan that shows the shader a dense Buffer's bytes, or any other's packed elements.
BufferBinding::Plan plan_for_bytes(const BufferState& state, std::uint64_t range,
                                   std::uint64_t alignment) {
    BufferBinding::Plan plan{.range = range};
    if (!state.is_dense()) {
        const layout::Strided packed = layout::packed_view(state.view.shape, state.element->size);
        plan.placement = ViewPlacement{{{state.view, packed, state.element->extent}}};
    } else if (range == 0 || state.region().offset % alignment == 0) {
        plan.offset = state.region().offset;
    }
    return plan;
}

/// Returns the plan that puts each of the view's values where the block has it, if they match.
std::optional<BufferBinding::Plan> plan_for_values(const Parameter& parameter,
                                                   const BufferState& state,
                                                   std::uint64_t alignment) {
    std::optional<ViewPlacement> placement = place_view(state, {parameter.type.get(), 0, {}});
    if (!placement) return {};
    std::optional<std::uint64_t> offset = placement->offset_in_place();
    if (!offset && !is_strided(state)) return {};
    const std::optional<RuntimeArrayPlacement> open = find_runtime_array(*parameter.type);
    const std::uint64_t range =
        open ? checked_add(open->offset,
                           checked_multiply(placement->length.value_or(0), open->stride))
             : round_up(parameter.type->size, 4);
    if (offset && (*offset % alignment != 0 || *offset + range > round_up(state.memory->size(), 4)))
        offset.reset();
    return BufferBinding::Plan{range, offset, std::move(placement)};
}

}  // namespace

BufferBinding::BufferBinding(Value value, Buffer buffer, Plan plan)
    : Binding(std::move(value), plan.range), buffer_(std::move(buffer)), plan_(std::move(plan)) {}

Binding::Argument BufferBinding::argument() const {
    return argument_at(state().memory, plan_.offset.value());
}

Binding::Argument BufferBinding::argument_at(const vulkan::MemoryPtr& memory,
                                             std::uint64_t offset) const {
    if (plan_.texels == nullptr) return {memory->descriptor(offset, size(), plan_.kind), memory};
    memory->require_usage(plan_.kind);
    const auto view =
        std::make_shared<vulkan::TexelView>(vulkan::Region{memory.get(), offset, size()},
                                            plan_.texels->name, plan_.texels->texel_size());
    return {view->descriptor(), memory, view};
}

ViewPlacement BufferBinding::placement() const {
    if (plan_.placement) return *plan_.placement;
    return {{{{{}, {}, state().view.offset}, {}, std::min(state().size(), size())}}};
}

Binding::Argument BufferBinding::gather() const {
    const ViewPlacement placement = this->placement();
    // A view may be longer than the block that it is bound to.
    std::uint64_t bytes = 0;
    for (const ViewPlacement::Part& part : placement.parts) {
        bytes = std::max(
            bytes, static_cast<std::uint64_t>(layout::span_of(part.in_block, part.item_size).end));
    }
    const vulkan::MemoryPtr memory =
        vulkan::Memory::make(state().context(), vulkan::MemoryKind::device, std::max(bytes, size()),
                             vulkan::HoldsPointers::no);
    // The range may be rounded up to a word, of which a shader sees all.
    if (bytes % 4 != 0 && bytes < size()) vulkan::clear({memory.get(), bytes, size() - bytes});
    placement.gather(*state().memory, *memory);
    return argument_at(memory, 0);
}

void BufferBinding::scatter(const Argument& gathered) const {
    placement().scatter(static_cast<vulkan::Memory&>(*gathered.resource), *state().memory);
}

bool BufferBinding::overlaps(const BufferBinding& other) const {
    const ViewPlacement mine = placement(), theirs = other.placement();
    return std::ranges::any_of(mine.parts, [&](const ViewPlacement::Part& a) {
        return std::ranges::any_of(theirs.parts, [&](const ViewPlacement::Part& b) {
            return layout::may_overlap(a.in_view, a.item_size, b.in_view, b.item_size);
        });
    });
}

void check_binding_size(const Parameter& parameter, std::string_view name, std::uint64_t size,
                        const DeviceInfo& device) {
    const DeviceLimits& limits = device.limits;
    const auto require_at_most = [&](std::uint64_t limit, std::string_view rest) {
        if (size <= limit) return;
        throw LimitError(text::cat("'", name, "' is ", text::byte_count(size), ", but ",
                                   device.name, " binds at most ", text::byte_count(limit), rest));
    };
    if (parameter.kind == ParameterKind::uniform_buffer) {
        require_at_most(limits.max_uniform_binding,
                        " (maxUniformBufferRange).\n  Declare it as a storage buffer.");
    } else if (size > limits.max_storage_binding && device.has("bufferDeviceAddress")) {
        require_at_most(
            limits.max_buffer_size,
            ", the size of its largest Buffer.\n  Bind a part of it, or choose another device.");
    } else {
        require_at_most(
            limits.max_storage_binding,
            " (maxStorageBufferRange), since it lacks bufferDeviceAddress.\n  Bind a part "
            "of it, or choose another device.");
    }
}

std::uint64_t descriptor_range(const Parameter& parameter, std::string_view name,
                               const BlockMemory& memory, const DeviceInfo& device) {
    const std::uint64_t size = range_for_block(parameter, name, memory);
    check_binding_size(parameter, name, size, device);
    return size;
}

std::uint64_t binding_alignment(const Parameter& parameter, const DeviceInfo& device) {
    return parameter.kind == ParameterKind::uniform_buffer ? device.limits.uniform_alignment
                                                           : device.limits.storage_alignment;
}

BindingPtr bind_buffer(const Parameter& parameter, std::string_view name, const Buffer& buffer,
                       const Device& device) {
    const BufferState& state = state_of(buffer);
    require_same_device(state, device, name);
    check_writable(parameter, name, state);
    const std::uint64_t alignment = binding_alignment(parameter, device.info());
    const bool dense = state.is_dense(), bytes = state.origin == Buffer::Origin::bytes;
    std::optional<BufferBinding::Plan> plan;
    if (!(dense && state.has_own_layout()) && !bytes && !parameter.untyped)
        plan = plan_for_values(parameter, state, alignment);
    if (plan) {
        check_binding_size(parameter, name, plan->range, device.info());
    } else {
        const vulkan::Region region = state.region();
        const BlockMemory memory{
            dense ? state.place().type() : layout::packed_type(state.view.shape, state.element),
            bytes,
            !dense || region.offset + region.size == state.memory->size() ||
                region.offset % alignment != 0};
        plan = plan_for_bytes(state, descriptor_range(parameter, name, memory, device.info()),
                              alignment);
    }
    plan->kind = parameter.kind;
    return std::make_shared<BufferBinding>(buffer, buffer, std::move(*plan));
}

BindingPtr bind_texels(const Parameter& parameter, const Value& value, const Buffer& buffer,
                       const layout::Format& format) {
    const BufferState& state = state_of(buffer);
    check_writable(parameter, parameter.name, state);
    vulkan::TexelView::check_size(*state.context(), state.size(), format.name, format.texel_size());
    BufferBinding::Plan plan =
        plan_for_bytes(state, state.size(), vulkan::TexelView::alignment(*state.context()));
    plan.texels = &format;
    plan.kind = parameter.kind;
    return std::make_shared<BufferBinding>(value, buffer, std::move(plan));
}

}  // namespace pumice::runtime
