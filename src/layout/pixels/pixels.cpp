#include "layout/pixels/pixels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "layout/packing/conversion.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/small_floats.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/parallel.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

/// How many texels are converted at a time, so that the scratch memory stays in the cache.
constexpr std::uint64_t run_length = 256;
constexpr std::uint64_t texels_per_job = 1 << 16;

/// A Float16 is a float16 number, for which C++20 has no type.
struct Float16 {
    Float16() = default;
    explicit Float16(double value) : bits(Half::encode(value)) {}
    explicit operator double() const { return Half::decode(bits); }

    std::uint16_t bits;
};

/// Calls `body` with a value of the C++ type for `scalar`. Returns false, without calling it, if
/// pixels cannot have that type.
template <class Body>
bool with_type(Scalar scalar, const Body& body) {
    switch (scalar) {
        case Scalar::boolean:
        case Scalar::u8:
            body(std::uint8_t{});
            return true;
        case Scalar::i8:
            body(std::int8_t{});
            return true;
        case Scalar::u16:
            body(std::uint16_t{});
            return true;
        case Scalar::i16:
            body(std::int16_t{});
            return true;
        case Scalar::u32:
            body(std::uint32_t{});
            return true;
        case Scalar::i32:
            body(std::int32_t{});
            return true;
        case Scalar::u64:
            body(std::uint64_t{});
            return true;
        case Scalar::i64:
            body(std::int64_t{});
            return true;
        case Scalar::f16:
            body(Float16{});
            return true;
        case Scalar::f32:
            body(float{});
            return true;
        case Scalar::f64:
            body(double{});
            return true;
        default:
            return false;
    }
}

/// Returns the stored value that stands for 1.0 when this type is normalized.
double full_scale(Scalar scalar) {
    return is_integer(scalar) ? static_cast<double>(highest(scalar)) : 1;
}

/// A strided sequence of pixels that is the source or the destination of a conversion.
struct PixelRun {
    std::byte* data;
    Scalar scalar;
    /// Whether the bytes are in the opposite order to this machine's.
    bool swapped;
    std::uint64_t channels;
    std::int64_t pixel_stride, channel_stride;
    /// The stored number that stands for 1.
    double one;
    bool bgra = false;
    /// Whether the values are integers. A packed integer format's are, though they are held as
    /// doubles.
    bool integral = !is_float(scalar);
    /// Whether this is the user's array, and not the texels.
    bool host = false;
    /// Whether two channels mean grey and alpha, and not red and green.
    bool grey_with_alpha = false;

    std::byte* channel(std::uint64_t index) const {
        if (bgra && index < 3) index = 2 - index;
        return data + (static_cast<std::int64_t>(index) * channel_stride);
    }
    /// Whether the pixels are contiguous, in RGBA order and in native byte order.
    bool tight() const {
        const std::int64_t size = size_of(scalar);
        return !swapped && !bgra && (channels == 1 || channel_stride == size) &&
               pixel_stride == size * static_cast<std::int64_t>(channels);
    }
};

/// Returns which of `given` channels of type `scalar` supplies channel `index` of a pixel with
/// `channels` channels, or -1 if none does.
int source_channel(Scalar scalar, std::uint64_t given, std::uint64_t channels,
                   std::uint64_t index) {
    const bool grey = given == 1 || (given == 2 && channels > 2 && is_unorm_channel(scalar));
    if (grey && index < 3) return 0;
    if (grey) return given == 2 ? 1 : -1;
    return index < given ? static_cast<int>(index) : -1;
}

template <class T>
T load(const std::byte* place, bool swapped) {
    std::array<std::byte, sizeof(T)> bytes{};
    std::memcpy(bytes.data(), place, sizeof(T));
    if (swapped) std::ranges::reverse(bytes);
    return std::bit_cast<T>(bytes);
}

template <class T>
void store(std::byte* place, T value, bool swapped) {
    auto bytes = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    if (swapped) std::ranges::reverse(bytes);
    std::memcpy(place, bytes.data(), sizeof(T));
}

