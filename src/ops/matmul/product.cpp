// Turns a Product and a Method into dispatches.

#include "ops/matmul/product.hpp"

#include <algorithm>
#include <utility>

#include "ops/kernels.hpp"
#include "ops/operands.hpp"
#include "ops/pieces.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "vulkan/stream/batch_duration.hpp"

namespace pumice::ops {
namespace {

using Family = Method::Family;

/// A Dispatch is a kernel with its whole grid of workgroups.
struct Dispatch {
    Kernel kernel;
    std::uint64_t x, y;
    /// The most workgroups that may run as one piece.
    std::uint64_t piece;

    /// Runs the grid as pieces of whole rows, or else as pieces of one row.
    void run() const {
        const Device& device = kernel.device();
        if (x * y <= piece) return kernel.dispatch(x, y);
        run_in_pieces(y, std::max<std::uint64_t>(piece / x, 1), device,
                      [&](std::uint64_t first_y, std::uint64_t height) {
                          run_in_pieces(
                              x, piece, device, [&](std::uint64_t first_x, std::uint64_t width) {
                                  kernel.set({{"first_x", first_x}, {"first_y", first_y}});
                                  kernel.dispatch(width, height);
                              });
                      });
    }
};

/// Compiles and binds the kernels of one product by one method.
class Planner {
public:
    Planner(const Product& product, const Choice& choice)
        : product_(product),
          method_(choice.method),
          device_(product.c.device()),
          piece_work_(static_cast<std::uint64_t>(static_cast<double>(choice.rate) *
                                                 vulkan::max_batch_seconds)),
          tiles_(tile_count(product, method_)),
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
        require_one_binding("matmul: the room for partial sums", count * sum_bytes(), device_);
        const Buffer parts =
            Buffer::empty({count}, scalar_type(sum_type(product_.input())), device_);
        if (splits_ > 0) add_product(parts, {});
        const Kernel sum = product_.epilogue.kernel_for(
            {"matmul/matmul_sum.comp",
             {{"INPUT", type_macro(product_.input())},
              {"OUTPUT", type_macro(product_.c.dtype()->scalar)},
              {"STORE_WORDS", !stores(product_.c.dtype()->scalar, device_.info())},
              {"ALIGNED_OUTPUT", 0}}},
            device_);
        const std::uint64_t threads = sum.workgroup_size()[0];
        add({sum, divide_up(size, threads), product_.batch.count,
             items_per_piece(sum_bytes() * threads * (splits_ + 1), 1, device_.info())},
            {{"parts", parts.as_bytes()}, {"c", product_.c.as_bytes()}});
        return std::move(dispatches_);
    }

private:
    std::uint64_t sum_bytes() const { return size_of(sum_type(product_.input())); }

    /// Returns the depth of each split (split-K). A product with few tiles is split to keep the
    /// device busy, and so is one that is too deep for one workgroup.
    std::uint64_t split_depth() const {
        const bool cpu = device_.info().kind == DeviceKind::cpu;
        // A thin product needs many workgroups on each core, to keep enough loads in flight.
        const std::uint64_t gpu_groups = method_.is_thin() ? 1024 : 128;
        const std::uint64_t wanted = std::max<std::uint64_t>((cpu ? 4 : gpu_groups) / tiles_, 1);
        const std::uint64_t depth = std::max<std::uint64_t>(divide_up(product_.depth, wanted), 512);
        // Old versions of lavapipe silently end an invocation's loops after 65,535 iterations.
        return round_up(std::min(depth, cpu ? 16384 : max_depth_on_gpu()), method_.tile.k);
    }

