#include "vulkan/memory/memory.hpp"

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/interop/usage_flags.hpp"
#include "vulkan/memory/pointee_collector.hpp"

namespace pumice::vulkan {
namespace {

PooledMemory take_buffer(const std::shared_ptr<Context>& context, MemoryKind kind,
                         std::uint64_t size) {
    require_vulkan();
    const DeviceInfo& device = context->info();
    const std::uint64_t limit = kind == MemoryKind::device
                                    ? device.limits.max_buffer_size
                                    : context->physical().max_allocation_size;
    // Shaders and vkCmdFillBuffer access whole 4-byte words.
    if (const std::uint64_t largest = limit / 4 * 4; size > largest) {
        const bool memory_is_limit = largest + (2 * mebibyte) > device.memory;
        throw LimitError(text::cat(
            "Cannot make a buffer of ", text::byte_count(size), ": one on ", device.name,
            " holds at most ", text::byte_count(largest),
            memory_is_limit ? ", which is all of its memory" : ", which is its driver's limit",
            ".\n  Split the data, or choose another device."));
    }
    if (kind == MemoryKind::device) context->stream().collector().collect_if_due();
    return context->pool().take(kind, size);
}

}  // namespace

MemoryPtr Memory::make(const std::shared_ptr<Context>& context, MemoryKind kind, std::uint64_t size,
                       HoldsPointers pointers) {
    auto memory = std::make_shared<Memory>(context, take_buffer(context, kind, size), size);
    memory->note_pointers(pointers);
    return memory;
}

void Memory::note_pointers(HoldsPointers pointers) {
    if (pointers == HoldsPointers::yes ||
        (pointers == HoldsPointers::unknown && pooled_.kind == MemoryKind::device &&
         context()->stream().collector().has_pointees())) {
        mark_as_holding_pointers();
    }
}

Memory::Memory(std::shared_ptr<Context> context, std::uint64_t size, std::shared_ptr<void> recipe)
    : TrackedResource(std::move(context)),
      size_(size),
      is_deferred_(true),
      recipe_(std::move(recipe)) {}

void Memory::run_deferred_work() { context()->deferred_work()->produce(*this); }

void Memory::before_write() {
    context()->require_unreleased();
    const ResourceUse use{this, StageGroup::transfer, true};
    DeferredWork* work = context()->deferred_work();
    if (work != nullptr && !context()->stream().has_exclusive_access())
        work->before_writes({&use, 1});
}

void Memory::allocate(HoldsPointers pointers) {
    if (pooled_.buffer != VK_NULL_HANDLE) return;
    pooled_ = take_buffer(context(), MemoryKind::device, size_);
    inherit(pooled_.usage);
    set_read_by_host(mapped() != nullptr);
    note_pointers(pointers);
}

void Memory::mark_produced() {
    recipe_.reset();
    is_deferred_.store(false, std::memory_order_release);
}

Memory::Memory(std::shared_ptr<Context> context, const PooledMemory& pooled, std::uint64_t size)
    : TrackedResource(std::move(context), pooled.usage), pooled_(pooled), size_(size) {
    set_read_by_host(mapped() != nullptr);
}

Memory::Memory(std::shared_ptr<Context> context, const WrappedBuffer& wrapped)
    : TrackedResource(std::move(context)),
      pooled_{.buffer = wrapped.handle, .address = wrapped.address, .usage_flags = wrapped.usage},
      size_(wrapped.size) {
    mark_wrapped();
}

void Memory::destroy_objects() noexcept {
    if (pooled_.buffer == VK_NULL_HANDLE || !may_call_vulkan()) return;
    pooled_.usage = final_usage();
    // A count above zero belongs to other addressable buffers, whose Usage this one shared.
    pooled_.usage.share_count = 0;
    const bool is_orphan =
        (address_ != 0 || holds_pointers_) && context()->stream().collector().adopt(*this);
    if (!is_orphan && !is_wrapped()) context()->pool().give_back(pooled_);
    pooled_ = {};
}

bool Memory::wraps(const WrappedBuffer& wrapped) const {
    return is_wrapped() &&
           wrapped == WrappedBuffer{buffer(), size_, usage_flags(), pooled_.address};
}

void Memory::require_flag(VkBufferUsageFlagBits flag) const {
    if (!is_wrapped() || (usage_flags() & flag) != 0) return;
    context()->require_unreleased();
    throw_missing_usage(buffer(), flag);
}

void Memory::require_address() const { require_flag(VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT); }

void Memory::require_usage(ParameterKind kind) const {
    if (is_wrapped()) require_flag(buffer_usage_for(kind));
}

void Memory::require_usage_for(const ResourceUse& use) const {
    if (use.stage_group == StageGroup::indirect) require_flag(VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT);
    if (use.stage_group == StageGroup::transfer)
        require_flag(use.writes ? VK_BUFFER_USAGE_TRANSFER_DST_BIT
                                : VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
}

bool Memory::allows_transfer_shaders() const {
    if (!is_wrapped()) return true;
    // Without the transfer flags, whether a call works would depend on which way it goes.
    VkBufferUsageFlags needed = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (context()->info().has("bufferDeviceAddress"))
        needed |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    return (usage_flags() & needed) == needed;
}

void Memory::set_debug_name(const std::string& name) const {
    if (is_deferred()) return;
    context()->set_debug_name(VK_OBJECT_TYPE_BUFFER, pooled_.buffer, name);
}

void Memory::invalidate() const { context()->pool().invalidate(pooled_); }

std::vector<MemoryLocation> Memory::locations() const {
    context()->require_unreleased();
    if (is_handed_out()) require_readable();
    if (is_wrapped()) {
        throw FeatureError(
            "Cannot share a wrapped VkBuffer with CUDA, since pumice does not know its memory. "
            "Share a copy of the Buffer.");
    }
    return context()->pool().locations_of(pooled_);
}

std::uint64_t Memory::address() {
    if (!context()->info().has("bufferDeviceAddress")) {
        throw FeatureError(
            text::cat("A buffer's address needs the feature bufferDeviceAddress, which ",
                      context()->info().name, " lacks."));
    }
    require_vulkan();
    context()->require_unreleased();
    require_address();
    if (contents() == Contents::undefined) note_write();
    if (address_ != 0) return address_;
    mark_addressable();
    if (!is_wrapped()) context()->stream().collector().add_pointee(pooled_.address, size_);
    return address_ = pooled_.address;
}

void Memory::mark_as_holding_pointers() {
    context()->require_unreleased();
    if (pooled_.buffer == VK_NULL_HANDLE) produce();
    if (!may_call_vulkan() || holds_pointers_.exchange(true)) return;
    context()->stream().collector().add_holder(*this);
}

Descriptor Memory::descriptor(std::uint64_t offset, std::uint64_t size, ParameterKind kind) const {
    require_usage(kind);
    if (size > 0) return {.buffer = {pooled_.buffer, offset, size}};
    // Vulkan has no empty range. One byte is too short for an element of any type but the smallest.
    return null_descriptor(*context(), ParameterKind::storage_buffer)
        .value_or(Descriptor{.buffer = {pooled_.buffer, 0, 1}});
}

}  // namespace pumice::vulkan