/// Rounds to the nearest value of type T. Integers saturate, and take NaN as 0.
template <class T>
T nearest(double value) {
    if constexpr (std::is_integral_v<T>) {
        using Limits = std::numeric_limits<T>;
        if (value >= static_cast<double>(Limits::max())) return Limits::max();
        if (value <= static_cast<double>(Limits::min())) return Limits::min();
        return std::isnan(value) ? T{} : static_cast<T>(std::rint(value));
    } else {
        return static_cast<T>(value);
    }
}

/// Returns whether `stored`, which `nearest` gave, is within rounding of `wanted`.
template <class T>
bool is_rounded(T stored, double wanted) {
    // The greatest 64-bit integer, as a double, is the number after it.
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
        if (wanted >= static_cast<double>(std::numeric_limits<T>::max())) return false;
    }
    return std::abs(static_cast<double>(stored) - wanted) <= 0.5;
}

[[noreturn]] void refuse_value(std::string_view name, const text::Piece& value, Scalar type) {
    throw BindingError(text::cat(name, " holds ", value, ", which does not fit ", name_of(type),
                                 ". Use a wider type or format."));
}

/// Converts one channel whose values a double holds exactly.
void convert_channel(const PixelRun& from, const std::byte* in, const PixelRun& to, std::byte* out,
                     std::uint64_t count, std::string_view name) {
    std::array<double, run_length> values;  // NOLINT(*-member-init): filled before it is read.
    with_type(from.scalar, [&]<class T>(T) {
        for (std::uint64_t i = 0; i < count; ++i, in += from.pixel_stride) {
            values[i] = static_cast<double>(load<T>(in, from.swapped)) * to.one / from.one;
        }
    });
    const bool exact = from.one == to.one && from.integral && !is_float(to.scalar);
    // Values are clamped only into normalized formats and uint8 or uint16 arrays. Elsewhere one
    // that does not fit is an error.
    const bool must_fit = exact || (to.host && to.integral && !is_unorm_channel(to.scalar));
    const auto fits = [&](auto stored, double wanted) {
        return is_rounded(stored, wanted) &&
               (to.scalar != Scalar::boolean || static_cast<double>(stored) <= 1);
    };
    with_type(to.scalar, [&]<class T>(T) {
        for (std::uint64_t i = 0; i < count; ++i, out += to.pixel_stride) {
            const T value = nearest<T>(values[i]);
            if (must_fit && !fits(value, values[i])) refuse_value(name, values[i], to.scalar);
            store(out, value, to.swapped);
        }
    });
}

/// Converts one channel of 64-bit integers, which a double would round. Such channels are never
/// normalized, so nothing is scaled.
template <class Integer>
void convert_wide_channel(const PixelRun& from, const std::byte* in, const PixelRun& to,
                          std::byte* out, std::uint64_t count, std::string_view name) {
    with_type(to.scalar, [&]<class T>(T) {
        for (std::uint64_t i = 0; i < count; ++i, in += from.pixel_stride, out += to.pixel_stride) {
            const auto value = load<Integer>(in, from.swapped);
            if constexpr (std::is_integral_v<T>) {
                if (!std::in_range<T>(value) || (to.scalar == Scalar::boolean && value > 1))
                    refuse_value(name, value, to.scalar);
            }
            store(out, static_cast<T>(value), to.swapped);
        }
    });
}

/// Throws unless red, green and blue are equal. Storing colours as grey and alpha would silently
/// give alpha to a user who wanted the first two channels.
void require_grey(const PixelRun& pixels, std::uint64_t count, std::string_view name) {
    const std::size_t size = size_of(pixels.scalar);
    for (std::int64_t at = 0; count-- > 0; at += pixels.pixel_stride) {
        for (const std::uint64_t other : {1, 2}) {
            if (std::memcmp(pixels.channel(0) + at, pixels.channel(other) + at, size) == 0)
                continue;
            throw BindingError(text::cat(name,
                                         " has colours, but is to be stored as grey and alpha. "
                                         "Store all its channels, and then pick some."));
        }
    }
}

