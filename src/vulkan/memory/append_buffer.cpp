#include "vulkan/memory/append_buffer.hpp"

#include "vulkan/device/context.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::vulkan {
namespace {

/// A Marker is a resource with no Vulkan object.
class Marker final : public TrackedResource {
public:
    using TrackedResource::TrackedResource;

private:
    void destroy_objects() noexcept override {}
};

}  // namespace

AppendBuffer::AppendBuffer(const std::shared_ptr<Context>& context, std::uint64_t header_size,
                           std::uint64_t size)
    : memory_(Memory::make(context, MemoryKind::device, size)),
      host_copy_(Memory::make(context, MemoryKind::snapshot, size)),
      dispatch_marker_(std::make_shared<Marker>(context)),
      header_size_(header_size) {
    const Recording::Pause outside_graphs;
    clear({memory_.get(), 0, header_size});
}

Stream& AppendBuffer::stream() const { return memory_->context()->stream(); }

void AppendBuffer::add_to(Arguments& arguments) const {
    arguments.descriptors.push_back(memory_->descriptor(0, memory_->size()));
    arguments.uses.push_back({memory_.get(), StageGroup::compute, true});
    arguments.uses.push_back({dispatch_marker_.get(), StageGroup::compute, false});
}

bool AppendBuffer::has_unread() const {
    return unread_ || dispatch_marker_->usage().last_use > last_copied_;
}

void AppendBuffer::read_and_reset(const std::function<void(std::span<const std::uint32_t>)>& read) {
    const auto read_host_copy = [&] {
        stream().wait(host_copy_->usage().last_write);
        unread_ = false;
        read(
            {reinterpret_cast<const std::uint32_t*>(host_copy_->mapped()), host_copy_->size() / 4});
    };
    if (unread_) read_host_copy();
    const Ticket used = dispatch_marker_->usage().last_use;
    if (used <= last_copied_) return;
    // Work that comes after the copy must have a later ticket than `used`.
    if (!stream().done(used)) stream().flush();
    const Recording::Pause outside_graphs;
    stream().record([&](Encoder& encoder) {
        const VkBufferCopy all{0, 0, memory_->size()};
        encoder.prepare({{memory_.get(), StageGroup::transfer, false},
                         {host_copy_.get(), StageGroup::transfer, true}});
        encoder.api().CmdCopyBuffer(encoder.commands(), memory_->buffer(), host_copy_->buffer(), 1,
                                    &all);
        encoder.prepare({{memory_.get(), StageGroup::transfer, true}});
        encoder.api().CmdFillBuffer(encoder.commands(), memory_->buffer(), 0, header_size_, 0);
        // These are set here, since `record` may go on to wait, and be interrupted.
        last_copied_ = used;
        unread_ = true;
    });
    read_host_copy();
}

}  // namespace pumice::vulkan
