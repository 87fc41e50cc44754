#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "pumice/value.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// Host data that is bound to a whole block, or to one member of it such as "light.color".
///
/// An Array or writable Bytes is held by reference: it is packed anew for each dispatch, and
/// receives what the shader writes. Any other value is packed once, by the constructor.
struct HostValue {
    /// Checks `value` against `place`, which lies in the block of `parameter`.
    HostValue(const Parameter& parameter, const Layout& place, std::string_view name,
              const Value& value, const Device& device);

    bool by_reference() const { return packing.has_value(); }
    /// Returns a value that gives the same result if it is bound under `name` again.
    Value value() const;
    /// Returns whether this value supplies all of the block's bytes from `begin` up to `end`.
    bool covers(std::uint64_t begin, std::uint64_t end) const;
    /// Returns whether binding this value leaves nothing of `older`.
    bool replaces(const HostValue& older) const;
    /// Writes this value's part of `out`, which holds the block's bytes from `start` on.
    void pack(std::uint64_t start, std::span<std::byte> out) const;

    /// The name or path under which the caller bound it.
    std::string name;
    /// The bytes of the block that it spans.
    std::uint64_t offset = 0, size = 0;
    /// Whether it includes the block's run-time array, and so decides where the block ends.
    bool has_runtime_array = false;
    /// The bytes that it owns, counted from `offset`, if other data lies between them, as it does
    /// in a row of a column-major matrix. Empty if it owns its whole span.
    std::vector<layout::ByteRun> runs;
    /// Its position in the order in which the block's values were bound. HostBlock sets it.
    std::uint64_t sequence = 0;

    /// The packed bytes of a value that is held by copy.
    std::vector<std::byte> bytes;
    /// The plan that packs a value that is held by reference.
    std::optional<layout::Packing> packing;
    /// The value itself, where `bytes` cannot stand in for it: it is held by reference, or it has
    /// pointers, whose bare addresses would keep no Buffer alive.
    std::optional<Value> original;
    /// The memory that its pointers lead to.
    std::vector<vulkan::MemoryPtr> pointees;

    /// An array that receives results, with the plan that fills it from the value's bytes.
    struct Output {
        Array array;
        layout::Unpacking unpacking;
    };
    std::vector<Output> outputs;
};

/// Returns whether any of `ranges` has a byte from `begin` up to `end`.
bool intersects(const std::vector<ByteRange>& ranges, std::uint64_t begin, std::uint64_t end);

}  // namespace pumice::runtime
