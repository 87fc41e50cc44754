#include "io/tiff/samples.hpp"

#include <lcms2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>
#include <type_traits>

#include "layout/packing/small_floats.hpp"
#include "support/numbers/byte_order.hpp"
#include "support/scalars.hpp"

namespace pumice::io::tiff {
namespace {

using layout::Half;

/// Calls `body` with a value of the unsigned type that has this many bytes.
template <class Body>
void with_size(std::uint32_t size, const Body& body) {
    if (size == 1) return body(std::uint8_t{});
    if (size == 2) return body(std::uint16_t{});
    if (size == 4) return body(std::uint32_t{});
    body(std::uint64_t{});
}

/// Calls `body` with a value of the C++ type for `scalar`, which is not float16.
template <class Body>
void with_type(Scalar scalar, const Body& body) {
    if (scalar == Scalar::f32) return body(float{});
    if (scalar == Scalar::f64) return body(double{});
    with_size(size_of(scalar), [&]<class T>(T) {
        if (is_signed_integer(scalar)) return body(std::make_signed_t<T>{});
        body(T{});
    });
}

void load(Scalar scalar, const std::byte* in, std::span<double> values) {
    if (scalar == Scalar::f16) {
        std::transform(reinterpret_cast<const Half::Bits*>(in),
                       reinterpret_cast<const Half::Bits*>(in) + values.size(), values.begin(),
                       Half::decode);
        return;
    }
    with_type(scalar, [&]<class T>(T) {
        std::copy_n(reinterpret_cast<const T*>(in), values.size(), values.begin());
    });
}

/// Stores the nearest values that the type has.
void store(Scalar scalar, std::span<const double> values, std::byte* out) {
    if (scalar == Scalar::f16) {
        std::ranges::transform(values, reinterpret_cast<Half::Bits*>(out), Half::encode);
        return;
    }
    with_type(scalar, [&]<class T>(T) {
        std::ranges::transform(values, reinterpret_cast<T*>(out), [](double value) {
            if constexpr (std::is_integral_v<T>) {
                using Limits = std::numeric_limits<T>;
                if (!(value > static_cast<double>(Limits::min()))) return Limits::min();
                if (value >= static_cast<double>(Limits::max())) return Limits::max();
                value += std::copysign(0.5, value);
            }
            return static_cast<T>(value);
        });
    });
}

bool is_scaled(const Page& page) {
    return page.sample_type == Scalar::u8 || page.sample_type == Scalar::u16;
}

/// Returns the value of an unpacked sample that stands for white, for opaque, or for all ink.
double full_value(const Page& page) {
    if (is_float(page.sample_type)) return 1;
    const std::uint32_t bits = is_scaled(page) ? 8 * size_of(page.sample_type) : page.bits;
    return std::ldexp(is_signed_integer(page.sample_type) ? 0.5 : 1, static_cast<int>(bits)) - 1;
}

/// Returns `count` bits of a row, in which the highest bit of each byte comes first.
std::uint64_t bits_at(const std::byte* row, std::uint64_t first, std::uint32_t count) {
    std::uint64_t value = 0;
    while (count > 0) {
        const std::uint32_t left = 8 - (first % 8);
        const std::uint32_t taken = std::min(left, count);
        const unsigned byte = std::to_integer<unsigned>(row[first / 8]);
        value = (value << taken) | ((byte >> (left - taken)) & ((1U << taken) - 1));
        first += taken;
        count -= taken;
    }
    return value;
}

/// Returns the bits of the float32 that equals a float with 7 bits of exponent and 16 of mantissa.
std::uint32_t widen_float24(std::uint32_t bits) {
    const std::uint32_t sign = (bits >> 23) << 31;
    const std::uint32_t magnitude = (bits & 0x7FFFFF) << 7;
    if (magnitude >> 23 == 0x7F) return sign | 0x7F800000 | magnitude;  // An infinity or a NaN.
    return sign | std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) * 0x1p64F);
}

/// Calls `sample` with the numbers from 0 up, and stores what it returns in one plane of `out`.
template <class T, class Sample>
void set_plane(const Page& page, std::uint32_t plane, std::uint64_t count, std::byte* out,
               const Sample& sample) {
    const std::uint32_t plane_samples = page.plane_samples;
    const std::uint32_t samples = page.samples();
    T* pixel = reinterpret_cast<T*>(out) + (plane * plane_samples);
    for (std::uint64_t next = 0; count > 0; --count, pixel += samples) {
        for (std::uint32_t i = 0; i < plane_samples; ++i) pixel[i] = static_cast<T>(sample(next++));
    }
}

