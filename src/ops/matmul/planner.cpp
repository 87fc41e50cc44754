// Turns a Product and a Method into a Plan.

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ops/kernels.hpp"
#include "ops/matmul/estimates.hpp"
#include "ops/matmul/plan.hpp"
#include "ops/pieces.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "vulkan/stream/batch_duration.hpp"

namespace pumice::ops {
namespace {

using Family = Method::Family;

std::uint32_t to_u32(std::uint64_t number) { return static_cast<std::uint32_t>(number); }

Plan::Arguments arguments_for(const Product& product, std::uint64_t splits) {
    return {.batch_shape = product.batch.shape,
            .a_steps = product.batch.a_steps,
            .b_steps = product.batch.b_steps,
            .rows = to_u32(product.rows),
            .columns = to_u32(product.columns),
            .depth = to_u32(product.depth),
            .splits = to_u32(splits)};
}

Variant variant_for(std::string_view kernel, Scalar input, Scalar output,
                    const DeviceInfo& device) {
    return Variant(text::cat("matmul/matmul_", kernel, ".comp"),
                   {{"INPUT", type_macro(input)},
                    {"OUTPUT", type_macro(output)},
                    {"STORE_WORDS", !stores(output, device)}});
}

/// Sets up a kernel with shaders/matmul_slices.glsl for `items` blocks of the method's `part`, and
/// returns the number of its workgroups.
std::uint64_t share_items(const Product& product, const Method& method, std::uint64_t items,
                          Variant& variant, Plan::Arguments& arguments) {
    variant.define({{"THREADS", method.threads},
                    {"PART_M", method.part.m},
                    {"PART_N", method.part.n},
                    {"SLICED", method.slices > 1},
                    {"ALIGNED_OUTPUT", product.columns % 4 == 0 && method.part.n % 4 == 0}});
    arguments.slice_bits = std::countr_zero(method.slices);
    arguments.item_count = to_u32(items);
    return divide_up(items, method.threads / method.slices);
}

/// Returns the step that adds `count` matrices of partial sums for each product of the batch.
Plan::Step sum_step(const Product& product, Scalar input, std::uint64_t count, Plan::Role source) {
    const Device device = product.c.device();
    const DeviceInfo& info = device.info();
    const bool many = product.batch.count * product.rows * product.columns >= busy_threads(info);
    const Method::Extent part{1, many ? 4U : 1U};
    Method method{Family::direct, part, part, {}, slicing_threads(info)};
    const std::uint64_t items = tile_count(product, method);
    while (method.slices < method.threads && 4 * std::uint64_t{method.slices} < count &&
           items * method.slices < busy_threads(info)) {
        method.slices *= 2;
    }
    Variant variant = variant_for("sum", input, product.output(), info);
    Plan::Arguments arguments = arguments_for(product, count);
    const std::uint64_t groups = share_items(product, method, items, variant, arguments);
    const std::uint64_t group_bytes =
        (count + 1) * size_of(sum_type(input)) * part.n * method.threads / method.slices;
    return {product.epilogue.kernel_for(variant, device),
            {source, source, Plan::c},
            arguments,
            groups,
            1,
            items_per_piece(group_bytes, 1, info)};
}

class Planner {
public:
    Planner(const Product& product, const Choice& choice)
        : product_(product),
          method_(choice.method),
          device_(product.c.device()),
          piece_work_(static_cast<std::uint64_t>(static_cast<double>(choice.rate) *
                                                 vulkan::max_batch_seconds)),
          tiles_(tile_count(product, method_)),
          group_sums_(std::uint64_t{method_.tile.m} * method_.tile.n *
                      (method_.family == Family::direct ? method_.threads / method_.slices : 1)),
          split_depth_(split_depth()),
          splits_(divide_up(product.depth, split_depth_)) {}

