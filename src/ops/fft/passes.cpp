#include "ops/fft/passes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "array/index_width.hpp"
#include "ops/fft/tables.hpp"
#include "ops/packed_arrays.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::ops::fft {
namespace {

using text::cat;
using Factors = std::vector<std::uint32_t>;

/// The largest prime with a butterfly in registers.
constexpr std::uint32_t max_tuned_prime = 13;
/// The largest prime for which direct sums are both faster than Bluestein's algorithm and as exact.
constexpr std::uint32_t max_prime = 61;
/// Arrays of fewer elements take the general kernel, and so never wait for a compiler.
constexpr std::uint64_t min_tuned_count = 1 << 16;
/// The bytes of each half of the general kernel's shared memory, which every device has.
constexpr std::uint32_t general_memory = 8192;

/// Returns the prime factors of `length` up to `max_prime`, the largest first, and divides by them.
Factors take_small_factors(std::uint64_t& length) {
    Factors primes;
    for (std::uint32_t prime = 2; prime <= max_prime && length > 1; ++prime) {
        for (; length % prime == 0; length /= prime) primes.push_back(prime);
    }
    std::ranges::reverse(primes);
    return primes;
}

/// Groups primes into a few lengths of at most `limit` that are about equal.
Factors split(std::span<const std::uint32_t> primes, std::uint32_t limit) {
    if (primes.empty()) return {};
    for (std::size_t count = 1;; ++count) {
        Factors lengths(count, 1);
        const auto place = [&](std::uint32_t prime) {
            return (*std::ranges::min_element(lengths) *= prime) <= limit;
        };
        if (std::ranges::all_of(primes, place)) return lengths;
    }
}

/// Returns the radices of a pass's stages: powers of two up to 2^`max_bits`, then the odd primes.
Factors radices_of(std::uint32_t length, std::uint32_t max_bits) {
    auto bits = static_cast<std::uint32_t>(std::countr_zero(length));
    std::uint64_t odd = length >> bits;
    Factors radices;
    for (std::uint64_t stages = divide_up(bits, max_bits); stages > 0; --stages) {
        const auto taken = static_cast<std::uint32_t>(divide_up(bits, stages));
        radices.push_back(1U << taken);
        bits -= taken;
    }
    for (const std::uint32_t prime : take_small_factors(odd)) radices.push_back(prime);
    return radices;
}

/// Returns the elements of shared memory that a column of the tuned kernel takes.
std::uint32_t pitch_of(std::uint32_t length) { return (length + (length / 16)) | 1U; }

/// A Pass is one dispatch of a transform.
struct Pass {
    std::uint32_t length;
    bool tuned;
};

/// A Transform plans and records the passes for one Batch.
class Transform {
public:
    Transform(Batch batch, Direction direction)
        : batch_(std::move(batch)),
          direction_(direction),
          device_(batch_.data.device()),
          wide_(batch_.is_wide()),
          element_size_(size_of(batch_.type)),
          capacity_(std::min(device_.info().limits.max_shared_memory, 48U << 10U) / element_size_) {
    }

    Batch run(double scale) {
        for (const Pass& pass : plan())
            record(pass, done_ * pass.length == batch_.length ? scale : 1);
        return batch_;
    }

private:
    std::vector<Pass> plan() const {
        if (batch_.length == 1) return {{1, false}};
        std::uint64_t rest = batch_.length;
        const Factors primes = take_small_factors(rest);
        const auto first_tuned = std::ranges::find_if(primes, [&](std::uint32_t prime) {
            return prime <= max_tuned_prime && batch_.count() >= min_tuned_count;
        });

        // A pass over columns must fit enough of them side by side to use whole sectors of memory.
        const bool whole_rows = batch_.inner == 1 && first_tuned == primes.begin() &&
                                batch_.length < capacity_ &&
                                pitch_of(static_cast<std::uint32_t>(batch_.length)) <= capacity_;
        const std::uint32_t limit = whole_rows ? capacity_ : capacity_ / min_tile() * 15 / 16;

        std::vector<Pass> passes;
        for (const std::uint32_t length : split({first_tuned, primes.end()}, limit))
            passes.push_back({length, true});
        for (const std::uint32_t length : split({primes.begin(), first_tuned}, general_capacity()))
            passes.push_back({length, false});
        return passes;
    }

    std::uint32_t min_tile() const { return 64 / element_size_; }
    std::uint32_t general_capacity() const { return general_memory / element_size_; }
    std::uint64_t source_stride(const Pass& pass) const {
        return batch_.length / pass.length * batch_.inner;
    }
    std::uint64_t target_stride() const { return done_ * batch_.inner; }

    /// Returns how many columns a workgroup transforms.
    std::uint32_t tile_of(const Pass& pass) const {
        if (!pass.tuned) return std::max(general_threads(device_.info()) / pass.length, 1U);
        constexpr std::uint32_t tile_size = 16 << 10;
        const std::uint32_t wanted =
            std::max(tile_size / element_size_ / pass.length,
                     source_stride(pass) == 1 && done_ == 1 ? 1 : 2 * min_tile());
        return std::bit_floor(std::min({wanted, capacity_ / pitch_of(pass.length), 256U}));
    }

    Kernel general_kernel() const {
        const DeviceInfo& info = device_.info();
        return kernel_for(
            variant_for("fft/fft_general.comp", batch_.type, wide_, general_threads(info), info)
                .define({{"CAPACITY", general_capacity()}}),
            device_);
    }

