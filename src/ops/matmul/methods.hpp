#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/matmul/product.hpp"

namespace pumice::ops {

/// A Method is one way to compute a product: a kernel and its tile sizes. Each family is a shader,
/// shaders/matmul_FAMILY.comp, which describes it. The first four use cooperative matrices.
struct Method {
    enum class Family : std::uint8_t { streamed, packed, workgroup, subgroup, tiled, direct };
    struct Extent {
        std::uint32_t m = 0, n = 0, k = 0;
    };

    Family family;
    /// The block of the result that a workgroup computes, and the depth of one step. In the direct
    /// family it is an invocation's block, and `fit_direct` sets it for each product.
    Extent tile;
    /// The block that a subgroup computes, or one invocation if there are no cooperative matrices.
    Extent part{};
    /// The size of the device's cooperative matrices, if they have subgroup scope.
    Extent fragment{};
    /// The workgroup size.
    std::uint32_t threads = 0;
    /// How many steps shared memory holds in the tiled family, or registers in the direct one.
    std::uint32_t stages = 2;
    /// How many subgroups or invocations share a part. Each sums a slice of every step.
    std::uint32_t slices = 1;

    bool uses_cooperative_matrices() const { return family < Family::tiled; }
    /// Returns whether the kernel assumes more about fragments than Vulkan promises.
    bool needs_check() const { return family <= Family::packed; }
    std::string_view family_name() const;
    std::string name() const;
};

bool is_nvidia(const DeviceInfo& device);

/// Lists the methods that a device can run, by family, and with larger tiles first in each.
std::vector<Method> methods_for(Scalar input, const DeviceInfo& device);

/// Returns the streamed family's method, if it suits the product and the device. It is not among
/// `methods_for`, each of which takes every product.
std::optional<Method> streamed_method(const Product& product, const DeviceInfo& device);

/// Returns whether neighbouring invocations of the direct family take neighbouring slices, because
/// the larger operand is contiguous along the depth.
bool reads_along_depth(const Product& product);
/// Returns the direct family's method, with the blocks and slices that suit a product.
Method fit_direct(const Product& product, const DeviceInfo& device);
/// Returns the workgroup size of the kernels that include shaders/matmul_slices.glsl.
std::uint32_t slicing_threads(const DeviceInfo& device);
/// Returns how many invocations that wait for memory keep the device busy.
std::uint64_t busy_threads(const DeviceInfo& device);

/// Returns how many tiles the results of the whole batch have.
std::uint64_t tile_count(const Product& product, const Method& method);
/// Returns how many multiply-adds the method does, including those that only fill up its tiles.
double padded_work(const Product& product, const Method& method);
/// These two return where the panels of `b` start, and the size of all the panels, for the packed
/// family: see shaders/matmul_panels.glsl.
std::uint64_t b_panels_offset(const Product& product, const Method& method);
std::uint64_t panel_bytes(const Product& product, const Method& method);

}  // namespace pumice::ops
