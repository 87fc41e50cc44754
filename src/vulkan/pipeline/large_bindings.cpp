#include "vulkan/pipeline/large_bindings.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/pipeline/pipeline.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::vulkan {
namespace {

/// No device demands more alignment than this, of a descriptor's offset or of any access.
constexpr std::uint64_t max_alignment = 256;

/// Returns the use of the Memory that a descriptor refers to.
const ResourceUse& use_of(const Arguments& arguments, VkBuffer buffer) {
    return *std::ranges::find_if(arguments.uses, [&](const ResourceUse& use) {
        const auto* memory = dynamic_cast<const Memory*>(use.resource);
        return memory != nullptr && memory->buffer() == buffer;
    });
}

/// Returns AddressRow::tail_offset for a buffer of this size.
std::uint64_t tail_offset(std::uint64_t size, const DeviceInfo& device) {
    return round_up(size - std::min(size, max_descriptor_range(device, true)), max_alignment);
}

}  // namespace

std::uint64_t max_descriptor_range(const DeviceInfo& device, bool queries_length) {
    return std::min<std::uint64_t>(device.limits.max_storage_binding,
                                   queries_length ? INT32_MAX : UINT32_MAX);
}

LargeBindings::LargeBindings(VariantSource& variant, const std::set<std::uint32_t>& bindings,
                             bool robust, const DeviceInfo& device, PipelineNames names)
    : table_{.binding = variant.free_binding(),
             .alignment = std::min(device.limits.storage_alignment, 16U),
             .clips_matrices = robust && device.has("robustBufferAccess") &&
                               device.has("cooperativeMatrixRobustBufferAccess"),
             .has_int64 = device.has("shaderInt64")},
      names_(std::move(names)) {
    for (std::vector<std::uint32_t>& code : variant.stages) {
        code = spirv::with_large_bindings(code, bindings, table_, names_.pipeline);
        spirv::validate(code, "The rewritten shader");
    }
    const std::size_t room = device.limits.max_uniform_binding - sizeof(spirv::AddressHeader);
    if (table_.buffers.size() > room / sizeof(spirv::AddressRow)) {
        throw LimitError(text::cat(
            names_.pipeline, " has a buffer that is too large for a descriptor in an array of ",
            table_.buffers.size(), ", but on ", device.name, " such an array may have at most ",
            room / sizeof(spirv::AddressRow), ".\n  Give that buffer a binding of its own."));
    }

    descriptors_.resize(table_.buffers.size());
    std::size_t first = 0;
    for (const DescriptorSlot& slot : variant.slots) {
        bool is_replaced = bindings.contains(slot.binding);
        for (std::size_t row = 0; row < descriptors_.size(); ++row) {
            if (table_.buffers[row].binding != slot.binding) continue;
            descriptors_[row] = first + std::min(table_.buffers[row].element, slot.count - 1);
            is_replaced = true;
        }
        for (std::size_t element = 0; is_replaced && element < slot.count; ++element)
            replaced_descriptors_.push_back(first + element);
        first += slot.count;
    }
    variant.slots.push_back({table_.binding, ParameterKind::uniform_buffer});
}

void LargeBindings::check_length(std::uint64_t length, const spirv::LengthLimits& limits,
                                 std::size_t descriptor) const {
    const bool can_index = limits.indexed == 0 || length <= limits.indexed;
    if (can_index && length <= limits.queried) return;
    const std::uint64_t most = can_index ? limits.queried : limits.indexed;
    const bool is_signed = most < UINT32_MAX;
    throw LimitError(
        text::cat("'", names_.descriptors.at(descriptor), "' has ", length, " elements, but ",
                  names_.pipeline, can_index ? " asks for its length as a " : " indexes it with a ",
                  is_signed ? "signed " : "", "32-bit integer, which can ",
                  can_index ? "count" : "name", " at most ", most, ".\n  Bind a part of it, ",
                  !is_signed  ? ""
                  : can_index ? "pass the length as a uniform, "
                              : "use an unsigned index, ",
                  "or declare larger elements, such as vectors."));
}

MemoryPtr LargeBindings::scratch(const std::shared_ptr<Context>& context) {
    {
        const std::scoped_lock lock(mutex_);
        if (scratch_) return scratch_;
    }
    // The mutex is not held here, since a thread that has the stream's lock may be waiting for it.
    const Recording::Pause outside_graph;
    const std::uint64_t size = 2 * round_up(table_.scratch_size, max_alignment);
    MemoryPtr memory = Memory::make(context, MemoryKind::device, size, HoldsPointers::no);
    clear({memory.get(), 0, size});
    const std::scoped_lock lock(mutex_);
    if (!scratch_) scratch_ = std::move(memory);
    return scratch_;
}

MemoryPtr LargeBindings::add_to(Arguments& arguments, const std::shared_ptr<Context>& context) {
    std::vector<spirv::AddressRow> rows(descriptors_.size());
    StageGroup stage_group = StageGroup::compute;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const Descriptor& descriptor = arguments.descriptors[descriptors_[index]];
        spirv::AddressRow& row = rows[index];
        row.size = bound_size(descriptor);
        if (row.size == 0) continue;
        const ResourceUse& use = use_of(arguments, descriptor.buffer.buffer);
        stage_group = use.stage_group;
        row.address = static_cast<const Memory*>(use.resource)->untracked_address() +
                      descriptor.buffer.offset;
        row.length = table_.buffers[index].array.length_in(row.size);
        row.tail_offset = tail_offset(row.size, context->info());
        check_length(row.length, table_.buffers[index].limits, descriptors_[index]);
    }
    for (const std::size_t index : replaced_descriptors_) {
        Descriptor& descriptor = arguments.descriptors[index];
        const std::uint64_t skipped = tail_offset(bound_size(descriptor), context->info());
        descriptor.buffer.offset += skipped;
        descriptor.buffer.range -= skipped;
    }

    const MemoryPtr spare = scratch(context);
    const std::uint64_t zeros = spare->untracked_address();
    const spirv::AddressHeader header{.zeros = zeros, .sink = zeros + (spare->size() / 2)};
    const std::span<const std::byte> bytes = std::as_bytes(std::span(rows));
    MemoryPtr table = Memory::make(context, MemoryKind::constants, sizeof header + bytes.size());
    std::memcpy(table->mapped(), &header, sizeof header);
    std::ranges::copy(bytes, table->mapped() + sizeof header);
    arguments.descriptors.push_back(table->descriptor(0, table->size()));
    arguments.uses.push_back({table.get(), stage_group});
    arguments.uses.push_back({spare.get(), stage_group, true});
    return table;
}

}  // namespace pumice::vulkan
