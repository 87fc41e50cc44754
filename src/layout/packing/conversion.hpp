#pragma once

// Converts runs of scalars from one type to another, such as a host's float64 to a shader's
// float16.
//
// A Conversion is chosen once for a pair of types, as a chain of simple loops: swap the bytes,
// widen, round and so on. It can then be run on any number of strided values. Running it checks
// nothing; integers that may not fit are searched for separately, with `find_out_of_range`, so that
// the caller can refuse them before it writes anything.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "pumice/type.hpp"

namespace pumice::layout {

/// A Strided points to items that are `stride` bytes apart in memory, at any alignment.
template <class Byte>
struct Strided {
    Byte* data;
    std::int64_t stride;

    Byte* operator[](std::uint64_t index) const {
        return data + (static_cast<std::int64_t>(index) * stride);
    }
};
using Source = Strided<const std::byte>;
using Target = Strided<std::byte>;

/// Returns whether one scalar is bfloat16 or an 8-bit float, and the other is the unsigned integer
/// that holds its raw bits in languages that lack the type.
bool same_bits(Scalar a, Scalar b);

/// Returns the type of a complex scalar's two parts, in its byte order.
TypePtr part_of(const Type& complex);

/// These return the least and the greatest value of an integer type.
std::int64_t lowest(Scalar integer);
std::uint64_t highest(Scalar integer);

/// Copies `count` items of `size` bytes each.
void copy_strided(Target to, Source from, std::uint64_t count, std::uint64_t size);

/// A Conversion turns scalars of one type and byte order into those of another.
class Conversion {
public:
    /// Makes the identity conversion, which leaves the bytes as they are.
    Conversion() = default;

    /// Returns the conversion between two scalar types. Returns nothing for a float to an integer
    /// or a boolean, and for an integer to a boolean. Pairs with `same_bits` are copied as raw
    /// bits. A complex type has no conversion: convert each `part_of` it.
    static std::optional<Conversion> between(const Type& from, const Type& to);
    /// Returns the conversion that gives a zero of the float type `to`, whatever the source holds.
    static Conversion to_zero(Scalar to);

    bool identity() const { return step_count_ == 0; }
    /// Returns whether the source is an integer type with values that the target cannot hold.
    bool narrows() const { return outside_bits_ != 0; }

    /// Returns the opposite conversion if this one is between two types of float, where a round
    /// trip may change a value or a NaN's payload. Returns nothing for any other.
    std::optional<Conversion> inverse_if_lossy() const;

    /// Converts `count` values. Integers that do not fit wrap around. It must not be called on the
    /// identity conversion.
    void run(Target to, Source from, std::uint64_t count) const;
    /// Returns the index of the first value that is out of the target's range, if there is one.
    std::optional<std::uint64_t> find_out_of_range(Source from, std::uint64_t count) const;
    /// Returns the error text for a value that is out of range, such as
    /// "expects uint8 (0 to 255), but got 300".
    std::string describe_out_of_range(const std::byte* from) const;

    /// A ByteSelection expresses a conversion that only rearranges bytes. Byte i of the result is
    /// the source's byte `bytes[i]`, or zero if that index is -1, clamped to `ceiling` (1 for a
    /// boolean).
    struct ByteSelection {
        std::array<std::int8_t, 8> bytes;
        std::uint8_t ceiling;
    };
    /// Returns this conversion as a ByteSelection, or nothing if it needs arithmetic. The
    /// selection is right only for values that are in range.
    std::optional<ByteSelection> as_byte_selection() const;

    /// A ConvertFunction is one step of a conversion: a loop on the host.
    using ConvertFunction = void (*)(Target to, Source from, std::uint64_t count);

private:
    struct Step {
        ConvertFunction kernel;
        std::uint8_t result_size;
    };
    void add(ConvertFunction kernel, std::uint64_t result_size);
    void add_numeric(Scalar from, Scalar to);
    /// Reads one source integer, extended to 64 bits.
    std::uint64_t load(const std::byte* from) const;

    /// The longest chain is: swap bytes, to float64, to float32, to a smaller float, swap bytes.
    std::array<Step, 5> steps_{};
    std::uint8_t step_count_ = 0;
    Scalar from_ = Scalar::u8, to_ = Scalar::u8;
    std::uint8_t from_size_ = 1, to_size_ = 1;
    bool swapped_source_ = false, swapped_target_ = false;
    /// A value is in range if adding `bias_` to it leaves none of `outside_bits_` set.
    std::uint64_t bias_ = 0, outside_bits_ = 0;
};

/// Returns the name of an integer type with its range, such as "uint8 (0 to 255)".
std::string name_with_range(Scalar integer);

}  // namespace pumice::layout
