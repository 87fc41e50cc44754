#pragma once

// Frees the buffers that pointers may lead to, by tracing garbage collection.
//
// Reference counts cannot do that job: shaders copy pointers where the host does not see it,
// addresses travel as plain integers, and buffers may point to each other in a ring. So a buffer
// whose address has been taken, a *pointee*, does not go back to the pool when its Memory is
// destroyed. It becomes an *orphan*, which the collector owns. A collection reads the contents of
// the *holders*, the buffers whose type has room for an address. It starts with the holders that
// still have a Memory, follows every 64-bit value that lies within an orphan, and frees the orphans
// that it did not reach. A number that only looks like an address may so delay a release, but never
// brings one forward. The host arrays that are read from holders are roots too, through `hold`.
//
// Writing or copying a pointer thus costs nothing extra. A collection waits for the device, so one
// is due only when the new orphans outweigh all that it would have to read.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "vulkan/memory/memory.hpp"

namespace pumice::vulkan {

/// A PointeeCollector keeps the pointees and the holders of one device. Any thread may call it.
class PointeeCollector {
public:
    explicit PointeeCollector(Context& context) : context_(&context) {}

    void add_pointee(std::uint64_t address, std::uint64_t size);
    void add_holder(Memory& memory);
    /// Returns whether there is any buffer whose address has been taken.
    bool has_pointees() const { return end_address_ != 0; }
    /// Returns whether this buffer's address has been taken.
    static bool is_pointee(const Memory& memory) { return memory.address_ != 0; }
    /// Takes leave of a pointee or a holder, whose Memory is being destroyed. Returns true if its
    /// buffer has become an orphan, and false if the caller is to free it.
    bool adopt(const Memory& memory);

    /// Notes that the program has been given `bytes`, which a holder has from `offset` on. The
    /// program may store the addresses among them again, as in a swap, so their orphans are spared
    /// by the next few automatic collections that would free them.
    void note_read(std::uint64_t offset, std::span<const std::byte> bytes);

    /// Returns an object that, for as long as it exists, makes the addresses among `bytes` count as
    /// pointers. Returns null if there are none. The object may outlive the device.
    std::shared_ptr<void> hold(std::span<const std::byte> bytes);

    /// Runs an automatic collection if enough orphans have built up.
    void collect_if_due();
    /// Gives back to the pool every orphan that no pointer on the device, and no `hold`, leads to.
    void collect_now();
    /// Gives back all orphans, as the device closes.
    void free_all();

private:
    struct Pointee {
        std::uint64_t size = 0;
        /// The number of automatic collections that will still spare it, after `note_read`.
        int reprieves = 0;
        /// These two are set once it is an orphan.
        std::optional<PooledMemory> orphan{};
        bool holds_pointers = false;
    };
    class Trace;
    using Addresses = std::vector<std::uint64_t>;

    void collect(bool automatic);
    Trace start_trace();
    void free_unreached(const Trace& trace);

    Context* context_;
    std::mutex mutex_;
    /// The order is descending, so that `lower_bound` finds the pointee at or below an address.
    std::map<std::uint64_t, Pointee, std::greater<>> pointees_;
    /// The holders that still have a Memory.
    std::unordered_map<const Memory*, std::weak_ptr<TrackedResource>> holders_;
    /// What `hold` has returned. Expired entries are dropped when the vector is full.
    std::vector<std::weak_ptr<Addresses>> holds_;
    /// All pointees lie within this range, which lets `note_read` pass over most values quickly.
    std::atomic<std::uint64_t> first_address_ = 0, end_address_ = 0;

    // These decide when a collection is due. Each is a sum of `weight_of` buffers.
    std::uint64_t holder_weight_ = 0, orphan_weight_ = 0, new_orphan_weight_ = 0;
    /// What the surviving orphans cost the last collection.
    std::uint64_t survivor_weight_ = 0;
    std::atomic<bool> due_ = false;
};

}  // namespace pumice::vulkan