/// Turns grey that rises from white to black into grey that rises from black to white.
void invert_grey(const Page& page, std::byte* samples, std::uint64_t count) {
    const bool fills_type = is_scaled(page) || is_signed_integer(page.sample_type);
    const std::uint64_t mask = ~std::uint64_t{0} >> (fills_type ? 0 : 64 - page.bits);
    const std::uint32_t stride = page.samples();
    with_size(size_of(page.sample_type), [&]<class T>(T) {
        T* grey = reinterpret_cast<T*>(samples);
        for (std::uint64_t i = 0; i < count; ++i) grey[i * stride] ^= static_cast<T>(mask);
    });
}

/// Returns Little CMS's transform from Lab under D50, as ICC version 4 encodes it, to sRGB.
template <class T>
cmsHTRANSFORM lab_transform() {
    static auto* const transform = [] {
        cmsHPROFILE lab = cmsCreateLab4Profile(nullptr);
        cmsHPROFILE srgb = cmsCreate_sRGBProfile();
        // The table that makes it fast is not exact enough for 16 bits.
        cmsHTRANSFORM made =
            sizeof(T) == 1
                ? cmsCreateTransform(lab, TYPE_Lab_8, srgb, TYPE_RGB_8, INTENT_PERCEPTUAL, 0)
                : cmsCreateTransform(lab, TYPE_Lab_16, srgb, TYPE_RGB_16, INTENT_PERCEPTUAL,
                                     cmsFLAGS_NOOPTIMIZE);
        cmsCloseProfile(lab);
        cmsCloseProfile(srgb);
        if (made == nullptr) throw std::bad_alloc();
        return made;
    }();
    return transform;
}

template <class T>
void lab_to_srgb(const Page& page, T* samples, std::uint64_t count) {
    std::vector<std::array<T, 3>> colours(count);
    for (std::uint64_t i = 0; i < count; ++i) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            unsigned value = samples[(i * page.samples()) + axis];
            // CIE's a and b are signed. Of the 16-bit samples, only CIE's L is scaled to 65,535
            // rather than to 65,280.
            const bool is_cie = page.colours == Colours::cie_lab;
            if (is_cie && axis > 0) value ^= 1U << ((8 * sizeof(T)) - 1);
            if (!is_cie || axis > 0) value = std::min(value + (value / 256), 65535U);
            colours[i][axis] = static_cast<T>(value);
        }
    }
    cmsDoTransform(lab_transform<T>(), colours.data(), colours.data(),
                   static_cast<cmsUInt32Number>(count));
    for (std::uint64_t i = 0; i < count; ++i)
        std::ranges::copy(colours[i], samples + (i * page.samples()));
}

/// Converts to linear RGB with the primaries of sRGB. LogLuv's white has equal X, Y and Z.
void xyz_to_rgb(double* colour) {
    const double x = colour[0] * 0.95047, y = colour[1], z = colour[2] * 1.08883;
    colour[0] = (3.2404542 * x) - (1.5371385 * y) - (0.4985314 * z);
    colour[1] = (-0.9692660 * x) + (1.8760108 * y) + (0.0415560 * z);
    colour[2] = (0.0556434 * x) - (0.2040259 * y) + (1.0572252 * z);
}

}  // namespace

void unpack_samples(const Page& page, std::uint32_t plane, const std::byte* row,
                    std::uint64_t first_bit, std::uint64_t count, std::byte* out) {
    const std::uint32_t size = size_of(page.sample_type);
    const std::uint32_t bits = page.bits;
    const std::byte* first = row + (first_bit / 8);
    if (bits == 8 * size && page.planes == 1) {
        std::memcpy(out, first, count * page.plane_samples * size);
        return;
    }
    with_size(size, [&]<class T>(T) {
        if (bits == 8 * size) {
            const auto* samples = reinterpret_cast<const T*>(first);
            set_plane<T>(page, plane, count, out, [=](std::uint64_t i) { return samples[i]; });
            return;
        }
        const std::uint64_t most = (std::uint64_t{1} << bits) - 1;
        // The factor has 32 bits after the point.
        const std::uint64_t scale =
            is_scaled(page) ? (std::uint64_t{std::numeric_limits<T>::max()} << 32) / most : 0;
        const std::uint64_t sign = is_signed_integer(page.sample_type) ? (most / 2) + 1 : 0;
        const bool floats = is_float(page.sample_type);
        set_plane<T>(page, plane, count, out, [=](std::uint64_t i) -> std::uint64_t {
            std::uint64_t value = bits_at(row, first_bit + (i * bits), bits);
            if (scale != 0) return ((value * scale) + (std::uint64_t{1} << 31)) >> 32;
            // Samples of three bytes are the only other ones that are in this machine's byte order.
            if (bits == 24 && std::endian::native == std::endian::little)
                value = byteswap(static_cast<std::uint32_t>(value)) >> 8;
            return floats ? widen_float24(static_cast<std::uint32_t>(value))
                          : (value ^ sign) - sign;
        });
    });
}

