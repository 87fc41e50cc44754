#include "vulkan/memory/free_list.hpp"

#include <algorithm>
#include <cstddef>

namespace pumice::vulkan {
namespace {

/// A list this long lets every dispatch in flight have a uniform buffer of its own.
constexpr std::uint64_t max_count = 16384;
constexpr std::size_t max_evictions = 256;
/// Allocating costs little to a program that needs the same memory less often than this.
constexpr auto eviction_lifetime = std::chrono::seconds(5);

}  // namespace

bool FreeList::add(const PooledMemory& pooled, bool with_allowance) {
    if (pooled.capacity > limit(with_allowance)) {
        note_eviction(pooled);
        return false;
    }
    queues_[{pooled.kind, pooled.capacity}].push_back({pooled, release_count_++});
    bytes_ += pooled.capacity;
    ++count_;
    return true;
}

std::optional<PooledMemory> FreeList::take(const MemoryRequest& request,
                                           const Predicate& is_usable) {
    const Key last{request.kind, request.max_capacity};
    for (auto it = queues_.lower_bound({request.kind, request.min_capacity});
         it != queues_.end() && it->first <= last; ++it) {
        if (!it->second.empty() && is_usable(it->second.front().pooled)) return pop(it->second);
    }
    return {};
}

PooledMemory FreeList::take_oldest() { return pop(queue_of_oldest()); }

std::vector<PooledMemory> FreeList::take_surplus(bool with_allowance) {
    std::vector<PooledMemory> surplus;
    while (bytes_ > limit(with_allowance)) note_eviction(surplus.emplace_back(take_oldest()));
    while (count_ > max_count) surplus.push_back(take_oldest());
    return surplus;
}

std::vector<PooledMemory> FreeList::take_idle(const Predicate& is_unused) {
    const std::uint64_t first_recent = std::exchange(release_count_at_idle_check_, release_count_);
    std::vector<PooledMemory> idle;
    while (exceeds_budget()) {
        std::deque<Entry>& queue = queue_of_oldest();
        if (queue.front().release_order >= first_recent || !is_unused(queue.front().pooled)) break;
        idle.push_back(pop(queue));
        allowance_ -= std::min(allowance_, idle.back().capacity);
    }
    if (!idle.empty() && !exceeds_budget()) allowance_ = 0;
    return idle;
}

void FreeList::note_miss(const MemoryRequest& request) {
    const Key first{request.kind, request.min_capacity}, last{request.kind, request.max_capacity};
    const Clock::time_point earliest = Clock::now() - eviction_lifetime;
    const auto found = std::ranges::find_if(evictions_, [&](const Eviction& eviction) {
        return eviction.time > earliest && eviction.key >= first && eviction.key <= last;
    });
    if (found == evictions_.end()) return;
    allowance_ += found->key.second;
    evictions_.erase(found);
}

std::deque<FreeList::Entry>& FreeList::queue_of_oldest() {
    std::erase_if(queues_, [](const auto& queue) { return queue.second.empty(); });
    const auto age = [](const auto& queue) { return queue.second.front().release_order; };
    return std::ranges::min_element(queues_, {}, age)->second;
}

PooledMemory FreeList::pop(std::deque<Entry>& queue) {
    PooledMemory pooled = std::move(queue.front().pooled);
    queue.pop_front();
    bytes_ -= pooled.capacity;
    --count_;
    return pooled;
}

void FreeList::note_eviction(const PooledMemory& pooled) {
    if (evictions_.size() == max_evictions) evictions_.pop_front();
    evictions_.push_back({{pooled.kind, pooled.capacity}, Clock::now()});
}

}  // namespace pumice::vulkan
