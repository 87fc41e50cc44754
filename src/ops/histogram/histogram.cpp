#include "ops/histogram/histogram.hpp"

#include <algorithm>
#include <bit>

#include "array/array.hpp"
#include "array/library.hpp"
#include "ops/kernels.hpp"
#include "ops/packed_arrays.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

/// This many workgroups fill a large GPU. Each writes a row of sums, so more only cost time.
constexpr std::uint64_t wanted_groups = 512;
/// This keeps a workgroup short, and its loops within the limit of old lavapipe.
constexpr std::uint64_t most_values_per_thread = 1024;

bool adds_atomically(Scalar type, const DeviceInfo& device) {
    if (!is_float(type)) return true;
    return device.has(type == Scalar::f64 ? "shaderSharedFloat64AtomicAdd"
                                          : "shaderSharedFloat32AtomicAdd");
}

/// Returns the type in which the device can sum these weights in shared memory. As in NumPy, floats
/// are summed in float64, if it can.
std::optional<Scalar> sum_type(Scalar weight, const DeviceInfo& device) {
    const bool sums_doubles =
        device.has("shaderFloat64") &&
        (adds_atomically(Scalar::f64, device) ||
         (device.has("shaderInt64") && device.has("shaderSharedInt64Atomics")));
    if (is_float(weight) && sums_doubles) return Scalar::f64;
    return size_of(weight) == 4 ? std::optional(weight) : std::nullopt;
}

}  // namespace

std::optional<Buffer> shared_histogram(const Buffer& values, std::uint64_t bins,
                                       const std::optional<Buffer>& edges,
                                       const std::optional<Buffer>& weights) {
    const Device device = values.device();
    const DeviceInfo& info = device.info();
    const Scalar value = array::computed_as(values.dtype()->scalar);
    const Scalar weight = weights ? array::computed_as(weights->dtype()->scalar) : Scalar::i32;
    const std::optional<Scalar> sum = sum_type(weight, info);
    if (!sum) return std::nullopt;
    // A few capacities serve all numbers of bins.
    const std::uint64_t capacity =
        std::min<std::uint64_t>(std::bit_ceil(std::max<std::uint64_t>(bins, 1024)),
                                info.limits.max_shared_memory / size_of(*sum));
    if (bins > capacity) return std::nullopt;
    const std::uint64_t copies = std::bit_floor(std::min<std::uint64_t>(capacity / bins, 32));

    const std::uint64_t count = values.count(), threads = std::min(512U, max_threads(info));
    const std::uint64_t span_length =
        round_up(std::min(std::max({divide_up(count, wanted_groups), 8 * threads, 2 * bins}),
                          most_values_per_thread * threads),
                 threads);
    const std::uint64_t groups = divide_up(count, span_length);
    const Kernel kernel =
        array_kernel_for({"histogram/histogram.comp",
                          {{"THREADS", threads},
                           {"CAPACITY", capacity},
                           {"EDGES", edges.has_value()},
                           {"WEIGHTED", weights.has_value()},
                           {"SWAPS", !adds_atomically(*sum, info)},
                           {"LESS_EQUAL", text::cat("less_equal_", array::suffix_of(value))},
                           {"Value", array::glsl_type_of(value)},
                           {"VALUE_SIZE", size_of(value)},
                           {"Weight", array::glsl_type_of(weight)},
                           {"WEIGHT_SIZE", size_of(weight)},
                           {"Sum", array::glsl_type_of(*sum)},
                           {"SUM_SIZE", size_of(*sum)}}},
                         device);

    // The arguments do not keep their arrays alive.
    const Buffer source = packed_as(values, value);
    const Buffer packed_edges = edges ? packed_as(*edges, value) : source;
    const Buffer packed_weights = weights ? packed_as(*weights, weight) : source;
    const Buffer sums = new_array(*sum, {groups, bins}, device);
    runtime::ArrayArguments arguments(info);
    arguments.add(std::uint32_t{0});
    arguments.add_array(source, false);
    arguments.add_array(sums, true);
    if (edges) arguments.add_array(packed_edges, false);
    if (weights) arguments.add_array(packed_weights, false);
    for (const std::uint64_t number : {count, bins, span_length, copies})
        arguments.add(static_cast<std::uint32_t>(number));
    // Values that meet in one bin are added one at a time, which takes longer than reading them.
    dispatch_in_pieces(kernel, arguments, groups, 64 * span_length, device);
    return groups == 1 ? packed_part(sums, {bins})
                       : array::reduce(array::Reducer::sum, sums, 1, *sum);
}

}  // namespace pumice::ops
