#pragma once

// Turns runs of one kind of scalar into another.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "pumice/type.hpp"

namespace pumice::layout {

/// Things at equal distances in memory, at any alignment.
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

/// Whether one is bfloat16 or an 8-bit float, and the other the unsigned integer that stands for
/// it in languages that lack the type.
bool same_bits(Scalar a, Scalar b);

/// The least and the greatest value of an integer type.
std::int64_t lowest(Scalar integer);
std::uint64_t highest(Scalar integer);

/// Copies `count` things of `size` bytes.
void copy_strided(Target to, Source from, std::uint64_t count, std::uint64_t size);

class Conversion {
public:
    /// One that leaves the bytes as they are.
    Conversion() = default;

    /// Nothing unless NumPy's `same_kind` rule allows it, or both are integers.
    static std::optional<Conversion> between(const Type& from, const Type& to);

    bool identity() const { return step_count_ == 0; }
    /// Whether some values of the source do not fit the target.
    bool narrows() const { return outside_bits_ != 0; }

    /// Must not be the identity. Integers that do not fit wrap around.
    void run(Target to, Source from, std::uint64_t count) const;
    /// The index of the first value that does not fit the target.
    std::optional<std::uint64_t> find_misfit(Source from, std::uint64_t count) const;
    /// "expects uint8 (0 to 255), but got 300", for a value that does not fit.
    std::string describe_misfit(const std::byte* from) const;

    /// A conversion that needs no arithmetic: each byte of the result is a byte of the source, or
    /// zero (-1), and at most `ceiling`.
    struct Picks {
        std::array<std::int8_t, 8> bytes;
        std::uint8_t ceiling;
    };
    /// Holds for values that fit.
    std::optional<Picks> as_picks() const;

    using Kernel = void (*)(Target to, Source from, std::uint64_t count);

private:
    struct Step {
        Kernel kernel;
        std::uint8_t result_size;
    };
    void add(Kernel kernel, std::uint64_t result_size);
    void add_numeric(Scalar from, Scalar to);
    std::uint64_t load(const std::byte* from) const;

    /// At most: swap, to float64, to float32, to a smaller float, swap.
    std::array<Step, 5> steps_{};
    std::uint8_t step_count_ = 0;
    Scalar from_ = Scalar::u8, to_ = Scalar::u8;
    std::uint8_t from_size_ = 1, to_size_ = 1;
    bool swapped_source_ = false, swapped_target_ = false;
    /// A value fits if adding the bias leaves none of these bits set.
    std::uint64_t bias_ = 0, outside_bits_ = 0;
};

/// "uint8 (0 to 255)".
std::string name_with_range(Scalar integer);

}  // namespace pumice::layout
