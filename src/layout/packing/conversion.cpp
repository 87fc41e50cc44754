#include "layout/packing/conversion.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "layout/packing/simd.hpp"
#include "layout/packing/small_floats.hpp"
#include "support/numbers/byte_order.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using ConvertFunction = Conversion::ConvertFunction;

/// Compilers vectorize loops of this fixed length at any optimization level that vectorizes.
constexpr std::uint64_t lanes = 16;

template <class T>
T read(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

/// Applies `Function` to each of `count` values. Its instances are the Kernels of a Conversion.
template <class From, auto Function>
void transform(Target to, Source from, std::uint64_t count) {
    using To = decltype(Function(From{}));
    std::uint64_t i = 0;
    if (from.stride == sizeof(From) && to.stride == sizeof(To)) {
        for (; i + lanes <= count; i += lanes) {
            const std::byte* in = from.data + (i * sizeof(From));
            std::byte* out = to.data + (i * sizeof(To));
            PUMICE_INDEPENDENT_ITERATIONS
            for (std::size_t k = 0; k < lanes; ++k) {
                const To value = Function(read<From>(in + (k * sizeof(From))));
                std::memcpy(out + (k * sizeof value), &value, sizeof value);
            }
        }
    }
    for (; i < count; ++i) {
        const To value = Function(read<From>(from[i]));
        std::memcpy(to[i], &value, sizeof value);
    }
}

template <class From, class To>
To cast(From value) {
    return static_cast<To>(value);
}

template <class From, class To>
To truth(From value) {
    return value != 0 ? 1 : 0;
}

/// Calls `function` with a zero of the unsigned type that has `size` bytes, to select that type.
template <class Function>
auto with_unsigned(std::uint64_t size, const Function& function) {
    if (size == 1) return function(std::uint8_t{});
    if (size == 2) return function(std::uint16_t{});
    if (size == 4) return function(std::uint32_t{});
    return function(std::uint64_t{});
}

template <class To>
ConvertFunction cast_from_integer(Scalar from) {
    return with_unsigned(size_of(from), [&]<class Unsigned>(Unsigned) -> ConvertFunction {
        using Signed = std::make_signed_t<Unsigned>;
        // The source's sign matters only when converting to a float or to a wider integer.
        if constexpr (std::is_floating_point_v<To> || sizeof(To) > sizeof(Unsigned)) {
            if (is_signed_integer(from)) return transform<Signed, cast<Signed, To>>;
        }
        return transform<Unsigned, cast<Unsigned, To>>;
    });
}

ConvertFunction swap_kernel(std::uint64_t size) {
    return with_unsigned(size,
                         []<class T>(T) -> ConvertFunction { return transform<T, byteswap<T>>; });
}

/// Calls `function` with the SmallFloat format of `scalar`, which is a float smaller than float32.
template <class Function>
ConvertFunction with_format(Scalar scalar, const Function& function) {
    if (scalar == Scalar::f16) return function(Half{});
    if (scalar == Scalar::bf16) return function(BFloat16{});
    if (scalar == Scalar::f8e4m3) return function(Float8E4M3{});
    return function(Float8E5M2{});
}

std::uint16_t one_half(float value) {
    return static_cast<std::uint16_t>(simd::four_halves(simd::Floats{value}));
}
float one_float(std::uint16_t half) { return simd::four_floats(half)[0]; }

/// Converts four at a time where both sides are contiguous, and the rest one by one.
template <class From, auto One, class Four, auto Many>
void by_fours(Target to, Source from, std::uint64_t count) {
    const bool contiguous = from.stride == sizeof(From) && to.stride == sizeof(One(From{}));
    const std::uint64_t fours = contiguous ? count / 4 : 0;
    transform<Four, Many>({to.data, 4 * to.stride}, {from.data, 4 * from.stride}, fours);
    transform<From, One>({to[4 * fours], to.stride}, {from[4 * fours], from.stride},
                         count - (4 * fours));
}

std::uint16_t float_to_bfloat(std::uint32_t bits) {
    const bool nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
    return static_cast<std::uint16_t>(
        (nan ? bits | 0x400000U : bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
}

/// Narrows the bits of a float64 to a float32 by rounding to odd: if any dropped bit is set, so is
/// the last bit that is kept. Rounding that to a smaller float gives the same result as rounding
/// the float64 directly.
float round_to_odd(std::uint64_t bits) {
    constexpr std::uint64_t dropped = (std::uint64_t{1} << 29U) - 1;
    return static_cast<float>(
        std::bit_cast<double>((bits | ((bits & dropped) + dropped)) & ~dropped));
}

/// Returns a ConvertFunction that converts between two float types faster than SmallFloat does, or
/// null if there is none.
ConvertFunction shortcut(Scalar from, Scalar to) {
    if (simd::has_halves()) {
        if (from == Scalar::f32 && to == Scalar::f16)
            return by_fours<float, one_half, simd::Floats, simd::four_halves>;
        if (from == Scalar::f16 && to == Scalar::f32)
            return by_fours<std::uint16_t, one_float, std::uint64_t, simd::four_floats>;
    }
    if (from == Scalar::f32 && to == Scalar::bf16) return transform<std::uint32_t, float_to_bfloat>;
    return nullptr;
}

/// Copies items whose `size` is from `Size` to twice `Size` bytes, each as two copies of fixed size
/// that may overlap.
template <std::size_t Size>
void copy_short(Target to, Source from, std::uint64_t count, std::uint64_t size) {
    const std::uint64_t tail = size - Size;
    if (tail == 0) {
        PUMICE_UNROLL(4)
        for (std::uint64_t i = 0; i < count; ++i) std::memcpy(to[i], from[i], Size);
        return;
    }
    PUMICE_UNROLL(2)
    for (std::uint64_t i = 0; i < count; ++i) {
        std::memcpy(to[i], from[i], Size);
        std::memcpy(to[i] + tail, from[i] + tail, Size);
    }
}

template <class T>
void copy_scalars(Target to, Source from, std::uint64_t count) {
    copy_strided(to, from, count, sizeof(T));
}

template <class T>
void zeros(Target to, Source /*from*/, std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) std::memset(to[i], 0, sizeof(T));
}

/// Returns whether any value has one of `outside_bits` set after `bias` is added to it.
template <class T>
bool any_outside(Source from, std::uint64_t count, T bias, T outside_bits) {
    T seen = 0;
    std::uint64_t i = 0;
    if (from.stride == sizeof(T)) {
        std::array<T, lanes> sums{};
        for (; i + lanes <= count; i += lanes) {
            const std::byte* in = from.data + (i * sizeof(T));
            PUMICE_UNROLL(16)
            for (std::size_t k = 0; k < lanes; ++k) {
                sums[k] |= static_cast<T>(read<T>(in + (k * sizeof(T))) + bias);
            }
        }
        for (const T sum : sums) seen |= sum;
    }
    for (; i < count; ++i) seen |= static_cast<T>(read<T>(from[i]) + bias);
    return (seen & outside_bits) != 0;
}

/// Returns `scalar`, with a pointer replaced by the uint64 that holds it on the host.
Scalar as_number(Scalar scalar) { return scalar == Scalar::pointer ? Scalar::u64 : scalar; }

}  // namespace

bool same_bits(Scalar a, Scalar b) {
    if (is_float(b)) std::swap(a, b);
    return (a == Scalar::bf16 && b == Scalar::u16) ||
           ((a == Scalar::f8e4m3 || a == Scalar::f8e5m2) && b == Scalar::u8);
}

TypePtr part_of(const Type& complex) {
    return scalar_type(real_type_of(complex.scalar), {.swapped = complex.swapped});
}

std::uint64_t highest(Scalar integer) {
    return ~std::uint64_t{0} >>
           (64 - (8 * size_of(integer)) + (is_signed_integer(integer) ? 1 : 0));
}

std::int64_t lowest(Scalar integer) {
    return is_signed_integer(integer) ? -static_cast<std::int64_t>(highest(integer)) - 1 : 0;
}

std::string name_with_range(Scalar integer) {
    return text::cat(name_of(integer), " (", lowest(integer), " to ", highest(integer), ")");
}

void copy_strided(Target to, Source from, std::uint64_t count, std::uint64_t size) {
    if (std::cmp_equal(to.stride, size) && std::cmp_equal(from.stride, size)) {
        std::memcpy(to.data, from.data, count * size);
        return;
    }
    switch (std::bit_floor(size)) {
        case 1:
            copy_short<1>(to, from, count, size);
            break;
        case 2:
            copy_short<2>(to, from, count, size);
            break;
        case 4:
            copy_short<4>(to, from, count, size);
            break;
        case 8:
            copy_short<8>(to, from, count, size);
            break;
        case 16:
            copy_short<16>(to, from, count, size);
            break;
        case 32:
            copy_short<32>(to, from, count, size);
            break;
        default:
            for (std::uint64_t i = 0; i < count; ++i) std::memcpy(to[i], from[i], size);
    }
}

std::optional<Conversion> Conversion::between(const Type& from, const Type& to) {
    if (is_complex(from.scalar) || is_complex(to.scalar)) return std::nullopt;
    Conversion result;
    const Scalar source = result.from_ = as_number(from.scalar);
    const Scalar target = result.to_ = as_number(to.scalar);
    result.from_size_ = static_cast<std::uint8_t>(from.size);
    result.to_size_ = static_cast<std::uint8_t>(to.size);
    result.swapped_source_ = from.swapped;
    result.swapped_target_ = to.swapped;
    if (source != Scalar::boolean && (source == target || same_bits(source, target))) {
        if (from.swapped != to.swapped) result.add(swap_kernel(to.size), to.size);
        return result;
    }
    if ((is_float(source) && !is_float(target)) ||
        (is_integer(source) && target == Scalar::boolean)) {
        return std::nullopt;
    }

    if (from.swapped) result.add(swap_kernel(from.size), from.size);
    if (source == Scalar::boolean) {
        const std::uint64_t size = is_float(target) ? 1 : to.size;
        result.add(with_unsigned(from.size,
                                 [&]<class From>(From) {
                                     return with_unsigned(
                                         size, []<class To>(To) -> ConvertFunction {
                                             return transform<From, truth<From, To>>;
                                         });
                                 }),
                   size);
        if (is_float(target)) result.add_numeric(Scalar::u8, target);
    } else {
        result.add_numeric(source, target);
    }
    if (to.swapped) result.add(swap_kernel(to.size), to.size);

    if (is_integer(source) && is_integer(target)) {
        // The number of values that both types hold is a power of two, so after a bias that makes
        // them start at zero, the range test is a bit mask.
        const std::int64_t least = std::max(lowest(source), lowest(target));
        result.bias_ = 0 - static_cast<std::uint64_t>(least);
        const std::uint64_t inside = std::min(highest(source), highest(target)) + result.bias_;
        result.outside_bits_ = ~inside & (~std::uint64_t{0} >> (64 - (8 * from.size)));
    }
    return result;
}

Conversion Conversion::to_zero(Scalar to) {
    Conversion result;
    result.from_ = result.to_ = to;
    result.from_size_ = 0;
    result.add(with_unsigned(size_of(to), []<class T>(T) -> ConvertFunction { return zeros<T>; }),
               size_of(to));
    return result;
}

std::optional<Conversion> Conversion::inverse_if_lossy() const {
    if (!is_float(from_) || !is_float(to_) || from_ == to_) return std::nullopt;
    return between(*scalar_type(to_, {.swapped = swapped_target_}),
                   *scalar_type(from_, {.swapped = swapped_source_}));
}

void Conversion::add(ConvertFunction kernel, std::uint64_t result_size) {
    steps_.at(step_count_++) = {kernel, static_cast<std::uint8_t>(result_size)};
}

void Conversion::add_numeric(Scalar from, Scalar to) {
    if (from == to) return;
    const std::uint64_t size = size_of(to);
    if (const ConvertFunction direct = shortcut(from, to)) {
        add(direct, size);
    } else if (is_integer(to)) {
        add(with_unsigned(size,
                          [&]<class To>(To) -> ConvertFunction {
                              return size == size_of(from) ? copy_scalars<To>
                                                           : cast_from_integer<To>(from);
                          }),
            size);
    } else if (is_float(from) && size_of(from) < 4) {
        if (to == Scalar::f32) {
            add(with_format(from,
                            []<class Format>(Format) -> ConvertFunction {
                                return transform<typename Format::Bits, Format::decode>;
                            }),
                size);
        } else {
            add_numeric(from, Scalar::f32);
            add_numeric(Scalar::f32, to);
        }
    } else if (to == Scalar::f32) {
        add(is_integer(from) ? cast_from_integer<float>(from)
                             : transform<double, cast<double, float>>,
            size);
    } else if (to == Scalar::f64) {
        add(is_integer(from) ? cast_from_integer<double>(from)
                             : transform<float, cast<float, double>>,
            size);
    } else {
        if (from != Scalar::f32) {
            add_numeric(from, Scalar::f64);
            add(transform<std::uint64_t, round_to_odd>, size_of(Scalar::f32));
        }
        const ConvertFunction direct = shortcut(Scalar::f32, to);
        add(direct != nullptr ? direct
                              : with_format(to,
                                            []<class Format>(Format) -> ConvertFunction {
                                                return transform<float, Format::encode>;
                                            }),
            size);
    }
}

void Conversion::run(Target to, Source from, std::uint64_t count) const {
    if (step_count_ == 1) {
        steps_[0].kernel(to, from, count);
        return;
    }
    constexpr std::uint64_t batch = 256;
    alignas(64) std::array<std::array<std::byte, batch * 8>, 2> between;
    for (std::uint64_t done = 0; done < count; done += batch) {
        Source input{from[done], from.stride};
        for (std::size_t i = 0; i < step_count_; ++i) {
            const Target output = i + 1 == step_count_
                                      ? Target{to[done], to.stride}
                                      : Target{between[i % 2].data(), steps_[i].result_size};
            steps_[i].kernel(output, input, std::min(batch, count - done));
            input = {output.data, output.stride};
        }
    }
}

std::optional<Conversion::ByteSelection> Conversion::as_byte_selection() const {
    const bool truth = from_ == Scalar::boolean;
    const bool extends_sign =
        is_signed_integer(from_) && is_signed_integer(to_) && to_size_ > from_size_;
    if (truth ? from_size_ != 1 || is_float(to_)
              : from_ != to_ && !same_bits(from_, to_) && (is_float(to_) || extends_sign)) {
        return std::nullopt;
    }
    ByteSelection selection{.ceiling = static_cast<std::uint8_t>(truth ? 1 : 0xFF)};
    selection.bytes.fill(-1);
    for (int i = 0; i < std::min(from_size_, to_size_); ++i) {
        selection.bytes.at(swapped_target_ ? to_size_ - 1 - i : i) =
            static_cast<std::int8_t>(swapped_source_ ? from_size_ - 1 - i : i);
    }
    return selection;
}

std::uint64_t Conversion::load(const std::byte* from) const {
    return with_unsigned(size_of(from_), [&]<class T>(T) -> std::uint64_t {
        const T bits = swapped_source_ ? byteswap(read<T>(from)) : read<T>(from);
        if (is_signed_integer(from_)) return std::int64_t{static_cast<std::make_signed_t<T>>(bits)};
        return bits;
    });
}

std::optional<std::uint64_t> Conversion::find_out_of_range(Source from, std::uint64_t count) const {
    const bool suspect =
        swapped_source_ || with_unsigned(size_of(from_), [&]<class T>(T) {
            return any_outside(from, count, static_cast<T>(bias_), static_cast<T>(outside_bits_));
        });
    for (std::uint64_t i = 0; suspect && i < count; ++i) {
        if (((load(from[i]) + bias_) & outside_bits_) != 0) return i;
    }
    return std::nullopt;
}

std::string Conversion::describe_out_of_range(const std::byte* from) const {
    const std::uint64_t bits = load(from);
    return text::cat(
        "expects ", name_with_range(to_), ", but got ",
        is_signed_integer(from_) ? text::cat(static_cast<std::int64_t>(bits)) : text::cat(bits));
}

}  // namespace pumice::layout