    /// Returns the depth at which a piece still has enough workgroups to reach the device's rate,
    /// or more if the partial sums would not fit in a binding.
    std::uint64_t max_depth_on_gpu() const {
        constexpr std::uint64_t min_groups = 32;
        const std::uint64_t result_bytes =
            product_.batch.count * product_.rows * product_.columns * sum_bytes();
        const std::uint64_t max_splits =
            std::max<std::uint64_t>(device_.info().limits.max_storage_binding / result_bytes, 1);
        return std::max({piece_work_ / (min_groups * method_.tile.m * method_.tile.n),
                         divide_up(product_.depth, max_splits), std::uint64_t{512}});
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
                             {"split_depth", std::min(split_depth_, product_.depth)},
                             {"first_x", 0},
                             {"first_y", 0}});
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
                         {"STORE_WORDS", !stores(output, device_.info())},
                         {"TILE_M", tile.m},
                         {"TILE_N", tile.n},
                         {"TILE_K", tile.k},
                         {"PART_M", method_.part.m},
                         {"PART_N", method_.part.n}});
        if (method_.family == Family::tiled) variant.define({{"STAGES", method_.stages}});
        if (method_.family == Family::subgroup) define_fragments(variant);
        if (method_.family == Family::workgroup) {
            const Scalar sum = sum_type(product_.input());
            variant.define(
                {{"THREADS", method_.threads},
                 {"INSIDE",
                  product_.aligned() && product_.rows >= tile.m && product_.columns >= tile.n},
                 {"MATRIX_STORE", output == sum || (sum == Scalar::f32 && output == Scalar::f16 &&
                                                    computes_with(output, device_.info()))}});
        }
        const std::uint64_t group_work = std::uint64_t{tile.m} * tile.n *
                                         std::min(split_depth_, round_up(product_.depth, tile.k));
        add({epilogue.kernel_for(variant, device_), tiles_ / product_.batch.count,
             product_.batch.count * splits_, std::max<std::uint64_t>(piece_work_ / group_work, 1)},
            {{"a", product_.a.as_bytes()},
             {"b", product_.b.as_bytes()},
             {"c", target.as_bytes()},
             {"c_vectors", target.as_bytes()}});
    }

    const Product& product_;
    const Method& method_;
    Device device_;
    /// The most multiply-adds that one piece may have.
    std::uint64_t piece_work_;
    std::uint64_t tiles_, split_depth_, splits_;
    std::vector<Dispatch> dispatches_;
};

}  // namespace

Batch batch_of(const Shape& a, const Shape& b) {
    Batch batch;
    std::size_t axes = 0;
    std::uint64_t a_count = 1, b_count = 1;
    for (std::size_t axis = a.size(); axis-- > 0;) {
        const std::uint64_t length = std::max(a[axis], b[axis]);
        if (length == 1) continue;
        const bool in_a = a[axis] > 1, in_b = b[axis] > 1;
        if (axes == 0 || in_a != (batch.a_steps[axes - 1] != 0) ||
            in_b != (batch.b_steps[axes - 1] != 0)) {
            if (axes == Batch::max_axes) {
                throw LimitError(
                    text::cat("matmul: along the batches ", shape_text(a), " and ", shape_text(b),
                              " of 'a' and 'b', which one is broadcast changes more than ",
                              Batch::max_axes - 1, " times. Broadcast one of them in full first."));
            }
            batch.a_steps[axes] = in_a ? a_count : 0;
            batch.b_steps[axes] = in_b ? b_count : 0;
            ++axes;
        }
        batch.shape[axes - 1] *= length;
        batch.count *= length;
        a_count *= a[axis];
        b_count *= b[axis];
    }
    return batch;
}

bool Product::aligned() const {
    const std::uint64_t elements = 16 / size_of(input());
    return (transpose_a ? rows : depth) % elements == 0 &&
           (transpose_b ? depth : columns) % elements == 0;
}

std::uint64_t tile_count(const Product& product, const Method& method) {
    return product.batch.count * divide_up(product.rows, method.tile.m) *
           divide_up(product.columns, method.tile.n);
}

double padded_work(const Product& product, const Method& method) {
    return static_cast<double>(tile_count(product, method) * method.tile.m * method.tile.n) *
           static_cast<double>(round_up(product.depth, method.tile.k));
}

std::function<void()> prepare(const Product& product, const Choice& choice) {
    // The stream estimates a dispatch's time from its number of threads, and cannot see the depth.
    // So a product that takes a large part of a batch's time is submitted at once.
    const bool is_long = padded_work(product, choice.method) >=
                         static_cast<double>(choice.rate) * vulkan::max_batch_seconds / 8;
    return [dispatches = Planner(product, choice).plan(), is_long] {
        for (const Dispatch& one : dispatches) one.run();
        if (is_long) end_piece(dispatches.front().kernel.device());
    };
}

}  // namespace pumice::ops
