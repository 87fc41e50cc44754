#include "layout/packing/values.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "layout/packing/array_moves.hpp"
#include "layout/packing/conversion.hpp"
#include "layout/packing/matching.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using text::cat;
using Encoded = std::array<std::byte, 8>;

static_assert(std::endian::native == std::endian::little,
              "Integers are narrowed by dropping bytes");

template <class T>
Encoded bytes_of(T value) {
    Encoded bytes{};
    std::memcpy(bytes.data(), &value, sizeof value);
    return bytes;
}

/// Converts an integer or a double to the scalar `type`, or throws a Mismatch if it does not fit.
template <class T>
Encoded encode_number(const Type& type, T number) {
    const Scalar scalar = type.scalar;
    if (scalar == Scalar::f32) return bytes_of(static_cast<float>(number));
    if (is_float(scalar)) {
        const Encoded wide = bytes_of(static_cast<double>(number));
        if (scalar == Scalar::f64) return wide;
        Encoded narrow{};
        if (const auto conversion =
                Conversion::between(*scalar_type(Scalar::f64), *scalar_type(scalar))) {
            conversion->run({narrow.data(), 0}, {wide.data(), 0}, 1);
        }
        return narrow;
    }
    if constexpr (std::is_floating_point_v<T>) {
        std::string digits = cat(number);
        if (digits.find_first_not_of("-0123456789") == std::string::npos) digits += ".0";
        throw Mismatch(cat("expects ", name_of(scalar), ", but got the float ", digits,
                           scalar == Scalar::boolean ? "." : ". Round it to an integer first."));
    } else {
        if (scalar == Scalar::boolean) {
            if (number != 0 && number != 1)
                throw Mismatch(cat("expects bool, but got ", number, "."));
        } else if (std::cmp_less(number, lowest(scalar)) ||
                   std::cmp_greater(number, highest(scalar))) {
            throw Mismatch(cat("expects ", name_with_range(scalar), ", but got ", number, "."));
        }
        return bytes_of(number);
    }
}

}  // namespace

ListShape probe(const Value& value) {
    ListShape result{{}, &value};
    while (const auto* list = result.leaf->get_if<List>()) {
        if (result.shape.size() == max_type_depth) {
            throw LimitError(cat("A value nests lists deeper than the limit of ", max_type_depth,
                                 " levels. Flatten it."));
        }
        result.shape.push_back(list->size());
        if (list->empty()) break;
        result.leaf = &list->front();
    }
    if (const auto* array = result.leaf->get_if<Array>()) {
        result.shape.insert(result.shape.end(), array->shape.begin(), array->shape.end());
    }
    return result;
}

bool is_number(const Value& value) {
    return std::visit([]<class T>(const T&) { return std::is_arithmetic_v<T>; }, value.variant());
}

Encoded encode(const Type& type, const Value& number) {
    Encoded bytes{};
    if (const auto* real = number.get_if<double>()) {
        bytes = encode_number(type, *real);
    } else if (const auto* integer = number.get_if<std::int64_t>()) {
        bytes = encode_number(type, *integer);
    } else if (const auto* natural = number.get_if<std::uint64_t>()) {
        bytes = encode_number(type, *natural);
    } else if (const auto* truth = number.get_if<bool>()) {
        bytes = encode_number(type, std::int64_t{*truth ? 1 : 0});
    } else {
        throw Mismatch(
            cat("expects one ", name_of(type.scalar), ", but got ", describe(number), "."));
    }
    if (type.swapped) std::ranges::reverse(std::span(bytes).first(type.size));
    return bytes;
}

Value decode(const Type& type, const std::byte* bytes) {
    const auto as = [&]<class T>(T number) -> Value {
        const auto conversion = Conversion::between(type, *type_of<T>());
        auto* target = reinterpret_cast<std::byte*>(&number);
        if (conversion && !conversion->identity()) {
            conversion->run({target, 0}, {bytes, 0}, 1);
        } else {
            std::memcpy(target, bytes, sizeof number);
        }
        return std::as_const(number);
    };
    if (type.scalar == Scalar::boolean) return as(false);
    if (is_float(type.scalar)) return as(0.0);
    return type.scalar == Scalar::u64 || type.scalar == Scalar::pointer ? as(std::uint64_t{0})
                                                                        : as(std::int64_t{0});
}

std::string describe(const Value& value) {
    return std::visit(
        []<class T>(const T& content) -> std::string {
            if constexpr (std::is_same_v<T, bool>) {
                return content ? "the bool true" : "the bool false";
            } else if constexpr (std::is_arithmetic_v<T>) {
                return cat("the number ", content);
            } else if constexpr (std::is_same_v<T, Array>) {
                return content.element ? describe(*content.element, content.shape)
                                       : "an empty Array";
            } else if constexpr (std::is_same_v<T, Bytes>) {
                return text::byte_count(content.data.count());
            } else if constexpr (std::is_same_v<T, List>) {
                return cat("a list of ", content.size(),
                           content.size() == 1 ? " value" : " values");
            } else if constexpr (std::is_same_v<T, Record>) {
                std::vector<std::string> names;
                names.reserve(content.size());
                for (const auto& entry : content) names.push_back(entry.first);
                return cat("a record of {", text::join(names), "}");
            } else {
                return "a Buffer, Texture or Sampler";
            }
        },
        value.variant());
}

}  // namespace pumice::layout