    Kernel tuned_kernel(const Pass& pass, const Factors& radices) const {
        const DeviceInfo& info = device_.info();
        const std::uint32_t tile = tile_of(pass);
        const std::uint64_t butterflies = tile * pass.length / std::ranges::max(radices);
        const auto threads = static_cast<std::uint32_t>(
            std::min<std::uint64_t>({round_up(butterflies, 32), 512, max_threads(info)}));
        Variant variant = variant_for("fft/fft_tuned.comp", batch_.type, wide_, threads, info);
        variant.define({{"LENGTH", pass.length},
                        {"TILE", tile},
                        {"PITCH", pitch_of(pass.length)},
                        {"READS_ROWS", source_stride(pass) == 1},
                        {"WRITES_ROWS", target_stride() == 1}});
        std::string& stages = variant.includes["stages.glsl"];
        std::uint32_t done = 1, twiddles = 0;
        for (const std::uint32_t radix : radices) {
            stages += cat("#define RADIX ", radix, "\n#define DONE ", done, "\n#define TWIDDLES ",
                          twiddles, "\n#include \"stage.glsl\"\n");
            twiddles += radix + ((radix - 1) * done);
            done *= radix;
        }
        return kernel_for(variant, device_);
    }

    /// Returns the twiddle factors within a pass, in the order that its kernel describes.
    static Table stage_twiddles(const Pass& pass, const Factors& radices) {
        Table table;
        std::uint64_t done = 1;
        for (const std::uint32_t radix : pass.tuned ? radices : Factors{pass.length}) {
            for (std::uint32_t i = 0; i < radix; ++i) table.push_back(root_of_unity(i, radix));
            for (std::uint64_t i = 1; pass.tuned && i < radix; ++i) {
                for (std::uint64_t k = 0; k < done; ++k)
                    table.push_back(root_of_unity(i * k, done * radix));
            }
            done *= radix;
        }
        return table;
    }

    void record(const Pass& pass, double scale) {
        const Factors radices = radices_of(pass.length, pass.tuned ? 4 : 2);
        const std::uint64_t order = done_ == 1 ? 1 : done_ * pass.length;
        // The roots that join the passes follow the stages' twiddle factors.
        std::uint32_t roots = pass.length;
        if (pass.tuned) {
            roots -= 1;
            for (const std::uint32_t radix : radices) roots += radix;
        }
        const Buffer table =
            cached_table(cat(pass.tuned ? "tuned " : "general ", pass.length, " ", order),
                         batch_.type, device_, [&](const Device& owner) {
                             Table values = stage_twiddles(pass, radices);
                             append_roots(values, order);
                             return upload(values, batch_.type, owner);
                         });

        Batch target = batch_.empty_with_length(batch_.length);
        runtime::ArrayArguments arguments =
            arguments_for(batch_, target, table, scale, device_.info());
        const std::uint64_t columns = batch_.count() / pass.length;
        for (const std::uint64_t number :
             {columns, source_stride(pass), target_stride(), batch_.inner})
            add_index(arguments, number, wide_);
        arguments.add<std::uint32_t>(direction_ == Direction::inverse ? 1 : 0);
        arguments.add(roots);
        arguments.add(fine_bits(order));
        if (!pass.tuned) {
            std::array<std::uint8_t, 8> bytes{};
            for (std::size_t i = 0; i < radices.size(); ++i)
                bytes.at(i) = static_cast<std::uint8_t>(radices[i]);
            arguments.add(pass.length);
            arguments.add(tile_of(pass));
            arguments.add(bytes);
        }
        // The general kernel's direct sums take as long as moving the points several times.
        const std::uint64_t tile = tile_of(pass), moves = pass.tuned ? 2 : 16;
        dispatch_in_pieces(pass.tuned ? tuned_kernel(pass, radices) : general_kernel(), arguments,
                           divide_up(columns, tile), moves * tile * pass.length * element_size_,
                           device_);
        batch_ = std::move(target);
        done_ *= pass.length;
    }

    Batch batch_;
    Direction direction_;
    Device device_;
    bool wide_;
    std::uint32_t element_size_;
    /// The elements that fit in the tuned kernel's shared memory.
    std::uint32_t capacity_;
    /// The length of the transforms that the passes so far have made.
    std::uint64_t done_ = 1;
};

}  // namespace

bool Batch::is_wide() const { return array::needs_wide_indices(count(), data.device().info()); }

Batch Batch::empty_with_length(std::uint64_t new_length) const {
    const std::uint64_t elements = checked_multiply(outer * inner, new_length);
    return {Buffer::empty({elements}, scalar_type(type), data.device()), type, outer, new_length,
            inner};
}

Variant variant_for(std::string_view file, Scalar type, bool wide, std::uint32_t threads,
                    const DeviceInfo& device) {
    Variant variant(file, {{"DOUBLE", type == Scalar::c128},
                           {"THREADS", threads},
                           {"Index", array::glsl_index_type(wide)}});
    variant.includes["arrays.glsl"] = runtime::array_declarations(device);
    return variant;
}

std::uint32_t general_threads(const DeviceInfo& device) {
    return std::min(max_threads(device), 256U);
}

runtime::ArrayArguments arguments_for(const Batch& source, const Batch& target, const Buffer& table,
                                      double scale, const DeviceInfo& device) {
    runtime::ArrayArguments arguments(device);
    arguments.add(std::uint32_t{0});
    arguments.add_array(source.data, false);
    arguments.add_array(target.data, true);
    arguments.add_array(table, false);
    if (source.type == Scalar::c128) {
        arguments.add(scale);
    } else {
        arguments.add(static_cast<float>(scale));
    }
    return arguments;
}

bool has_small_factors(std::uint64_t length) {
    take_small_factors(length);
    return length == 1;
}

Batch run_passes(Batch batch, Direction direction, double scale) {
    return Transform(std::move(batch), direction).run(scale);
}

}  // namespace pumice::ops::fft
