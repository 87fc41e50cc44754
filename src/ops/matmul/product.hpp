#pragma once

// The inside of `matmul`, which goes through four steps:
//   1. matmul.cpp applies NumPy's rules to the arguments, and describes the work as a Product.
//      views.cpp does so for pumice::numpy, whose operands have any strides and more types.
//   2. methods.cpp lists the Methods, which are kernels with tile sizes, that the device can run.
//   3. tuning.cpp chooses one, by a first guess or with the checks and timings of trials.cpp.
//   4. product.cpp compiles that Method for the Product, and records the dispatches.
//
// A product has M `rows` and N `columns`. K, the axis that is summed over, is called its `depth`.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/matmul/epilogue.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// The broadcast batch axes of a product, innermost first, as shaders/matmul.glsl takes them. A
/// step is how many matrices an operand advances along an axis; it is 0 where that one is
/// broadcast.
struct Batch {
    static constexpr std::size_t max_axes = 4;
    using Axes = std::array<std::uint32_t, max_axes>;

    Axes shape{1, 1, 1, 1}, a_steps{}, b_steps{};
    std::uint64_t count = 1;
};

/// Describes two batch shapes, which broadcast and have the same number of axes, to the kernels.
/// Neighbouring axes are merged if the same operands are broadcast along them.
Batch batch_of(const Shape& a, const Shape& b);

/// A batched product c = a b whose operands are on the device. Each Buffer fits in one binding, and
/// `c` is not empty and overlaps nothing that is read.
struct Product {
    Buffer a, b, c;
    bool transpose_a, transpose_b;
    std::uint64_t rows, columns, depth;
    Batch batch;
    Epilogue epilogue;

    Scalar input() const { return a.dtype()->scalar; }
    /// Whether the stored rows of both operands are multiples of 16 bytes long.
    bool aligned() const;
};

/// Returns the type of the accumulator for operands of type `input`.
constexpr Scalar sum_type(Scalar input) {
    if (input == Scalar::f16 || input == Scalar::bf16) return Scalar::f32;
    return input == Scalar::i8 ? Scalar::i32 : input;
}

/// One way to compute a product: a kernel and its tile sizes. Each family is a shader,
/// shaders/matmul_FAMILY.comp. `workgroup` and `subgroup` use cooperative matrices of that scope,
/// and `tiled` uses plain arithmetic.
struct Method {
    enum class Family : std::uint8_t { workgroup, subgroup, tiled };
    struct Extent {
        std::uint32_t m = 0, n = 0, k = 0;
    };

    Family family;
    /// The block of the result that a workgroup computes, and the depth of one step.
    Extent tile;
    /// The block that a subgroup computes, or one invocation in the tiled family.
    Extent part{};
    /// The size of the device's cooperative matrices, in the subgroup family.
    Extent fragment{};
    /// The workgroup size.
    std::uint32_t threads = 0;
    /// How many steps of the operands shared memory holds, in the tiled family.
    std::uint32_t stages = 2;

    /// The most rows or columns of a thin product, whose time is that of reading its other operand.
    static constexpr std::uint32_t thin_width = 16;
    bool is_thin() const {
        return family == Family::tiled && std::min(tile.m, tile.n) <= thin_width;
    }
    std::string_view family_name() const;
    std::string name() const;
};

/// The rate that is assumed until one is measured, in multiply-adds a second. It is that of a slow
/// integrated GPU, for types of up to 32 bits.
constexpr std::uint64_t assumed_rate = 50'000'000'000;

/// A Choice is a Method with the rate at which it runs a product, which sizes the product's pieces.
struct Choice {
    Method method;
    /// The multiply-adds a second, as `padded_work` counts them.
    std::uint64_t rate = assumed_rate;
};

bool is_nvidia(const DeviceInfo& device);

/// Lists the methods that a device can run: faster families first, and larger tiles first in each.
std::vector<Method> methods_for(Scalar input, const DeviceInfo& device);
/// Returns the method for a product that has few rows and many columns, or the reverse.
std::optional<Method> thin_method(const Product& product);
/// Returns the largest tile of the first family that is mostly filled, keeps the device busy and
/// fits in its registers. `methods` must not be empty.
Method first_guess(const Product& product, const std::vector<Method>& methods,
                   const DeviceInfo& device);

/// Chooses the best method whose name or family is `wanted`, or the best of all if that is empty.
Choice choose_method(const Product& product, std::string_view wanted);
/// Chooses among `methods`, which `label` stands for in the cache. One that has ever given a wrong
/// product on this device is left out, and it is a DeviceError if none remains.
Choice choose_among(const Product& product, std::vector<Method> methods, std::string_view label);

/// Returns how many tiles the results of the whole batch have.
std::uint64_t tile_count(const Product& product, const Method& method);
/// Returns how many multiply-adds the method does, including those that only fill up its tiles.
double padded_work(const Product& product, const Method& method);

/// Compiles and binds the kernels, and returns a function that dispatches them, in pieces that each
/// take at most vulkan::max_batch_seconds at the choice's rate.
std::function<void()> prepare(const Product& product, const Choice& choice);

}  // namespace pumice::ops
