#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "layout/packing/round_trip.hpp"
#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "pumice/value.hpp"
#include "runtime/binding/binding.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

class BufferMember;

/// A HostValue is host data that is bound to a whole block, or to one member of it such as
/// "light.color". Its methods take the parameter that it was made for.
class HostValue {
public:
    /// A Holding says how a HostValue keeps what the caller gave it.
    enum class Holding : std::uint8_t {
        /// The value was packed once. Where the shader writes, it is an initial value.
        copy,
        /// An Array or writable Bytes is packed for each dispatch, and receives the results.
        array,
        /// A List or Record that the shader writes, and that has a Receiver or holds arrays, is
        /// packed for each dispatch, and receives the results.
        container,
        /// The value was a view of the caller's memory, for a call that has returned.
        expired,
    };

    /// Checks `value` against `place`, which lies in the block of `parameter`.
    HostValue(const Parameter& parameter, const Layout& place, std::string_view name,
              const Value& value, const Device& device);

    Holding holding() const { return holding_; }
    /// Returns the name or path under which the caller bound it.
    const std::string& name() const { return name_; }
    /// These return where the value starts in the block, and its size, in bytes.
    std::uint64_t offset() const { return offset_; }
    std::uint64_t size() const { return size_; }
    /// Returns where it ends in the block, which is ByteRange::endless if it has the run-time
    /// array.
    std::uint64_t end() const { return has_runtime_array_ ? ByteRange::endless : offset_ + size_; }
    /// Returns the bytes that it owns, counted from `offset`, if other data lies between them, as
    /// it does in a row of a column-major matrix. Otherwise returns none.
    const std::vector<layout::ByteRun>& runs() const { return runs_; }
    /// Returns the memory that its pointers lead to.
    const std::vector<vulkan::MemoryPtr>& pointees() const { return pointees_; }
    /// Returns the Buffers that supply some of its bytes, which `pack` gives as zeros.
    const std::vector<std::shared_ptr<const BufferMember>>& members() const { return members_; }
    const Receiver* receiver() const { return receiver_.get(); }

    /// Returns the array that was bound directly and that receives results, or null.
    const Array* output() const { return output_ ? &output_->array : nullptr; }
    /// Returns whether both pack to the same bytes, whatever their arrays come to hold, and
    /// whether one's result is also the other's.
    bool same_data(const HostValue& other) const;
    /// Returns a value that gives the same result if it is bound under `name` again. `current`, if
    /// it is not empty, is what the shader has made of a copy.
    Value value(std::span<const std::byte> current = {}) const;

    /// Reads a container again, and checks that an array's contents can still be converted.
    void refresh(const Parameter& parameter, const Device& device);
    /// Fills `out` with the value's bytes, from byte `start` of the block on.
    void pack(std::uint64_t start, std::span<std::byte> out) const;

    /// Converts `in`, the value's bytes from `at` on, into the array that `output` returns.
    void unpack(std::uint64_t at, std::span<const std::byte> in) const;
    /// Compares a container with `result`, its bytes after a dispatch, and appends the arrays that
    /// `store_result` will fill.
    void take_result(std::vector<std::byte> result, std::vector<OutputArray>& changed);
    /// Stores in the container what `take_result` found to have changed.
    void store_result();

    /// Gives up any view of memory that the value does not keep alive. A small constant becomes a
    /// copy, and any other such value expires.
    void release_views();

    /// The value's position in the order in which the block's values were bound. HostBlock sets it.
    std::uint64_t sequence = 0;
    /// The graph that was being recorded when it was bound. HostBlock sets it.
    std::weak_ptr<vulkan::TrackedResource> recording;
    /// Whether it was packed by the call in progress, and so needs no `refresh`.
    bool just_packed = true;
    /// This keeps alive the targets of the addresses in a copy, or in a container's last result.
    std::shared_ptr<void> held_addresses;

private:
    struct Output {
        Array array;
        layout::Unpacking unpacking;
    };
    struct Result {
        std::vector<std::byte> bytes;
        layout::RoundTrip::Changes changes;
    };

    std::span<std::byte> make_room_for_copy();
    std::span<const std::byte> copied_bytes() const;
    void hold_copied_addresses(const Device& device);
    layout::AddressOf pointer_keeper(const Device& device);
    void set_size(const Parameter& parameter, const Layout& place, std::uint64_t packed,
                  const Device& device);
    void hold_array(const Parameter& parameter, const Array& array, const TypePtr& type);
    bool hold_buffers(const Parameter& parameter, const Layout& place, const Value& value,
                      const Device& device);
    void hold_written(const Parameter& parameter, const Value& value, const Device& device);

    std::string name_;
    /// This is set only where the shader writes, since copying its path may allocate.
    std::optional<Layout> place_;
    std::uint64_t offset_, size_ = 0;
    bool has_runtime_array_;
    std::vector<layout::ByteRun> runs_;
    Holding holding_ = Holding::copy;
    std::vector<vulkan::MemoryPtr> pointees_;
    std::vector<std::shared_ptr<const BufferMember>> members_;

    /// The packed bytes of a copy. A scalar or a vector fits in the first, and is not allocated.
    std::array<std::byte, 16> few_bytes_{};
    std::vector<std::byte> many_bytes_;
    /// The value itself, where bytes cannot stand in for it: it is an array, a container whose
    /// numbers have changed since it was packed, or a copy with Buffers: those of members, or
    /// of pointers, whose bare addresses would keep no Buffer alive.
    std::optional<Value> original_;
    /// This replaces `original_` for a copy with pointers that the shader writes, so that `value`
    /// can give the present state with its Buffers.
    std::shared_ptr<const layout::RoundTrip> initial_pointers_;

    // These are for an array.
    std::optional<layout::Packing> packing_;
    std::optional<Output> output_;

    // These are for a container.
    std::shared_ptr<const layout::RoundTrip> trip_;
    std::shared_ptr<Receiver> receiver_;
    /// What the last dispatch made of the container.
    std::shared_ptr<const Result> result_;
};

/// Returns whether any of `ranges`, which are sorted and disjoint, has a byte from `begin` up to
/// `end`.
bool intersects(const std::vector<ByteRange>& ranges, std::uint64_t begin, std::uint64_t end);

/// Throws the BindingError for a dispatch that needs a variable which an earlier `run` bound.
[[noreturn]] void throw_expired(std::string_view name);

}  // namespace pumice::runtime
