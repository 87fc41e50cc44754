#pragma once

// A matrix product whose operands are on the device, and the ways to compute it.

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/matmul/epilogue.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// The leading axes of the operands, as shaders/matmul.glsl takes them.
struct Batch {
    static constexpr std::size_t max_axes = 4;
    using Axes = std::array<std::uint32_t, max_axes>;

    Axes shape{1, 1, 1, 1}, a_steps{}, b_steps{};
    std::uint64_t count = 1;
};

/// c = a b. Each Buffer can be bound whole, and `c` is not empty and overlaps nothing that is read.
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

/// The type in which products of this type are summed.
constexpr Scalar sum_type(Scalar input) { return input == Scalar::i8 ? Scalar::i32 : Scalar::f32; }

/// A kernel with its sizes. Each family is a file, shaders/matmul_FAMILY.comp.
struct Method {
    enum class Family : std::uint8_t { workgroup, subgroup, tiled };
    struct Extent {
        std::uint32_t m = 0, n = 0, k = 0;
    };

    Family family;
    /// Of a workgroup.
    Extent tile;
    /// Of a subgroup, or in the tiled family of a thread.
    Extent part{};
    /// Of the device's cooperative matrices.
    Extent fragment{};
    /// In the workgroup family.
    std::uint32_t threads = 0;

    std::string_view family_name() const;
    std::string name() const;
};

/// Those that a device can run, better families first, and within each, larger tiles first.
std::vector<Method> methods_for(Scalar input, const DeviceInfo& device);

/// The best method whose name or family is `wanted`, or of all if that is empty.
Method choose_method(const Product& product, std::string_view wanted);

/// Of the whole batch.
std::uint64_t tile_count(const Product& product, const Method& method);

/// Compiles and binds the kernels. Each call of the result dispatches them.
std::function<void()> prepare(const Product& product, const Method& method);

}  // namespace pumice::ops