void fill_samples(const Page& page, std::uint32_t plane, double value, std::uint64_t count,
                  std::byte* out) {
    with_size(size_of(page.sample_type), [&]<class T>(T) {
        alignas(T) std::array<std::byte, sizeof(T)> sample{};
        store(page.sample_type, {&value, 1}, sample.data());
        set_plane<T>(page, plane, count, out, [&](auto) { return std::bit_cast<T>(sample); });
    });
}

void Converter::convert(std::byte* samples, std::uint64_t count, std::byte* pixels) {
    const Page& page = *page_;
    Colours colours = page.colours;
    // These conversions work on the integers themselves.
    if (colours == Colours::min_is_white && !is_float(page.sample_type)) {
        invert_grey(page, samples, count);
        colours = Colours::plain;
    } else if (colours == Colours::cie_lab || colours == Colours::icc_lab) {
        if (page.bits == 8) lab_to_srgb(page, reinterpret_cast<std::uint8_t*>(samples), count);
        if (page.bits == 16) lab_to_srgb(page, reinterpret_cast<std::uint16_t*>(samples), count);
        colours = Colours::plain;
    }
    if (colours == Colours::plain && !page.premultiplied) {
        std::memcpy(pixels, samples, count * page.channels * size_of(page.channel_type));
        return;
    }

    values_.resize(count * page.samples());
    load(page.sample_type, samples, values_);
    if (colours == Colours::min_is_white || colours == Colours::xyz) {
        for (std::size_t at = 0; at < values_.size(); at += page.samples()) {
            if (colours == Colours::min_is_white) values_[at] = 1 - values_[at];
            if (colours == Colours::xyz) xyz_to_rgb(&values_[at]);
        }
    }
    if (page.premultiplied && colours != Colours::palette) divide_by_alpha();
    channels_.resize(page.channels == page.samples() ? 0 : count * page.channels);
    if (colours == Colours::palette) look_up_palette();
    if (colours == Colours::cmyk) mix_inks();
    store(page.channel_type, channels_.empty() ? values_ : channels_, pixels);
}

void Converter::divide_by_alpha() {
    const double opaque = full_value(*page_);
    for (std::size_t at = 0; at < values_.size(); at += page_->samples()) {
        const double alpha = values_[at + page_->colour_samples];
        if (alpha == 0) continue;
        for (std::uint32_t i = 0; i < page_->colour_samples; ++i) values_[at + i] *= opaque / alpha;
    }
}

void Converter::look_up_palette() {
    // Unpacking has scaled the indices, which leaves them in the highest bits.
    const std::uint32_t index_shift = (8 * size_of(page_->sample_type)) - page_->bits;
    const std::uint32_t colour_shift = page_->channel_type == Scalar::u8 ? 8 : 0;
    const double widening = page_->channel_type == page_->sample_type ? 1 : 257;
    const std::uint32_t samples = page_->samples();
    double* out = channels_.data();
    for (std::size_t at = 0; at < values_.size(); at += samples) {
        const std::size_t index = static_cast<std::uint32_t>(values_[at]) >> index_shift;
        for (std::size_t i = 0; i < 3; ++i) *out++ = palette_[(3 * index) + i] >> colour_shift;
        for (std::size_t i = 1; i < samples; ++i) *out++ = values_[at + i] * widening;
    }
}

void Converter::mix_inks() {
    const double full = full_value(*page_);
    const std::uint32_t samples = page_->samples();
    double* out = channels_.data();
    for (std::size_t at = 0; at < values_.size(); at += samples) {
        const double brightness = std::max(1 - (values_[at + 3] / full), 0.0);
        for (std::size_t i = 0; i < 3; ++i) *out++ = (full - values_[at + i]) * brightness;
        for (std::size_t i = 4; i < samples; ++i) *out++ = values_[at + i];
    }
}

}  // namespace pumice::io::tiff