/// Converts at most `run_length` pixels.
void convert(const PixelRun& from, const PixelRun& to, std::uint64_t count, std::string_view name) {
    const bool to_grey = to.grey_with_alpha && from.channels != 2;
    if (to_grey && from.channels > 2) require_grey(from, count, name);
    for (std::uint64_t index = 0; index < to.channels; ++index) {
        const std::uint64_t role = to_grey && index == 1 ? 3 : index;
        const int source = source_channel(from.scalar, from.channels, to.channels, role);
        std::byte* out = to.channel(index);
        const std::byte* in = source < 0 ? nullptr : from.channel(source);
        if (in == nullptr) {
            with_type(to.scalar, [&]<class T>(T) {
                const T value = nearest<T>(role == 3 ? to.one : 0.0);
                for (std::uint64_t i = 0; i < count; ++i, out += to.pixel_stride) {
                    store(out, value, to.swapped);
                }
            });
        } else if (from.scalar == to.scalar && from.one == to.one) {
            with_type(to.scalar, [&]<class T>(T) {
                for (std::uint64_t i = 0; i < count; ++i) {
                    store(out, load<T>(in, from.swapped), to.swapped);
                    in += from.pixel_stride;
                    out += to.pixel_stride;
                }
            });
        } else if (from.scalar == Scalar::i64) {
            convert_wide_channel<std::int64_t>(from, in, to, out, count, name);
        } else if (from.scalar == Scalar::u64) {
            convert_wide_channel<std::uint64_t>(from, in, to, out, count, name);
        } else {
            convert_channel(from, in, to, out, count, name);
        }
    }
}

// Packed formats, whose channels share a word, are converted by way of four doubles.

using Texel = std::array<double, 4>;
constexpr std::array<std::uint32_t, 4> rgb10a2_largest{1023, 1023, 1023, 3};
/// The 11- and 10-bit floats are halves with no sign, and this many bits of mantissa.
constexpr std::array<std::uint32_t, 3> rg11b10_mantissas{6, 6, 5};

/// Whether host values of type `host` are a packed format's raw bit fields, and not normalized.
bool as_integers(const Format& format, Scalar host) {
    return format.channel_layout == ChannelLayout::rgb10a2 &&
           (format.integer() || (is_integer(host) && !is_unorm_channel(host)));
}

/// Encodes an unsigned 11- or 10-bit float as Vulkan does: it rounds to the nearest finite value,
/// and keeps infinity and NaN.
std::uint32_t unsigned_float(double value, std::uint32_t mantissa) {
    constexpr int min_exponent = -14;
    const std::uint32_t infinity = 31U << mantissa;
    if (std::isnan(value)) return infinity | (1U << (mantissa - 1));
    if (value <= 0) return 0;
    if (std::isinf(value)) return infinity;
    const int exponent = std::max(std::ilogb(value), min_exponent);
    // The mantissa's leading one, and any carry, add to the exponent.
    const std::uint32_t code =
        (static_cast<std::uint32_t>(exponent - min_exponent) << mantissa) +
        nearest<std::uint32_t>(std::ldexp(value, static_cast<int>(mantissa) - exponent));
    return std::min(code, infinity - 1);
}

/// Encodes one texel of a packed format. `integers` is what `as_integers` gave.
std::uint32_t to_word(const Texel& texel, const Format& format, bool integers,
                      std::string_view name) {
    std::uint32_t word = 0;
    for (std::uint32_t i = 0; i < format.channels; ++i) {
        if (format.channel_layout == ChannelLayout::rg11b10) {
            word |= unsigned_float(texel[i], rg11b10_mantissas[i]) << (11 * i);
            continue;
        }
        const std::uint32_t top = rgb10a2_largest[i];
        if (integers && (texel[i] < 0 || texel[i] > top)) {
            throw BindingError(text::cat(name, " holds ", texel[i], ", which does not fit channel ",
                                         i, " of ", format.name, " (0 to ", top,
                                         "). Use a wider format."));
        }
        word |= std::min(nearest<std::uint32_t>(integers ? texel[i] : texel[i] * top), top)
                << (10 * i);
    }
    return word;
}

Texel from_word(std::uint32_t word, const Format& format, bool integers) {
    Texel texel{};
    for (std::uint32_t i = 0; i < format.channels; ++i) {
        if (format.channel_layout == ChannelLayout::rgb10a2) {
            texel[i] = (word >> (10 * i)) & rgb10a2_largest[i];
            if (!integers) texel[i] /= rgb10a2_largest[i];
        } else {
            const auto bits = static_cast<std::uint16_t>(
                ((word >> (11 * i)) << (10 - rg11b10_mantissas[i])) & 0x7fff);
            texel[i] = Half::decode(bits);
        }
    }
    return texel;
}

