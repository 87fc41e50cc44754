#include "vulkan/memory/mailbox.hpp"

#include "vulkan/device/context.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::vulkan {

Mailbox::Mailbox(const std::shared_ptr<Context>& context, std::uint64_t header_size,
                 std::uint64_t size)
    : memory_(Memory::make(context, MemoryKind::device, size)),
      copy_(Memory::make(context, MemoryKind::snapshot, size)),
      witness_(std::make_shared<Tracked>(context)),
      header_size_(header_size) {
    const Recording::Pause now;
    clear({memory_.get(), 0, header_size});
}

Stream& Mailbox::stream() const { return memory_->context()->stream(); }

void Mailbox::add_to(Arguments& arguments) const {
    arguments.descriptors.push_back(memory_->descriptor(0, memory_->size()));
    arguments.uses.push_back({memory_.get(), Engine::compute, true});
    arguments.uses.push_back({witness_.get(), Engine::compute, false});
}

bool Mailbox::due() const { return unread_ || stream().usage_of(*witness_).last_use > covered_; }

void Mailbox::empty(const std::function<void(std::span<const std::uint32_t>)>& read) {
    const auto finish = [&] {
        stream().wait(stream().usage_of(*copy_).last_write);
        unread_ = false;
        read({reinterpret_cast<const std::uint32_t*>(copy_->mapped()), copy_->size() / 4});
    };
    if (unread_) finish();
    const Ticket used = stream().usage_of(*witness_).last_use;
    if (used <= covered_) return;
    // Work that comes after the copy must have a later ticket than `used`.
    if (!stream().done(used)) stream().flush();
    const Recording::Pause now;
    stream().record([&](Encoder& encoder) {
        const VkBufferCopy all{0, 0, memory_->size()};
        encoder.prepare(
            {{memory_.get(), Engine::transfer, false}, {copy_.get(), Engine::transfer, true}});
        encoder.api().CmdCopyBuffer(encoder.commands(), memory_->buffer(), copy_->buffer(), 1,
                                    &all);
        encoder.prepare({{memory_.get(), Engine::transfer, true}});
        encoder.api().CmdFillBuffer(encoder.commands(), memory_->buffer(), 0, header_size_, 0);
        // Noted here, since `record` may go on to wait, and be interrupted.
        covered_ = used;
        unread_ = true;
    });
    finish();
}

}  // namespace pumice::vulkan
