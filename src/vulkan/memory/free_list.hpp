#pragma once

// The free list of a MemoryPool, and the rules for how much it keeps.
//
// A list has a fixed budget, and evicts its oldest memory beyond that. A loop whose temporaries
// outweigh the budget would then allocate at every step. So the list remembers what it has just
// evicted, and when a request misses that one of those would have served, it grants itself an
// allowance of that size on top of the budget. The allowance is withdrawn when memory lies idle.

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "vulkan/memory/pool.hpp"

namespace pumice::vulkan {

/// A MemoryRequest is the kind and the range of capacities that would serve a caller.
struct MemoryRequest {
    MemoryKind kind = MemoryKind::device;
    std::uint64_t min_capacity = 0, max_capacity = 0;
};

/// A FreeList holds released memory. It never calls the driver, and is not thread-safe.
class FreeList {
public:
    using Predicate = std::function<bool(const PooledMemory&)>;

    explicit FreeList(std::uint64_t budget) : budget_(budget) {}

    bool empty() const { return count_ == 0; }
    bool exceeds_budget() const { return bytes_ > budget_; }
    /// Returns whether the list has an allowance, and would draw on it if this memory were added.
    bool needs_allowance_for(const PooledMemory& pooled) const {
        return allowance_ > 0 && bytes_ + pooled.capacity > budget_;
    }

    /// Adds memory, and returns true, unless it alone is more than the list may hold.
    bool add(const PooledMemory& pooled, bool with_allowance);
    /// Removes the smallest memory that serves a request. Of each capacity only the oldest is
    /// considered, and `is_usable` must accept it.
    std::optional<PooledMemory> take(const MemoryRequest& request, const Predicate& is_usable);
    /// Removes the memory that was released first. The list must not be empty.
    PooledMemory take_oldest();
    /// Removes the oldest memory until the list is within its limits.
    std::vector<PooledMemory> take_surplus(bool with_allowance);
    /// Removes the memory beyond the budget that has been in the list since the previous call, and
    /// that `is_unused` accepts, and lowers the allowance to match.
    std::vector<PooledMemory> take_idle(const Predicate& is_unused);

    /// Notes that `take` found nothing, which may raise the allowance.
    void note_miss(const MemoryRequest& request);

private:
    using Clock = std::chrono::steady_clock;
    using Key = std::pair<MemoryKind, std::uint64_t>;
    struct Entry {
        PooledMemory pooled;
        /// The value of `release_count_` when the memory was added.
        std::uint64_t release_order = 0;
    };
    struct Eviction {
        Key key;
        Clock::time_point time;
    };

    std::uint64_t limit(bool with_allowance) const {
        return budget_ + (with_allowance ? allowance_ : 0);
    }
    std::deque<Entry>& queue_of_oldest();
    PooledMemory pop(std::deque<Entry>& queue);
    void note_eviction(const PooledMemory& pooled);

    /// The memory of each kind and capacity, oldest first. A queue may be empty.
    std::map<Key, std::deque<Entry>> queues_;
    std::deque<Eviction> evictions_;
    std::uint64_t budget_, allowance_ = 0;
    std::uint64_t bytes_ = 0, count_ = 0;
    std::uint64_t release_count_ = 0, release_count_at_idle_check_ = 0;
};

}  // namespace pumice::vulkan
