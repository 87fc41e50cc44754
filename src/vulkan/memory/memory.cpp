#include "vulkan/memory/memory.hpp"

#include <list>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

/// Drops the references to the pointees. Nested calls only queue theirs for the outermost call,
/// since recursion through a long linked list of buffers would overflow the stack.
void release_iteratively(Memory::Pointees pointees) {
    thread_local std::list<Memory::Pointees>* waiting = nullptr;
    if (waiting != nullptr) return waiting->push_back(std::move(pointees));
    std::list<Memory::Pointees> queue;
    waiting = &queue;
    for (pointees.clear(); !queue.empty(); queue.pop_front()) queue.front().clear();
    waiting = nullptr;
}

}  // namespace

MemoryPtr Memory::make(const std::shared_ptr<Context>& context, MemoryKind kind,
                       std::uint64_t size) {
    require_vulkan();
    const DeviceInfo& device = context->info();
    // Shaders and vkCmdFillBuffer access whole 4-byte words.
    const std::uint64_t largest = device.limits.max_buffer_size / 4 * 4;
    if (size > largest) {
        throw LimitError(text::cat("Cannot make a buffer of ", text::byte_count(size), ": one on ",
                                   device.name, " holds at most ", text::byte_count(largest),
                                   ".\n  Split the data, or choose another device."));
    }
    return std::make_shared<Memory>(context, context->pool().take(kind, size), size);
}

Memory::Memory(std::shared_ptr<Context> context, const PooledBuffer& pooled, std::uint64_t size)
    : TrackedResource(std::move(context), pooled.usage), pooled_(pooled), size_(size) {}

Memory::~Memory() {
    if (!pointees_.empty()) release_iteratively(std::move(pointees_));
    if (!may_call_vulkan()) return;
    pooled_.usage = usage();
    // A count above zero belongs to other addressable buffers, whose Usage this one shared.
    pooled_.usage.share_count = 0;
    context()->pool().give_back(pooled_);
}

void Memory::set_debug_name(const std::string& name) const {
    context()->set_debug_name(VK_OBJECT_TYPE_BUFFER, pooled_.buffer, name);
}

MemoryLocation Memory::location() const { return context()->pool().location_of(pooled_); }

std::uint64_t Memory::address() {
    if (!context()->info().has("bufferDeviceAddress")) {
        throw FeatureError(
            text::cat("A buffer's address needs the feature bufferDeviceAddress, which ",
                      context()->info().name, " lacks."));
    }
    mark_addressable();
    const DeviceApi& api = context()->api();
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         pooled_.buffer};
    return api.GetBufferDeviceAddress(api.device, &info);
}

void Memory::retain_pointee(const std::string& place, MemoryPtr pointee) {
    if (pointee.get() == this) pointee.reset();
    const std::scoped_lock lock(pointees_mutex_);
    pointees_[place].swap(pointee);
}

void Memory::retain_pointees_of(Memory& other) {
    std::unique_lock lock(other.pointees_mutex_);
    const auto copied = other.pointees_;
    lock.unlock();
    for (const auto& [place, pointee] : copied) {
        // The copied pointer's place is not known, so the pointee's address serves as the key.
        if (pointee) retain_pointee(std::to_string(pointee->address()), pointee);
    }
}

Descriptor Memory::descriptor(std::uint64_t offset, std::uint64_t size) const {
    if (size > 0) return {.buffer = {pooled_.buffer, offset, size}};
    // Vulkan has no empty range. One byte is too short for an element of any type but the smallest.
    return null_descriptor(*context(), ParameterKind::storage_buffer)
        .value_or(Descriptor{.buffer = {pooled_.buffer, 0, 1}});
}

}  // namespace pumice::vulkan
