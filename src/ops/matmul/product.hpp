#pragma once

// The inside of `matmul`, which goes through these steps:
//   1. matmul.cpp applies NumPy's rules to the arguments. pumice::numpy has its own.
//   2. views.cpp turns strided operands of any size into Products, which the kernels can bind.
//   3. methods.cpp lists the Methods, which are kernels with tile sizes, that the device can run.
//   4. estimates.cpp ranks them for the Product's shape. For a large one, tuning.cpp lets the
//      checks and timings of trials.cpp decide among the best.
//   5. planner.cpp compiles the chosen Method into a Plan, which plan.cpp keeps and runs.
//
// A product has M `rows` and N `columns`. K, the axis that is summed over, is called its `depth`.

#include <array>
#include <cstdint>
#include <optional>

#include "ops/matmul/epilogue.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// The broadcast batch axes of a product, innermost first, as shaders/matmul.glsl takes them. A
/// step is how many matrices an operand advances along an axis; it is 0 where that one is
/// broadcast.
struct Batch {
    static constexpr std::size_t max_axes = 4;
    using Axes = std::array<std::uint32_t, max_axes>;

    /// Returns how many matrices the operand with these steps has.
    std::uint64_t matrices(const Axes& steps) const;

    Axes shape{1, 1, 1, 1}, a_steps{}, b_steps{};
    std::uint64_t count = 1;
};

/// Describes the batch axes of two operands, which broadcast and have the same number of axes.
/// Neighbouring axes are merged if the same operands are broadcast along them. Returns nothing if
/// more than Batch::max_axes remain.
std::optional<Batch> batch_of(const Shape& a, const Shape& b);

/// A Product is a batched product c = a b. Each Buffer is packed, starts at a multiple of
/// `operand_alignment` and fits in one binding. `c` is not empty and overlaps nothing that is read.
struct Product {
    Buffer a, b, c;
    bool transpose_a, transpose_b;
    std::uint64_t rows, columns, depth;
    Batch batch;
    Epilogue epilogue;

    Scalar input() const { return a.dtype()->scalar; }
    Scalar output() const { return c.dtype()->scalar; }
    /// These two return whether the operand's stored rows are multiples of 16 bytes long.
    bool a_is_aligned() const;
    bool b_is_aligned() const;
    /// Returns the number of multiply-adds.
    double work() const;
    std::uint64_t operand_bytes() const;
};

std::uint64_t operand_alignment(const DeviceInfo& device);

/// Returns the type of the accumulator for operands of type `input`.
constexpr Scalar sum_type(Scalar input) {
    if (input == Scalar::f16 || input == Scalar::bf16) return Scalar::f32;
    return input == Scalar::i8 ? Scalar::i32 : input;
}

}  // namespace pumice::ops
