#pragma once

// Brings a shader's results back to a List or a Record, which may hold numbers, Bytes and Arrays at
// any depth.
//
// The value is packed into one run of bytes, and what comes back from the device is compared with
// that. Only the parts that differ are touched. So a number keeps its precision, and an array may
// be read-only or of a type that could not take a result, as long as the shader leaves it alone.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "layout/packing/packing.hpp"
#include "pumice/value.hpp"

namespace pumice::layout {

/// A RoundTrip is a nested value together with its packed bytes, and the place of each of its
/// leaves in those bytes.
class RoundTrip {
public:
    /// A RangeTest answers a question about the packed bytes from `begin` up to `end`.
    using RangeTest = std::function<bool(std::uint64_t begin, std::uint64_t end)>;

    /// Packs `value` as a Packing does. `is_write_only` tells which arrays are unpacked with
    /// Overwrite::written.
    RoundTrip(TypePtr target, const Value& value, std::string_view path,
              const AddressOf& address_of, const RangeTest& is_write_only);
    RoundTrip(const RoundTrip&) = delete;
    RoundTrip& operator=(const RoundTrip&) = delete;

    const Value& value() const { return value_; }
    const std::vector<std::byte>& bytes() const { return bytes_; }

    /// Returns the Arrays and the writable Bytes of the value whose packed bytes pass `test`.
    std::vector<const Array*> arrays(const RangeTest& test) const;
    /// Returns the path of a number that `is_variable` and whose packed bytes pass `test`, if any.
    std::optional<std::string> find_variable(const RangeTest& test) const;

    /// A ChangedArray is an array of the value that is due to receive results.
    struct ChangedArray {
        std::string path;
        Array array;
        /// The plan that fills the array, and the packed bytes that it has to be run on.
        Unpacking unpacking;
        std::uint64_t begin, end;
    };
    /// Changes describes all that a shader has done to the value.
    struct Changes {
        std::vector<ChangedArray> arrays;
        /// The value with its new numbers and read-only Bytes, if any of those have changed.
        std::optional<Value> value;
    };
    /// Compares `result` with `bytes()`, and stores nothing. Throws a BindingError if an array has
    /// changed that cannot hold its result.
    Changes compare(std::span<const std::byte> result) const;

private:
    struct Footprint;
    Footprint footprint_of(const Leaf& leaf) const;
    Unpacking unpacking_for(const Leaf& leaf, Overwrite overwrite) const;
    ChangedArray changed_array(std::size_t index, const Footprint& footprint,
                               std::uint64_t difference) const;

    TypePtr target_;
    Value value_;
    std::string path_;
    std::vector<Leaf> leaves_;
    /// For each leaf, whether it is an array whose floats are marked as not yet written.
    std::vector<bool> marked_;
    /// The length of the run-time array, if the target has one.
    std::optional<std::uint64_t> length_;
    std::vector<std::byte> bytes_;
};

}  // namespace pumice::layout
