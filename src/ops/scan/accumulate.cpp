// One long sum of 32-bit numbers goes to the tuned kernel of scan.cpp, and every other scan to
// shaders/lines.comp, which explains the terms.

#include "ops/scan/accumulate.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "array/index_width.hpp"
#include "array/library.hpp"
#include "ops/kernels.hpp"
#include "ops/packed_arrays.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

using array::Reducer;

/// One invocation scans a line up to this long.
constexpr std::uint64_t longest_serial_line = 32;
/// One line beyond this length is worth the tuned kernel's larger tiles.
constexpr std::uint64_t shortest_tuned_line = 4096;
/// This keeps a workgroup short, and its loops within the limit of old lavapipe.
constexpr std::uint64_t most_tiles_in_span = 1024;
/// Fewer elements gain too little from 16-byte accesses to be worth a kernel of their own.
constexpr std::uint64_t least_for_quads = 1U << 16U;

/// A Division says how the lines of a scan are shared out among workgroups and invocations.
struct Division {
    Division(const Shape& shape, std::size_t axis, Scalar type, const DeviceInfo& device);

    std::uint64_t length, inner, lines;
    std::uint64_t threads, items;
    std::uint64_t segments = 1, across = 1, spans = 1, span_length = 0, groups = 0;
};

Division::Division(const Shape& shape, std::size_t axis, Scalar type, const DeviceInfo& device)
    : length(shape[axis]),
      inner(product(std::span(shape).subspan(axis + 1))),
      lines(product(shape) / length),
      threads(std::bit_floor(std::min(256U, max_threads(device)))),
      items(size_of(type) == 16 ? 4 : 8) {
    const bool on_cpu = device.kind == DeviceKind::cpu;
    const std::uint64_t wanted_threads = on_cpu ? 1U << 12U : 1U << 18U;
    const std::uint64_t runs = divide_up(length, items), widest = std::bit_floor(inner);
    if (length > longest_serial_line) {
        // A GPU's neighbouring invocations must read neighbouring memory: other lines if there are
        // enough side by side, and otherwise other segments.
        segments = std::min(threads / std::min<std::uint64_t>(widest, 16), std::bit_ceil(runs));
        if (on_cpu || widest >= 16)
            segments = std::min(segments, std::bit_ceil(divide_up(wanted_threads, lines)));
    }
    across = std::min(widest, threads / segments);

    const std::uint64_t span_groups = divide_up(lines, threads / segments);
    const std::uint64_t tiles = divide_up(runs, segments);
    // More spans fill the device, but the data is then read twice, and each span combines the
    // totals of all before it.
    const std::uint64_t wanted_spans = wanted_threads / threads / span_groups;
    if (tiles > 4 && wanted_spans >= 4) spans = std::min(wanted_spans, 32 * segments);
    // If the data is read twice anyway, shorter spans let each piece of a long scan fill the
    // device.
    const std::uint64_t most_tiles =
        most_tiles_in_span / (spans > 1 && segments == threads ? 8 : 1);
    span_length = std::min(divide_up(tiles, spans), most_tiles) * segments * items;
    spans = divide_up(length, span_length);
    groups = spans * span_groups;
}

const array::Routine& routine_for(Reducer reducer, Scalar type) {
    constexpr std::array names{"add", "multiply", "minimum", "maximum"};
    const char* name = names.at(static_cast<std::size_t>(reducer));
    if (const array::Routine* routine = array::find_routine(name, type)) return *routine;
    throw TypeError(text::cat("Cannot accumulate ", name_of(type), " with '", name, "'."));
}

Buffer scan_lines(Reducer reducer, const Buffer& source, std::size_t axis) {
    const Device device = source.device();
    const Scalar type = source.dtype()->scalar, real = real_type_of(type);
    const Division division(source.shape(), axis, type, device.info());
    const bool serial = division.segments == 1 && division.spans == 1;
    const bool scaled = reducer == Reducer::product && is_float(real) && !serial;
    const std::uint64_t partial_size = std::uint64_t{size_of(type)} * (scaled ? 2 : 1);
    const bool wide = array::needs_wide_indices(source.count(), device.info());
    const bool quads = source.count() >= least_for_quads && division.inner == 1 &&
                       (division.lines == 1 || division.length * size_of(type) % 16 == 0) &&
                       source.offset() % 16 == 0 && device.info().has("bufferDeviceAddress");
    Buffer target = new_array(type, source.shape(), device);

    const auto run = [&](std::string_view stage, std::span<const Buffer> results) {
        const Kernel kernel =
            array_kernel_for({"scan/lines.comp",
                              {{"STAGE", stage},
                               {"THREADS", division.threads},
                               {"ITEMS", division.items},
                               {"OPERATION", routine_for(reducer, type).name},
                               {"Number", array::glsl_type_of(type)},
                               {"NUMBER_SIZE", size_of(type)},
                               {"Index", array::glsl_index_type(wide)},
                               {"QUADS", quads},
                               {"FROM_WORDS", text::cat("from_words_", array::suffix_of(type))},
                               {"TO_WORDS", text::cat("to_words_", array::suffix_of(type))},
                               {"SCALED", scaled},
                               {"DOUBLE", real == Scalar::f64},
                               {"COMPLEX", is_complex(type)}}},
                             device);
        runtime::ArrayArguments arguments(device.info());
        arguments.add(std::uint32_t{0});
        arguments.add_array(source, false);
        for (const Buffer& array : results) arguments.add_array(array, &array == results.data());
        for (const std::uint64_t number : {division.lines, division.length, division.inner})
            add_index(arguments, number, wide);
        for (const std::uint64_t number :
             {division.segments, division.across, division.spans, division.span_length})
            arguments.add(static_cast<std::uint32_t>(number));
        const std::uint64_t group_bytes =
            2 * partial_size * division.span_length * division.threads / division.segments;
        dispatch_in_pieces(kernel, arguments, division.groups, group_bytes, device);
    };

    if (division.spans == 1) {
        run(serial ? "SERIAL" : "ALONE", {&target, 1});
    } else {
        const Buffer totals =
            new_array(Scalar::u32, {division.spans * division.lines * partial_size / 4}, device);
        run("TOTALS", {&totals, 1});
        run("OFFSETS", std::array{target, totals});
    }
    return target;
}

}  // namespace

Buffer accumulate(Reducer reducer, const Buffer& x, std::size_t axis) {
    const Scalar type = x.dtype()->scalar;
    const Shape& shape = x.shape();
    if (x.count() == 0 || shape[axis] == 1) return array::convert(x, type, shape, x.device());
    const bool logical = type == Scalar::boolean;
    if (logical && reducer == Reducer::sum) reducer = Reducer::max;
    const Scalar computed = logical ? Scalar::u32 : array::computed_as(type);
    const Buffer source = packed_as(x, computed);

    const bool tuned = reducer == Reducer::sum && size_of(computed) == 4 &&
                       shape[axis] == x.count() && x.count() > shortest_tuned_line;
    // Sums of integers are the same in any order, so only floats need the method of fixed order.
    const Buffer result =
        tuned ? packed_part(scan(source, {.method = is_float(computed) ? "passes" : ""}), shape)
              : scan_lines(reducer, source, axis);
    return packed_as(result, type);
}

}  // namespace pumice::ops