    Plan plan() && {
        // Each of these takes an H200 about 10 us.
        const std::uint64_t bytes =
            product_.operand_bytes() + (results() * size_of(product_.output()));
        const double work = method_.uses_cooperative_matrices() ? 1e9 : 2e8;
        plan_.is_substantial = bytes >= 24 << 20 || product_.work() >= work;
        plan_.is_long = padded_work(product_, method_) >= static_cast<double>(piece_work_) / 8;
        if (splits_ > 0 && method_.family == Family::packed) add_packing();
        if (splits_ == 1) {
            add_product(Plan::c, product_.output(), product_.epilogue);
            return std::move(plan_);
        }
        // At depth 0 there are no partial sums, and adding none gives the epilogue its zeros.
        const Scalar sum = sum_type(product_.input());
        const std::uint64_t count = std::max<std::uint64_t>(results() * splits_, 1);
        const DeviceInfo& info = device_.info();
        const std::uint64_t most = info.has("bufferDeviceAddress")
                                       ? std::numeric_limits<std::uint32_t>::max()
                                       : info.limits.max_storage_binding / size_of(sum);
        if (count > most) {
            throw LimitError(text::cat("matmul: on ", info.name, ", this product needs ", count,
                                       " partial sums, and the limit is ", most,
                                       ". Work in parts."));
        }
        plan_.bytes[Plan::partial_sums] = count * size_of(sum);
        if (splits_ > 0) add_product(Plan::partial_sums, sum, {});
        plan_.steps.push_back(sum_step(product_, product_.input(), splits_, Plan::partial_sums));
        return std::move(plan_);
    }

private:
    std::uint64_t results() const {
        return product_.batch.count * product_.rows * product_.columns;
    }

    /// Returns the depth of each split. A product with few tiles is split to keep the device busy,
    /// and so is one that is too deep for one workgroup.
    std::uint64_t split_depth() const {
        const std::uint64_t wanted = best_splits(product_, method_, device_.info());
        // Old versions of lavapipe silently end an invocation's loops after 65,535 iterations.
        const std::uint64_t most = device_.info().kind == DeviceKind::cpu
                                       ? std::uint64_t{16384} * method_.slices
                                       : max_depth_on_gpu();
        return round_up(std::clamp<std::uint64_t>(divide_up(product_.depth, wanted), 1, most),
                        method_.tile.k);
    }

    /// Returns the depth at which a piece still has enough workgroups to reach the device's rate,
    /// or more if the partial sums would not fit in a binding.
    std::uint64_t max_depth_on_gpu() const {
        constexpr std::uint64_t min_groups = 32;
        const std::uint64_t result_bytes = results() * size_of(sum_type(product_.input()));
        const std::uint64_t max_splits =
            std::max<std::uint64_t>(device_.info().limits.max_storage_binding / result_bytes, 1);
        return std::max({piece_work_ / (min_groups * group_sums_),
                         divide_up(product_.depth, max_splits), std::uint64_t{512}});
    }

    /// Returns the variant of a kernel that reads the operands as they are stored.
    Variant variant(std::string_view kernel, Scalar output) const {
        return variant_for(kernel, product_.input(), output, device_.info())
            .define({{"TRANSPOSE_A", product_.transpose_a},
                     {"TRANSPOSE_B", product_.transpose_b},
                     {"ALIGNED_A", product_.a_is_aligned()},
                     {"ALIGNED_B", product_.b_is_aligned()},
                     {"ALIGNED_OUTPUT", product_.columns % 4 == 0},
                     {"TILE_M", method_.tile.m},
                     {"TILE_N", method_.tile.n},
                     {"TILE_K", method_.tile.k},
                     {"PART_M", method_.part.m},
                     {"PART_N", method_.part.n}});
    }

    void define_fragments(Variant& variant, std::uint32_t subgroups) const {
        const Method::Extent& fragment = method_.fragment;
        const std::uint32_t shortest_line =
            std::min({fragment.m, fragment.n, fragment.k}) * size_of(product_.input());
        variant.with_subgroups(subgroups, device_.info())
            .define({{"FRAGMENT_M", fragment.m},
                     {"FRAGMENT_N", fragment.n},
                     {"FRAGMENT_K", fragment.k},
                     {"CHUNK_BYTES", std::min(shortest_line, 16U)}});
    }

    void define_workgroup(Variant& variant, Scalar output) const {
        const Scalar sum = sum_type(product_.input());
        const bool aligned = product_.a_is_aligned() && product_.b_is_aligned();
        variant.define(
            {{"THREADS", method_.threads},
             {"ALIGNED_A", aligned},
             {"ALIGNED_B", aligned},
             {"ALIGNED_OUTPUT", product_.columns % 8 == 0},
             {"INSIDE",
              aligned && product_.rows >= method_.tile.m && product_.columns >= method_.tile.n},
             {"MATRIX_STORE", output == sum || (sum == Scalar::f32 && output == Scalar::f16 &&
                                                computes_with(output, device_.info()))}});
    }

