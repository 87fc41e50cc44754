#include "vulkan/memory/pointee_collector.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#include "vulkan/device/context.hpp"
#include "vulkan/stream/command_scopes.hpp"

namespace pumice::vulkan {
namespace {

/// No collection is due before the new orphans weigh this much.
constexpr std::uint64_t least_garbage = 32 * mebibyte;
constexpr int reprieves_after_read = 2;
/// A holder is read in blocks of this size.
constexpr std::uint64_t block_size = 4 * mebibyte;

/// Returns the size of a buffer, counting a small one as what it costs to track and to visit.
std::uint64_t weight_of(std::uint64_t size) { return std::max<std::uint64_t>(size, 4096); }

/// Returns false if an application may be using a holder, or has not allowed copies from it.
bool can_be_read(const Memory& holder) {
    return !holder.is_handed_out() &&
           (holder.usage_flags() & VK_BUFFER_USAGE_TRANSFER_SRC_BIT) != 0;
}

/// Calls `visit` with each 64-bit value in the range from `first` up to `end` that starts at a
/// multiple of 4 bytes, which is where a pair of 32-bit words may start.
template <class Visit>
void for_each_address(std::span<const std::byte> bytes, std::uint64_t first, std::uint64_t end,
                      const Visit& visit) {
    const std::byte* const data = bytes.data();
    const std::size_t size = bytes.size();
    std::uint64_t value = 0;
    for (std::size_t at = 0; at + sizeof value <= size; at += 4) {
        std::memcpy(&value, data + at, sizeof value);
        if (value >= first && value < end) visit(value);
    }
}

}  // namespace

/// A Trace is the mark phase of one collection. It works on a copy of the collector's records, so
/// that other threads can drop buffers meanwhile.
class PointeeCollector::Trace {
public:
    struct Orphan {
        std::uint64_t address = 0;
        Pointee record;
        bool reached = false;
        /// This is set if only a reprieve has saved it.
        bool reprieved = false;
    };

    /// The holders that are in use, and the orphans in ascending order.
    std::vector<MemoryPtr> roots;
    std::vector<Orphan> orphans;
    /// The addresses that the host holds.
    std::vector<std::shared_ptr<Addresses>> holds;

    void run(Context& context, bool grants_reprieves) {
        // The device cannot close during this call, so the pointer need not own the Context.
        context_ = std::shared_ptr<Context>(std::shared_ptr<void>(), &context);
        unreached_ = orphans.size();
        for (const std::shared_ptr<Addresses>& held : holds) {
            for (const std::uint64_t address : *held) {
                if (unreached_ > 0 && address >= orphans.front().address) follow(address);
            }
        }
        for (const MemoryPtr& root : roots) scan(root->pooled_, root->size(), root.get());
        scan_reached();
        if (!grants_reprieves) return;
        for (Orphan& orphan : orphans) {
            orphan.reprieved = !orphan.reached && orphan.record.reprieves > 0;
            if (orphan.reprieved) reach(orphan);
        }
        scan_reached();
    }

private:
    void reach(Orphan& orphan) {
        if (std::exchange(orphan.reached, true)) return;
        --unreached_;
        if (orphan.record.holds_pointers) unscanned_.push_back(&orphan.record);
    }

    void follow(std::uint64_t address) {
        Orphan& below = *(std::ranges::upper_bound(orphans, address, {}, &Orphan::address) - 1);
        if (address - below.address < below.record.size) reach(below);
    }

    void scan_reached() {
        while (!unscanned_.empty()) {
            const Pointee& next = *unscanned_.back();
            unscanned_.pop_back();
            scan(next.orphan.value(), next.size, nullptr);
        }
    }

    /// Follows the addresses in a holder, whose Memory is `owner` unless it is an orphan.
    void scan(const PooledMemory& holder, std::uint64_t size, Memory* owner) {
        if (holder.usage.last_use == closing_ticket || (owner != nullptr && !can_be_read(*owner))) {
            // Any address may be in it.
            for (Orphan& orphan : orphans) reach(orphan);
            return;
        }
        if (owner != nullptr) owner->invalidate();  // It may be the memory of a Snapshot.
        for (std::uint64_t offset = 0; offset < size && unreached_ > 0; offset += block_size) {
            // The blocks overlap, since an address may straddle two.
            const std::uint64_t length = std::min(block_size + 4, size - offset);
            const MemoryPtr copy =
                holder.mapped != nullptr ? nullptr : staged({offset, 0, length}, holder, owner);
            for_each_address({copy ? copy->mapped() : holder.mapped + offset, length},
                             orphans.front().address,
                             orphans.back().address + orphans.back().record.size,
                             [this](std::uint64_t address) { follow(address); });
        }
    }

    /// Returns a host copy of a range. The device is idle, so the source needs no barrier.
    MemoryPtr staged(const VkBufferCopy& range, const PooledMemory& source, Memory* owner) const {
        MemoryPtr copy = Memory::make(context_, MemoryKind::staging, range.size);
        Stream& stream = context_->stream();
        stream.wait(stream.record([&](Encoder& encoder) {
            if (owner != nullptr) encoder.keep_alive(*owner);
            encoder.prepare({{copy.get(), StageGroup::transfer, true}});
            encoder.api().CmdCopyBuffer(encoder.commands(), source.buffer, copy->buffer(), 1,
                                        &range);
        }));
        return copy;
    }

