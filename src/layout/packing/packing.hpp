#pragma once

// Moves host values into a device layout and back. Matching a value with a type makes a plan, and
// finds every fault; running the plan only moves bytes. A fault is a BindingError that gives the
// member's path, what was expected and what came.
//
// Plans work on any range of the packed bytes, so that a transfer can run them piece by piece, on
// several threads, straight on staging memory.
//
// A value that is not a record or a structured array, given for a struct of one member, is taken
// as that member: GLSL wraps every array in such a block. So is one whose names are those of the
// structs in that member. docs/data.md has the rules for shapes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "pumice/type.hpp"
#include "pumice/value.hpp"

namespace pumice::layout {

/// Gives the device address for a resource that is bound to a pointer member.
using AddressOf =
    std::function<std::uint64_t(const Resource&, const Type& pointer, std::string_view path)>;

/// A value on its way to a device. Arrays in it are read when `write` runs, not before, except
/// small ones inside lists.
class Packing {
public:
    /// `path` names the target in messages.
    Packing(const TypePtr& target, const Value& value, std::string_view path,
            const AddressOf& address_of = {});

    /// The packed size, with the run-time array that the value gives.
    std::uint64_t size() const { return size_; }
    /// The length of the run-time array, if the target has one.
    std::optional<std::uint64_t> count() const;

    /// Where the packed bytes lie on the host, if they are there as they are. Otherwise null.
    const std::byte* verbatim() const;

    /// Checks again that the integers in the value's arrays fit, in case they have changed.
    void recheck() const;
    /// Fills `out` with the packed bytes from `offset` on. Never fails. Padding is zero, except
    /// in a host struct that has the target's layout: that is copied whole.
    void write(std::uint64_t offset, std::span<std::byte> out) const;

private:
    struct Plan;
    class Matcher;
    std::uint64_t size_;
    /// One number for one scalar needs no plan.
    std::array<std::byte, 8> scalar_{};
    std::shared_ptr<const Plan> plan_;
};

/// An array that is to receive packed bytes.
class Unpacking {
public:
    /// A run-time array in `source` takes its length from `destination`.
    Unpacking(const TypePtr& source, const Array& destination, std::string_view path);

    /// Stores what `in`, the packed bytes from `offset` on, holds. Pieces start at multiples of 16
    /// bytes. An integer that does not fit the destination is a BindingError.
    void read(std::uint64_t offset, std::span<const std::byte> in) const;

private:
    struct Plan;
    std::shared_ptr<const Plan> plan_;
};

}  // namespace pumice::layout
