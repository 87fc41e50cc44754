// Runs a pass of weighted sums. shaders/weighted_sums.comp explains the terms.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "array/array.hpp"
#include "array/library.hpp"
#include "ops/filter/launch.hpp"
#include "ops/packed_arrays.hpp"
#include "ops/recipes.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/environment.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::ops::filter {
namespace {

/// The lengths of chunk that have a kernel. They fit the usual windows, and Gaussians whose sigma
/// is 1, 2 or 3.
constexpr std::array<std::uint64_t, 5> chunk_lengths{3, 5, 9, 17, 25};
/// A GPU reads this many neighbouring lines together. Fewer than half as many waste too much of
/// each read, and are staged.
constexpr std::uint64_t band_lines = 32, max_staged_lines = 15;

/// Returns the GLSL that gives the value of an element whose bits are in the uvec4 `words`.
std::string decoding(Scalar type) {
    const std::string_view suffix = array::suffix_of(type);
    if (array::computed_as(type) == type) return text::cat("from_words_", suffix, "(words)");
    if (is_float(type)) return text::cat("from_bits_", suffix, "(words.x)");
    return text::cat("int(narrow_", suffix, "(", array::glsl_type_of(type), "(words.x)))");
}

/// Returns the GLSL that gives the bits of `sum`, converted from `number` to `type`, as a uvec4.
std::string encoding(Scalar number, Scalar type, const DeviceInfo& device) {
    if (is_float(type) && size_of(type) == 2)
        return text::cat("uvec4(to_bits_", array::suffix_of(type), "(float(sum)))");
    // An integer that is out of range wraps, as it does in SciPy, by way of a wider one.
    if (is_integer(type) && size_of(type) < 4) type = Scalar::i32;
    if (type == Scalar::u32 && device.has("shaderInt64")) type = Scalar::i64;
    const std::string_view to = array::suffix_of(type);
    return text::cat("to_words_", to, "(to_", to, "_", array::suffix_of(number), "(sum))");
}

struct SumsRecipe {
    /// Returns how many consecutive results of a line an invocation computes. The number is odd, so
    /// that neighbouring invocations use different banks of shared memory.
    std::uint64_t items() const { return number == Scalar::f64 ? 7 : 15; }

    Variant variant(const DeviceInfo& device) const {
        return {"filter/weighted_sums.comp",
                {{"THREADS", threads},
                 {"ITEMS", items()},
                 {"TAPS", taps},
                 {"STAGED", staged},
                 {"MAX_STAGED_LINES", max_staged_lines},
                 {"Number", array::glsl_type_of(number)},
                 {"NUMBER_WORDS", size_of(number) / 4},
                 {"TO_NUMBER", text::cat("from_words_", array::suffix_of(number))},
                 {"SOURCE_SIZE", source_size},
                 {"TARGET_SIZE", target_size},
                 {"DECODED", decoding(source)},
                 {"ENCODED", encoding(number, result, device)},
                 {"TO_INTEGER", is_integer(result)}}};
    }
    auto operator<=>(const SumsRecipe&) const = default;