    std::shared_ptr<Context> context_;
    std::vector<const Pointee*> unscanned_;
    std::size_t unreached_ = 0;
};

void PointeeCollector::add_pointee(std::uint64_t address, std::uint64_t size) {
    size = std::max<std::uint64_t>(size, 1);
    const std::scoped_lock lock(mutex_);
    first_address_ = pointees_.empty() ? address : std::min(first_address_.load(), address);
    end_address_ = std::max(end_address_.load(), address + size);
    pointees_.try_emplace(address, Pointee{.size = size});
}

void PointeeCollector::add_holder(Memory& memory) {
    const std::scoped_lock lock(mutex_);
    holders_.emplace(&memory, memory.weak_from_this());
    holder_weight_ += weight_of(memory.size());
}

bool PointeeCollector::adopt(const Memory& memory) {
    const std::scoped_lock lock(mutex_);
    if (holders_.erase(&memory) != 0) {
        holder_weight_ -= weight_of(memory.size());
        if (holders_.empty()) {  // No orphan can be reached any more.
            new_orphan_weight_ = orphan_weight_;
            survivor_weight_ = 0;
        }
    }
    const auto found = pointees_.find(memory.address_);
    // With no holder and no other orphan, there is nowhere that a pointer could be.
    const bool adopts = found != pointees_.end() &&
                        (!holders_.empty() || orphan_weight_ > 0 || found->second.reprieves > 0);
    if (adopts) {
        found->second.orphan = memory.pooled_;
        found->second.holds_pointers = memory.holds_pointers();
        orphan_weight_ += weight_of(found->second.size);
        new_orphan_weight_ += weight_of(found->second.size);
    } else if (found != pointees_.end()) {
        pointees_.erase(found);
        if (pointees_.empty()) end_address_ = 0;
    }
    due_ = new_orphan_weight_ >= least_garbage + holder_weight_ + survivor_weight_;
    return adopts;
}

void PointeeCollector::note_read(std::uint64_t offset, std::span<const std::byte> bytes) {
    if (!has_pointees()) return;
    std::unique_lock lock(mutex_, std::defer_lock);
    const std::size_t unaligned = std::min<std::size_t>((4 - (offset % 4)) % 4, bytes.size());
    for_each_address(
        bytes.subspan(unaligned), first_address_, end_address_, [&](std::uint64_t address) {
            if (!lock) lock.lock();
            const auto below = pointees_.lower_bound(address);
            if (below != pointees_.end() && address - below->first < below->second.size)
                below->second.reprieves = reprieves_after_read;
        });
}

std::shared_ptr<void> PointeeCollector::hold(std::span<const std::byte> bytes) {
    if (!has_pointees()) return nullptr;
    Addresses found;
    for_each_address(bytes, first_address_, end_address_,
                     [&](std::uint64_t address) { found.push_back(address); });
    if (found.empty()) return nullptr;
    auto held = std::make_shared<Addresses>(std::move(found));
    const std::scoped_lock lock(mutex_);
    if (holds_.size() == holds_.capacity()) {
        std::erase_if(holds_, [](const auto& it) { return it.expired(); });
        holds_.reserve(2 * holds_.size());
    }
    holds_.push_back(held);
    return held;
}

void PointeeCollector::collect_if_due() {
    if (due_) collect(true);
}

void PointeeCollector::collect_now() { collect(false); }

void PointeeCollector::collect(bool automatic) {
    Stream& stream = context_->stream();
    if (stream.has_exclusive_access()) return;  // This may be an allocation of a collection.
    if (const std::scoped_lock lock(mutex_); orphan_weight_ == 0) return;
    const Recording::Pause outside_graphs;
    const FaultCheck::Suppression suppression;  // A shader's fault must not fail an allocation.
    const ExclusiveAccess exclusive(stream);
    if (automatic && !due_) return;  // Another thread has collected meanwhile.
    Trace trace = start_trace();
    trace.run(*context_, automatic);
    free_unreached(trace);
}

PointeeCollector::Trace PointeeCollector::start_trace() {
    for (;; std::this_thread::yield()) {
        Trace trace;  // It is declared before the lock, since dropping a root calls `adopt`.
        const std::scoped_lock lock(mutex_);
        trace.roots.reserve(holders_.size());
        for (const auto& [key, holder] : holders_)
            trace.roots.push_back(std::static_pointer_cast<Memory>(holder.lock()));
        // A holder that is being destroyed is neither a root nor an orphan until `adopt` has run.
        if (std::ranges::find(trace.roots, nullptr) != trace.roots.end()) continue;
        for (const auto& [address, pointee] : pointees_) {
            if (pointee.orphan) trace.orphans.push_back({address, pointee});
        }
        std::ranges::reverse(trace.orphans);
        for (const std::weak_ptr<Addresses>& it : holds_) {
            if (auto held = it.lock()) trace.holds.push_back(std::move(held));
        }
        new_orphan_weight_ = 0;
        due_ = false;
        return trace;
    }
}

void PointeeCollector::free_unreached(const Trace& trace) {
    {
        const std::scoped_lock lock(mutex_);
        survivor_weight_ = 0;
        for (const Trace::Orphan& orphan : trace.orphans) {
            const Pointee& record = orphan.record;
            if (orphan.reached) {
                survivor_weight_ += weight_of(record.holds_pointers ? record.size : 0);
                if (orphan.reprieved) --pointees_.at(orphan.address).reprieves;
            } else {
                orphan_weight_ -= weight_of(record.size);
                pointees_.erase(orphan.address);
            }
        }
        if (pointees_.empty()) end_address_ = 0;
    }
    // The device is idle, so it does not matter that a Usage has not been kept up to date.
    for (const Trace::Orphan& orphan : trace.orphans) {
        if (!orphan.reached) context_->pool().give_back(orphan.record.orphan.value());
    }
}

void PointeeCollector::free_all() {
    for (const auto& [address, pointee] : std::exchange(pointees_, {})) {
        if (pointee.orphan) context_->pool().give_back(*pointee.orphan);
    }
}

}  // namespace pumice::vulkan
