#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/matmul/methods.hpp"
#include "pumice/kernel.hpp"

namespace pumice::ops {

/// The rate that is assumed until one is measured, in multiply-adds a second. It is that of a slow
/// integrated GPU, for types of up to 32 bits.
constexpr std::uint64_t assumed_rate = 50'000'000'000;

/// A Choice is a Method with the rate at which it runs a product, which sizes the product's pieces.
struct Choice {
    Method method;
    /// The multiply-adds a second, as `padded_work` counts them.
    std::uint64_t rate = assumed_rate;
};

/// A Plan is the compiled dispatches of one shape of product. It holds no buffers, so that a device
/// can keep it for the next product of that shape.
struct Plan {
    /// The buffers that a step can bind: the Product's three, and then the Plan's temporary ones.
    enum Role : std::uint8_t { a, b, c, partial_sums, panels, role_count };

    /// The push constants of shaders/matmul.glsl.
    struct Arguments {
        Batch::Axes batch_shape{}, a_steps{}, b_steps{};
        std::uint32_t rows = 0, columns = 0, depth = 0, splits = 0, split_depth = 0;
        std::uint32_t first_x = 0, first_y = 0, slice_bits = 0, item_count = 0;
        std::uint32_t a_groups = 0, b_panels = 0;
        Epilogue::Position position{};
    };

    /// A Step is a kernel with its whole grid of workgroups.
    struct Step {
        Kernel kernel;
        /// What each binding of set 0 takes.
        std::vector<Role> bindings;
        Arguments arguments;
        std::uint64_t x = 1, y = 1;
        /// The most workgroups that may run as one piece.
        std::uint64_t piece = 1;
    };

    std::vector<Step> steps;
    /// The size of each temporary buffer.
    std::array<std::uint64_t, role_count> bytes{};
    /// The stream judges a dispatch by its number of threads, and cannot see the depth. These say
    /// that the product is worth a submission even on a fast device, and that it takes so much of
    /// a batch's time that it must be submitted at once.
    bool is_substantial = false, is_long = false;
};

/// Compiles the kernels, and sizes pieces that each take at most vulkan::max_batch_seconds at the
/// choice's rate.
Plan plan_for(const Product& product, const Choice& choice);
/// Plans the sum of `count` matrices that the product's `a` holds, into its `c`, with its epilogue.
Plan plan_for_sum(const Product& product, Scalar input, std::uint64_t count);

/// Records a Plan's dispatches, for a product of the shape that it was made for.
void run(const Plan& plan, const Product& product);
/// Computes a product by the best method whose name or family is `wanted`, or by the best of all.
void multiply(const Product& product, std::string_view wanted);

}  // namespace pumice::ops