/// Describes texels of `format` at `data`. For a packed format, `data` holds Texels.
PixelRun run_of_texels(const Format& format, std::byte* data, bool integers) {
    if (format.packed()) {
        // Integers are not scaled, so `one` only serves as the alpha of data that has none.
        const double one = integers && !format.integer() ? rgb10a2_largest[3] : 1;
        return {data,           Scalar::f64, false, format.channels, sizeof(Texel),
                sizeof(double), one,         false, integers};
    }
    return {data,
            format.scalar,
            false,
            format.channels,
            format.texel_size(),
            size_of(format.scalar),
            format.integer() ? 1 : full_scale(format.scalar),
            format.channel_layout == ChannelLayout::bgra};
}

/// Returns the pixels of `array` from number `pixel` on, scaled for conversion to or from `stored`,
/// which are texels of `format`.
PixelRun run_of_array(const Array& array, std::uint64_t pixel, const Format& format,
                      const PixelRun& stored) {
    const std::size_t last = array.shape.size() - 1;
    std::byte* data = array.data;
    for (std::size_t axis = last; axis-- > 0;) {
        data += static_cast<std::int64_t>(pixel % array.shape[axis]) * array.strides[axis];
        pixel /= array.shape[axis];
    }
    const Scalar scalar = array.element->scalar;
    double one = stored.one;
    if (format.integer() || is_float(scalar) || scalar == Scalar::boolean) {
        one = 1;
    } else if (is_unorm_channel(scalar)) {
        one = full_scale(scalar);
    }
    return {.data = data,
            .scalar = scalar,
            .swapped = array.element->swapped,
            .channels = array.shape[last],
            .pixel_stride = array.strides[last - 1],
            .channel_stride = array.strides[last],
            .one = one,
            .host = true,
            .grey_with_alpha = array.shape[last] == 2 && is_unorm_channel(scalar)};
}

}  // namespace

Array with_channels(const Array& array, std::size_t axes, std::string_view name) {
    require_element(array);
    Array result = array;
    if (result.shape.size() == axes) {
        result.shape.push_back(1);
        result.strides.push_back(static_cast<std::int64_t>(array.element->size));
    }
    const bool numbers =
        array.element->kind == Type::Kind::scalar && with_type(array.element->scalar, [](auto) {});
    if (!numbers || result.shape.size() != axes + 1 || result.shape.back() - 1 >= 4) {
        throw BindingError(text::cat(name, " is ", describe(array),
                                     ", but must be plain numbers with ", axes,
                                     axes == 1 ? " axis" : " axes",
                                     " of pixels and perhaps a last one of 1 to 4 channels."));
    }
    return result;
}

Array cropped(Array array, std::size_t axis, std::uint64_t first, std::uint64_t count) {
    array.data += static_cast<std::int64_t>(first) * array.strides[axis];
    array.shape[axis] = count;
    return array;
}

PixelConverter::PixelConverter(Array array, const Format& format, std::string_view name, bool grey)
    : array_(std::move(array)),
      format_(format),
      name_(name),
      grey_with_alpha_(grey && format.channels == 2) {}

std::uint64_t PixelConverter::size() const {
    return array_.count() / array_.shape.back() * format_.texel_size();
}

void PixelConverter::check_type() const {
    if (format_.integer() && is_float(array_.element->scalar)) {
        throw BindingError(text::cat(name_, " is ", describe(array_), ", but ", format_.name,
                                     " holds integers. Convert it, or use a float format."));
    }
}

bool PixelConverter::checks_values() const {
    const Scalar scalar = array_.element->scalar;
    const bool always_fits = scalar == format_.scalar || scalar == Scalar::boolean ||
                             is_float(scalar) || is_float(format_.scalar) ||
                             (is_unorm_channel(scalar) && !format_.integer());
    return !always_fits || as_integers(format_, scalar) || requires_grey();
}

