#pragma once

// Packing converts a host Value into the bytes that a shader expects for a Type, with the device's
// offsets, strides and scalar types. These are the "packed bytes" throughout this folder, although
// they may hold padding. Unpacking converts them back into a host Array.
//
// Both work in two steps. The constructor matches the value with the type and makes a plan, which
// is a list of strided copies (moves.hpp). A mismatch throws a BindingError that gives the member's
// path, what was expected and what was given. Running the plan then only moves bytes. It can run on
// any range of the packed bytes, so that a transfer can work piece by piece, on several threads,
// directly on staging memory.
//
// GLSL wraps every array in a block, so a struct of one member also accepts that member's value
// alone. This applies to any value that has no member names, and to a record or structured array
// whose names are those of the structs inside the member. docs/data.md has the rules for shapes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "layout/packing/axes.hpp"
#include "pumice/type.hpp"
#include "pumice/value.hpp"

namespace pumice::layout {

/// An AddressOf returns the device address of a resource that is given for a pointer member.
using AddressOf =
    std::function<std::uint64_t(const Resource&, const Type& pointer, std::string_view path)>;

/// A Leaf is a part of a value that is not a List or a Record, and its place in the packed bytes.
struct Leaf {
    const Value* value;
    Elements place;
};

/// A Packing is the plan for converting one value into a device layout. Numbers, and small arrays
/// inside lists, are copied when it is made. Other arrays are read each time that `write` runs.
class Packing {
public:
    /// Matches `value` with `target`. `path` is the target's name in error messages. The
    /// value's leaves are appended to `leaves`, if that is given.
    Packing(const TypePtr& target, const Value& value, std::string_view path,
            const AddressOf& address_of = {}, std::vector<Leaf>* leaves = nullptr);

    /// Returns the size of the packed bytes, including the run-time array that the value fills.
    std::uint64_t size() const { return size_; }
    /// Returns the length of the run-time array, if the target has one.
    std::optional<std::uint64_t> count() const;

    /// Returns a pointer to the value's own memory if that already equals the packed bytes, so that
    /// it can be copied directly. Otherwise returns null.
    const std::byte* verbatim() const;

    /// Checks again that the integers in the value's arrays are in range, in case they have
    /// changed. Throws a BindingError if one is not.
    void recheck() const;
    /// Fills `out` with the packed bytes from `offset` on, and never fails. Padding is zeroed,
    /// except in a host struct that already has the target's layout, which is copied whole.
    void write(std::uint64_t offset, std::span<std::byte> out) const;

private:
    struct Plan;
    class Matcher;
    std::uint64_t size_;
    /// Holds the packed bytes when the value is one number for one scalar, which needs no plan.
    std::array<std::byte, 8> scalar_{};
    std::shared_ptr<const Plan> plan_;
};

/// Overwrite says which elements of a host array an Unpacking stores. If the array is also the one
/// that was uploaded, storing all of them would round float64 values that the shader left alone.
enum class Overwrite : std::uint8_t {
    all,
    /// Stores a float only if its bits differ from those that the host's value is packed to.
    changed,
    /// Stores a float only if it is not the mark that `Unpacking::mark` has put in its place. This
    /// is for data that the shader never reads. Unlike `changed`, it notices a zero that is written
    /// where the host has a tiny number, as an uninitialized array often does.
    written,
};

/// An Unpacking is the plan for converting packed bytes into the elements of a host array.
class Unpacking {
public:
    /// Matches `destination` with `source`. A run-time array in `source` takes its length from
    /// `destination`. `path` is the source's name in error messages.
    Unpacking(const TypePtr& source, const Array& destination, std::string_view path,
              Overwrite overwrite = Overwrite::all);
    /// Matches `destination` with `place`, which lies in `source`.
    Unpacking(const TypePtr& source, Elements place, const Array& destination,
              std::string_view path, Overwrite overwrite);

    /// Prepares `out`, the packed bytes from `offset` on, for an upload: with Overwrite::written,
    /// it marks the floats that need converting as not yet written.
    void mark(std::uint64_t offset, std::span<std::byte> out) const;

    /// Converts `in`, the packed bytes from `offset` on, and stores the values in the destination.
    /// `offset` must be a multiple of 16. Throws a BindingError for an integer that does not fit
    /// the destination's type.
    void read(std::uint64_t offset, std::span<const std::byte> in) const;

private:
    struct Plan;
    std::shared_ptr<const Plan> plan_;
};

}  // namespace pumice::layout