    void define_direct(Variant& variant) const {
        const std::uint32_t bytes = size_of(product_.input());
        const std::uint32_t chunk = method_.tile.k / method_.slices;
        // A block that is narrower than a chunk may start anywhere in one.
        const bool a_whole = !product_.transpose_a || method_.part.m % chunk == 0;
        const bool b_whole = product_.transpose_b || method_.part.n % chunk == 0;
        variant.define({{"TILE_K", chunk},
                        {"CHUNK_BYTES", chunk * bytes},
                        {"ALIGNED_A", product_.a_is_aligned() && a_whole},
                        {"ALIGNED_B", product_.b_is_aligned() && b_whole},
                        {"STAGES", method_.stages},
                        {"SLICES_FIRST", reads_along_depth(product_)}});
    }

    void add_packing() {
        const Method::Extent& part = method_.part;
        Variant packing = variant("pack", sum_type(product_.input()));
        packing.define({{"TILE_M", part.m}, {"TILE_N", part.n}, {"ALIGNED_OUTPUT", 0}});
        define_fragments(packing, method_.tile.k / method_.fragment.k);
        const Batch& batch = product_.batch;
        const std::uint64_t steps = divide_up(product_.depth, method_.tile.k);
        Plan::Arguments arguments = arguments_for(product_, 1);
        arguments.a_groups =
            to_u32(batch.matrices(batch.a_steps) * divide_up(product_.rows, part.m) * steps);
        const std::uint64_t b_groups =
            batch.matrices(batch.b_steps) * divide_up(product_.columns, part.n) * steps;
        const std::uint64_t group_bytes =
            std::uint64_t{2} * part.n * method_.tile.k * size_of(product_.input());
        arguments.b_panels = to_u32(b_panels_offset(product_, method_) / 16);
        plan_.bytes[Plan::panels] = panel_bytes(product_, method_);
        plan_.steps.push_back({Epilogue().kernel_for(packing, device_),
                               {Plan::a, Plan::b, Plan::panels},
                               arguments,
                               arguments.a_groups + b_groups,
                               1,
                               items_per_piece(group_bytes, 1, device_.info())});
    }

    void add_product(Plan::Role target, Scalar output, const Epilogue& epilogue) {
        Variant multiplying = variant(method_.family_name(), output);
        Plan::Arguments arguments = arguments_for(product_, splits_);
        arguments.split_depth = to_u32(std::min(split_depth_, product_.depth));
        std::vector<Plan::Role> bindings{Plan::a, Plan::b, target};
        std::uint64_t x = tiles_ / product_.batch.count, y = product_.batch.count * splits_;
        switch (method_.family) {
            case Family::packed:
                // One kernel serves every form of the operands.
                multiplying.define(
                    {{"TRANSPOSE_A", 0}, {"TRANSPOSE_B", 0}, {"ALIGNED_A", 1}, {"ALIGNED_B", 1}});
                bindings = {Plan::panels, Plan::panels, target};
                arguments.b_panels = plan_.steps.front().arguments.b_panels;
                [[fallthrough]];
            case Family::streamed:
            case Family::subgroup:
                define_fragments(multiplying,
                                 method_.threads / subgroups_for(device_.info()).lanes);
                break;
            case Family::workgroup:
                define_workgroup(multiplying, output);
                break;
            case Family::tiled:
                multiplying.define({{"STAGES", method_.stages}});
                break;
            case Family::direct:
                define_direct(multiplying);
                x = share_items(product_, method_, tiles_, multiplying, arguments);
                y = splits_;
        }
        const std::uint64_t group_work =
            group_sums_ * std::min(split_depth_, round_up(product_.depth, method_.tile.k));
        plan_.steps.push_back({epilogue.kernel_for(multiplying, device_), std::move(bindings),
                               arguments, x, y,
                               std::max<std::uint64_t>(piece_work_ / group_work, 1)});
    }

    const Product& product_;
    const Method& method_;
    Device device_;
    /// The most multiply-adds that one piece may have.
    std::uint64_t piece_work_;
    std::uint64_t tiles_;
    /// How many results one workgroup computes.
    std::uint64_t group_sums_;
    std::uint64_t split_depth_, splits_;
    Plan plan_;
};

}  // namespace

Plan plan_for(const Product& product, const Choice& choice) {
    return Planner(product, choice).plan();
}

Plan plan_for_sum(const Product& product, Scalar input, std::uint64_t count) {
    return {.steps = {sum_step(product, input, count, Plan::a)}};
}

}  // namespace pumice::ops
