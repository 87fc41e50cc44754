#pragma once

// A Value is the dynamically typed argument of bindings, constants and Buffer writes. It holds a
// number, a host Array, raw Bytes, a List or Record of further Values, or a Resource. All of these
// convert to a Value implicitly, so callers seldom name the class.
//
// A Value knows nothing of the shader's layout. It is matched with the declared type, and
// converted, when it is bound or written. docs/data.md has the rules.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/resource.hpp"

namespace pumice {

class Value;
/// A List is a sequence of Values, for an array, a vector or a matrix.
using List = std::vector<Value>;
/// A Record holds Values by name: the members of a struct, or a kernel's bindings.
using Record = std::vector<std::pair<std::string, Value>>;

/// Bytes are data that is already laid out for the shader, and is copied unchanged.
struct Bytes {
    Array data;  ///< Contiguous, one-dimensional, of `Scalar::u8`.
};

/// A Value holds anything that can be given to a shader.
class Value {
public:
    using Variant = std::variant<bool, std::int64_t, std::uint64_t, double, Array, Bytes, List,
                                 Record, Resource>;

    // NOLINTBEGIN(google-explicit-constructor): values are written inline at the call.
    template <std::same_as<bool> T>
    Value(T value) : variant_(value) {}
    template <std::signed_integral T>
    Value(T value) : variant_(std::int64_t{value}) {}
    template <std::unsigned_integral T>
        requires(!std::same_as<T, bool>)
    Value(T value) : variant_(std::uint64_t{value}) {}
    template <std::floating_point T>
    Value(T value) : variant_(static_cast<double>(value)) {}
    Value(Array value) : variant_(std::move(value)) {}
    Value(Bytes value) : variant_(std::move(value)) {}
    Value(List value) : variant_(std::move(value)) {}
    Value(Record value) : variant_(std::move(value)) {}
    Value(const Resource& value) : variant_(value) {}
    /// Wraps a container, a span or a described struct as `Array::of` does: a variable is viewed,
    /// not copied. A container of `std::byte` becomes Bytes.
    template <class T>
        requires(HostContainer<T> || HostObject<T>)
    Value(T&& data) : variant_(Array::of(std::forward<T>(data))) {
        if constexpr (detail::ByteContainer<T>) variant_ = Bytes{std::get<Array>(variant_)};
    }
    // NOLINTEND(google-explicit-constructor)

    /// Returns a pointer to the content if it is a T, and null otherwise.
    template <class T>
    const T* get_if() const {
        return std::get_if<T>(&variant_);
    }
    const Variant& variant() const { return variant_; }

private:
    Variant variant_;
};

}  // namespace pumice
