#pragma once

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
using List = std::vector<Value>;
/// Values by name: the members of a struct, or a kernel's bindings.
using Record = std::vector<std::pair<std::string, Value>>;

/// Bytes that are already laid out for the shader, and are copied as they are.
struct Bytes {
    Array data;  ///< Contiguous, one-dimensional, of `Scalar::u8`.
};

/// Anything that can be handed to a shader.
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
    /// A container, a span or a described struct, as `Array::of` takes it: a variable is viewed,
    /// not copied. Elements of `std::byte` make Bytes.
    template <class T>
        requires(HostContainer<T> || HostObject<T>)
    Value(T&& data) : variant_(Array::of(std::forward<T>(data))) {
        if constexpr (detail::ByteContainer<T>) variant_ = Bytes{std::get<Array>(variant_)};
    }
    // NOLINTEND(google-explicit-constructor)

    /// The content if it is a T, else null.
    template <class T>
    const T* get_if() const {
        return std::get_if<T>(&variant_);
    }
    const Variant& variant() const { return variant_; }

private:
    Variant variant_;
};

}  // namespace pumice
