#include "vulkan/memory/memory.hpp"

#include <list>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {
namespace {

/// In a loop, since a long linked list of buffers would overflow the stack of a recursion.
void let_go(Memory::Pointees pointees) {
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
    // Whole words, as shaders and fills see them.
    const std::uint64_t largest = device.limits.max_buffer_size / 4 * 4;
    if (size > largest) {
        throw LimitError(text::cat("Cannot make a buffer of ", text::byte_count(size), ": one on ",
                                   device.name, " holds at most ", text::byte_count(largest),
                                   ".\n  Split the data, or choose another device."));
    }
    return std::make_shared<Memory>(context, context->pool().take(kind, size), size);
}

Memory::Memory(std::shared_ptr<Context> context, const Block& block, std::uint64_t size)
    : Tracked(std::move(context), block.usage), block_(block), size_(size) {}

Memory::~Memory() {
    if (!pointees_.empty()) let_go(std::move(pointees_));
    if (!may_call_vulkan()) return;
    block_.usage = context()->stream().usage_of(*this);
    block_.usage.loans = 0;  // Any are those of other memory that is reached by address.
    context()->pool().give_back(block_);
}

void Memory::label(const std::string& name) const {
    context()->label(VK_OBJECT_TYPE_BUFFER, block_.buffer, name);
}

std::uint64_t Memory::cuda_address() const { return context()->pool().cuda_address(block_); }

std::uint64_t Memory::address() {
    if (!context()->info().has("bufferDeviceAddress")) {
        throw FeatureError(
            text::cat("A buffer's address needs the feature bufferDeviceAddress, which ",
                      context()->info().name, " lacks."));
    }
    context()->stream().expose(*this);
    const DeviceApi& api = context()->api();
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         block_.buffer};
    return api.GetBufferDeviceAddress(api.device, &info);
}

void Memory::hold(const std::string& place, MemoryPtr pointee) {
    if (pointee.get() == this) pointee.reset();
    const std::scoped_lock lock(pointees_mutex_);
    pointees_[place].swap(pointee);
}

void Memory::hold_pointees_of(Memory& other) {
    std::unique_lock lock(other.pointees_mutex_);
    const auto copied = other.pointees_;
    lock.unlock();
    for (const auto& [place, pointee] : copied) {
        // Where the pointer now lies is not known, so it is filed under where it leads.
        if (pointee) hold(std::to_string(pointee->address()), pointee);
    }
}

Descriptor Memory::descriptor(std::uint64_t offset, std::uint64_t size) const {
    if (size > 0) return {.buffer = {block_.buffer, offset, size}};
    // Vulkan has no empty range. One byte is too short for an element of any type but the smallest.
    return null_descriptor(*context(), ParameterKind::storage_buffer)
        .value_or(Descriptor{.buffer = {block_.buffer, 0, 1}});
}

}  // namespace pumice::vulkan