    Scalar source, number, result;
    std::uint32_t source_size, target_size;
    std::uint64_t taps;
    bool staged;
};

/// Chooses the type in which to sum. Integers are truncated, so the last bit of a sum can show in
/// them, and they get SciPy's float64 if the device has it.
Scalar number_type(Scalar source, Scalar result, const DeviceInfo& device) {
    const auto exceeds_float32 = [](Scalar type) {
        return type == Scalar::f64 || (is_integer(type) && size_of(type) >= 4);
    };
    const bool needs_float64 = exceeds_float32(source) || exceeds_float32(result);
    if (!needs_float64 && !is_integer(result)) return Scalar::f32;
    if (!device.has("shaderFloat64")) {
        if (!needs_float64) return Scalar::f32;
        throw FeatureError(text::cat("Weighted sums of ",
                                     name_of(exceeds_float32(source) ? source : result),
                                     " need the feature shaderFloat64, which ", device.name,
                                     " lacks.\n  Convert to float32, or choose another device."));
    }
    for (const Scalar type : {source, result}) {
        if (exceeds_float32(type)) array::require_support(type, device);
    }
    return Scalar::f64;
}

std::uint64_t bits_of(double value, Scalar number) {
    if (number == Scalar::f64) return std::bit_cast<std::uint64_t>(value);
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

/// A ChunkTable lists the chunks of a window that have any weight, in the shader's format.
struct ChunkTable {
    ChunkTable(const Pass& pass, std::span<const Axis> axes, std::uint64_t taps, Scalar number);

    std::vector<std::uint32_t> words;
    std::uint64_t chunks = 0;
};

ChunkTable::ChunkTable(const Pass& pass, std::span<const Axis> axes, std::uint64_t taps,
                       Scalar number) {
    const std::uint64_t size = axes[0].size, columns = pass.weights.size() / size;
    for (std::uint64_t first = 0; first < size; first += taps) {
        for (std::uint64_t column = 0; column < columns; ++column) {
            const std::size_t start = words.size(), mask = start + max_window_axes;
            words.resize(mask + 1);
            const auto position = position_in_window((first * columns) + column, axes);
            for (std::size_t i = 0; i < axes.size(); ++i)
                words[start + i] = static_cast<std::uint32_t>(position.at(i) - axes[i].before);
            for (std::uint64_t tap = 0; tap < taps; ++tap) {
                double weight = first + tap < size
                                    ? pass.weights[((first + tap) * columns) + column]
                                    : Pass::unused;
                if (!std::isnan(weight)) words[mask] |= 1U << tap;
                // A weight that became zero would turn an infinity into NaN.
                constexpr double least = std::numeric_limits<float>::min();
                if (number == Scalar::f32 && weight != 0 && std::abs(weight) < least)
                    weight = std::copysign(least, weight);
                const std::uint64_t bits = bits_of(weight, number);
                words.push_back(static_cast<std::uint32_t>(bits));
                if (number == Scalar::f64) words.push_back(static_cast<std::uint32_t>(bits >> 32U));
            }
            if (words[mask] == 0) {
                words.resize(start);
            } else {
                ++chunks;
            }
        }
    }
    // An array of a kernel cannot be empty.
    if (words.empty()) words.push_back(0);
}

/// Returns the relative error that rounding may leave in a sum of this many terms of one sign.
float rounding_error(std::uint64_t terms, Scalar number) {
    const double epsilon = number == Scalar::f64 ? std::numeric_limits<double>::epsilon()
                                                 : std::numeric_limits<float>::epsilon();
    return static_cast<float>(epsilon * (3 + (std::sqrt(static_cast<double>(terms)) / 4)));
}

}  // namespace

void run_sums(const Pass& pass, const Buffer& source, const Buffer& target) {
    const Device device = source.device();
    const DeviceInfo& info = device.info();
    const Scalar type = source.dtype()->scalar, number = number_type(type, pass.result, info);
    const std::vector<Axis> axes = axes_of(pass, source.shape());
    const Axis& along = axes[0];

    // Weights such as 1/9 often give a whole number but for rounding, which then decides what is
    // left after truncation. With chunks of one tap, the kernel rounds exactly as SciPy does.
    const bool in_scipys_order =
        pass.kind == Pass::Kind::convolution && is_integer(pass.result) && number == Scalar::f64;
    const std::uint64_t even_share =
        divide_up(along.size, divide_up(along.size, chunk_lengths.back()));
    const SumsRecipe recipe{
        .source = type,
        .number = number,
        .result = pass.result,
        .source_size = element_size(source),
        .target_size = element_size(target),
        .taps = in_scipys_order ? 1 : *std::ranges::lower_bound(chunk_lengths, even_share),
        .staged = axes.size() == 1 && along.stride <= max_staged_lines &&
                  (info.kind != DeviceKind::cpu || environment_flag("PUMICE_GPU_KERNELS"))};
    const Kernel& kernel = kernel_of(recipe, device);
    const ChunkTable table(pass, axes, recipe.taps, number);
    const Buffer chunks(table.words, device);

    const std::uint64_t count = source.count(), lines = count / along.length;
    const std::uint64_t across = std::min(along.stride, band_lines);
    const std::uint64_t segments = divide_up(along.length, recipe.items());
    const std::uint64_t busy_threads = recipe.staged ? threads / across * across : threads;
    const std::uint64_t groups = divide_up(round_up(lines, across) * segments, busy_threads);

    runtime::ArrayArguments arguments =
        window_arguments(source, target, count, bits_of(pass.cval, number), axes);
    arguments.add_array(chunks, false);
    for (const std::uint64_t value : {table.chunks, lines, across, segments})
        arguments.add(static_cast<std::uint32_t>(value));
    arguments.add(in_scipys_order ? 0.0F : rounding_error(pass.weights.size(), number));
    // On a slow GPU, moving a byte takes as long as 4 multiply-adds, or half of one in float64.
    const std::uint64_t products = table.chunks * recipe.taps;
    const std::uint64_t item_bytes = recipe.source_size + recipe.target_size +
                                     (number == Scalar::f64 ? 2 * products : products / 4);
    dispatch_in_pieces(kernel, arguments, groups, threads * recipe.items() * item_bytes, device);
}

}  // namespace pumice::ops::filter