std::array<int, 4> PixelConverter::source_channels() const {
    const std::uint64_t channels = array_.shape.back();
    std::array<int, 4> sources{-1, -1, -1, -1};
    for (std::uint64_t index = 0; index < format_.channels; ++index) {
        const std::uint64_t role = grey_with_alpha_ && channels != 2 && index == 1 ? 3 : index;
        sources[index] = source_channel(array_.element->scalar, channels, format_.channels, role);
    }
    if (format_.channel_layout == ChannelLayout::bgra) std::swap(sources[0], sources[2]);
    return sources;
}

void PixelConverter::check() const {
    check_type();
    if (!checks_values()) return;
    parallel_for(size(), texels_per_job * format_.texel_size(), [&](auto begin, auto end) {
        std::vector<std::byte> scratch(end - begin);
        pack(begin, scratch);
    });
}

void PixelConverter::pack(std::uint64_t offset, std::span<std::byte> out) const {
    convert_range(offset, out, true);
}

void PixelConverter::unpack(std::uint64_t offset, std::span<const std::byte> in) const {
    if (overlaps_itself(array_))
        throw BindingError(text::cat(name_, " ", overlapping_elements_message));
    // NOLINTNEXTLINE(*-const-cast): only read when unpacking.
    convert_range(offset, {const_cast<std::byte*>(in.data()), in.size()}, false);
}

void PixelConverter::convert_range(std::uint64_t offset, std::span<std::byte> texels,
                                   bool packing) const {
    const std::uint64_t texel_size = format_.texel_size();
    const std::uint64_t width = array_.shape[array_.shape.size() - 2];
    const bool integers = as_integers(format_, array_.element->scalar);
    std::array<Texel, run_length> wide;  // NOLINT(*-member-init): filled before it is read.
    for (std::uint64_t pixel = offset / texel_size; texels.size() >= texel_size;) {
        std::uint64_t count = std::min(width - (pixel % width), texels.size() / texel_size);
        PixelRun stored = run_of_texels(
            format_, format_.packed() ? reinterpret_cast<std::byte*>(wide.data()) : texels.data(),
            integers);
        stored.grey_with_alpha = grey_with_alpha_;
        const PixelRun host = run_of_array(array_, pixel, format_, stored);
        const PixelRun& from = packing ? host : stored;
        const PixelRun& to = packing ? stored : host;
        if (!format_.packed() && from.scalar == to.scalar && from.one == to.one &&
            from.channels == to.channels && from.tight() && to.tight()) {
            std::memcpy(to.data, from.data, count * texel_size);
        } else {
            count = std::min(count, run_length);
            for (std::uint64_t i = 0; format_.packed() && !packing && i < count; ++i) {
                wide[i] = from_word(load<std::uint32_t>(&texels[4 * i], false), format_, integers);
            }
            convert(from, to, count, name_);
            for (std::uint64_t i = 0; format_.packed() && packing && i < count; ++i) {
                store(&texels[4 * i], to_word(wide[i], format_, integers, name_), false);
            }
        }
        pixel += count;
        texels = texels.subspan(count * texel_size);
    }
}

Array converted(const Array& array, const Format& format, std::string_view name) {
    const PixelConverter pixels(array, format, name);
    pixels.check();
    Shape shape = array.shape;
    shape.back() = format.channels;
    Array result = Array::empty(scalar_type(format.scalar), shape);
    parallel_for(pixels.size(), texels_per_job * format.texel_size(), [&](auto begin, auto end) {
        pixels.pack(begin, {result.data + begin, end - begin});
    });
    return result;
}

void change_alpha(const Array& rgba, AlphaChange change) {
    const double one = full_scale(rgba.element->scalar);
    with_type(rgba.element->scalar, [&]<class T>(T) {
        const std::span pixels(reinterpret_cast<std::array<T, 4>*>(rgba.data), rgba.count() / 4);
        parallel_for(pixels.size(), texels_per_job, [&](std::uint64_t begin, std::uint64_t end) {
            for (auto& pixel : pixels.subspan(begin, end - begin)) {
                const double alpha = static_cast<double>(pixel[3]) / one;
                if (alpha == 0 && change == AlphaChange::divide) continue;
                const double factor = change == AlphaChange::multiply ? alpha : 1 / alpha;
                for (int i = 0; i < 3; ++i)
                    pixel[i] = nearest<T>(static_cast<double>(pixel[i]) * factor);
            }
        });
    });
}

}  // namespace pumice::layout
