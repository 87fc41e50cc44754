// Turns a Product and a Method into dispatches.

#include "ops/matmul/product.hpp"

#include <algorithm>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "support/checked.hpp"

namespace pumice::ops {
namespace {

using Family = Method::Family;

struct Dispatch {
    Kernel kernel;
    std::uint64_t x, y;
};

/// Compiles and binds the kernels of one product by one method.
class Planner {
public:
    Planner(const Product& product, const Method& method)
        : product_(product),
          method_(method),
          device_(product.c.device()),
          tiles_(tile_count(product, method)),
          split_depth_(split_depth()),
          splits_(divide_up(product.depth, split_depth_)) {}

    std::vector<Dispatch> plan() && {
        if (splits_ == 1) {
            add_product(product_.c, product_.epilogue);
            return std::move(dispatches_);
        }
        // At depth 0 there are no partial sums, and adding none gives the zeros that the epilogue
        // needs.
        const std::uint64_t size = product_.rows * product_.columns;
        const std::uint64_t count = product_.batch.count * splits_ * size;
        require_one_binding("matmul: the room for partial sums", count * 4, device_);
        const Buffer parts =
            Buffer::empty({count}, scalar_type(sum_type(product_.input())), device_);
        if (splits_ > 0) add_product(parts, {});
        const Kernel sum =
            product_.epilogue.kernel_for({"matmul/matmul_sum.comp",
                                          {{"INPUT", type_macro(product_.input())},
                                           {"OUTPUT", type_macro(product_.c.dtype()->scalar)},
                                           {"ALIGNED_OUTPUT", 0}}},
                                         device_);
        add({sum, divide_up(size, sum.workgroup_size()[0]), product_.batch.count},
            {{"parts", parts.as_bytes()}, {"c", product_.c.as_bytes()}});
        return std::move(dispatches_);
    }

private:
    /// Returns the depth of each split (split-K). A product with few tiles is split to keep the
    /// device busy. On the CPU a deep one is split too, since old versions of lavapipe silently end
    /// an invocation's loops after 65,535 iterations.
    std::uint64_t split_depth() const {
        const bool cpu = device_.info().kind == DeviceKind::cpu;
        const std::uint64_t wanted = std::max<std::uint64_t>((cpu ? 4 : 128) / tiles_, 1);
        const std::uint64_t depth = std::max<std::uint64_t>(divide_up(product_.depth, wanted), 512);
        return round_up(cpu ? std::min<std::uint64_t>(depth, 16384) : depth, method_.tile.k);
    }

    /// Binds the buffers and the push constants that all kernels share, and appends the dispatch.
    void add(Dispatch dispatch, const Record& buffers) {
        const Batch& batch = product_.batch;
        const auto list = [](const Batch::Axes& axes) { return List(axes.begin(), axes.end()); };
        dispatch.kernel.set(buffers);
        dispatch.kernel.set({{"batch_shape", list(batch.shape)},
                             {"a_steps", list(batch.a_steps)},
                             {"b_steps", list(batch.b_steps)},
                             {"rows", product_.rows},
                             {"columns", product_.columns},
                             {"depth", product_.depth},
                             {"splits", splits_},
                             {"split_depth", std::min(split_depth_, product_.depth)}});
        dispatches_.push_back(std::move(dispatch));
    }

    void define_fragments(Variant& variant) const {
        const Method::Extent &tile = method_.tile, &part = method_.part;
        const Method::Extent& fragment = method_.fragment;
        const std::uint32_t shortest_line =
            std::min({fragment.m, fragment.n, fragment.k}) * size_of(product_.input());
        variant.with_subgroups(tile.m / part.m * (tile.n / part.n), device_.info())
            .define({{"FRAGMENT_M", fragment.m},
                     {"FRAGMENT_N", fragment.n},
                     {"FRAGMENT_K", fragment.k},
                     {"CHUNK_BYTES", std::min(shortest_line, 16U)}});
    }

    void add_product(const Buffer& target, const Epilogue& epilogue) {
        const Method::Extent& tile = method_.tile;
        const Scalar output = target.dtype()->scalar;
        Variant variant(text::cat("matmul/matmul_", method_.family_name(), ".comp"),
                        {{"INPUT", type_macro(product_.input())},
                         {"OUTPUT", type_macro(output)},
                         {"TRANSPOSE_A", product_.transpose_a},
                         {"TRANSPOSE_B", product_.transpose_b},
                         {"ALIGNED", product_.aligned()},
                         {"ALIGNED_OUTPUT", product_.columns % 8 == 0},
                         {"TILE_M", tile.m},
                         {"TILE_N", tile.n},
                         {"TILE_K", tile.k},
                         {"PART_M", method_.part.m},
                         {"PART_N", method_.part.n}});
        if (method_.family == Family::subgroup) define_fragments(variant);
        if (method_.family == Family::workgroup) {
            const Scalar sum = sum_type(product_.input());
            variant.define(
                {{"THREADS", method_.threads},
                 {"INSIDE",
                  product_.aligned() && product_.rows >= tile.m && product_.columns >= tile.n},
                 {"MATRIX_STORE", output == sum || (sum == Scalar::f32 && output == Scalar::f16)}});
        }
        add({epilogue.kernel_for(variant, device_), tiles_ / product_.batch.count,
             product_.batch.count * splits_},
            {{"a", product_.a.as_bytes()},
             {"b", product_.b.as_bytes()},
             {"c", target.as_bytes()},
             {"c_quads", target.as_bytes()}});
    }

    const Product& product_;
    const Method& method_;
    Device device_;
    std::uint64_t tiles_, split_depth_, splits_;
    std::vector<Dispatch> dispatches_;
};

}  // namespace

bool Product::aligned() const {
    const std::uint64_t elements = 16 / size_of(input());
    return (transpose_a ? rows : depth) % elements == 0 &&
           (transpose_b ? depth : columns) % elements == 0;
}

std::uint64_t tile_count(const Product& product, const Method& method) {
    return product.batch.count * divide_up(product.rows, method.tile.m) *
           divide_up(product.columns, method.tile.n);
}

std::function<void()> prepare(const Product& product, const Method& method) {
    return [dispatches = Planner(product, method).plan()] {
        for (const Dispatch& one : dispatches) one.kernel.dispatch(one.x, one.y);
    };
}

}  // namespace pumice::ops
