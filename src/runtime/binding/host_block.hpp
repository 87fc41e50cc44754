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
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// A host value that is bound to a block, or to a member of one.
struct Piece {
    /// Checks `value` against the place, and copies it unless it is an Array or writable
    /// Bytes.
    Piece(const Parameter& parameter, const Layout& place, std::string_view name,
          const Value& value, const Device& device);

    /// The value, in a form that can be bound again.
    Value value() const;
    /// Whether it gives all the bytes from `begin` up to `end`.
    bool covers(std::uint64_t begin, std::uint64_t end) const;
    /// Writes its share of the block's bytes from `start` on.
    void pack(std::uint64_t start, std::span<std::byte> out) const;

    std::string name;
    std::uint64_t offset = 0, size = 0;
    /// It gives the block's run-time array, and so covers everything from `offset` on.
    bool endless = false;

    /// The parts of it that are its own, if others lie between them.
    std::vector<layout::ByteRun> runs;

    /// A copied value, packed.
    std::vector<std::byte> bytes;
    /// The memory that its pointers lead to.
    std::vector<vulkan::MemoryPtr> pointees;
    /// The value as it was given, if it has such pointers: their addresses alone would keep
    /// nothing.
    std::optional<Value> with_pointers;

    /// An array, which is read at each dispatch and written back if the shader writes there.
    struct Live {
        Array array;
        layout::Packing packing;
        std::optional<layout::Unpacking> unpacking;
        /// The array is that of writable Bytes.
        bool raw = false;
    };
    std::optional<Live> live;
};

/// The contents of a block that is bound from host values. Later pieces cover earlier ones.
class HostBlock {
public:
    void set(Piece piece);
    void clear() { pieces_.clear(); }

    const std::vector<Piece>& pieces() const { return pieces_; }
    bool live() const;

    /// A member that the shader uses and that has no value, if there is one.
    std::optional<Layout> first_missing(const Parameter& parameter, const Layout& place) const;

    std::uint64_t size(const Parameter& parameter) const;
    /// Checks that the arrays, as they are now, can be packed.
    void recheck() const;
    /// The block's bytes from `start` on.
    void pack(const Parameter& parameter, std::uint64_t start, std::span<std::byte> out) const;

    /// The block, in new memory.
    vulkan::MemoryPtr upload(const Parameter& parameter, const Device& device) const;
    /// Stores in the arrays what the shader wrote to `memory`.
    void write_back(vulkan::Memory& memory) const;

private:
    std::vector<Piece> pieces_;
};

}  // namespace pumice::runtime
