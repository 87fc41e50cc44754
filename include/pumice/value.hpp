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
#include <memory>
#include <string>
#include <type_traits>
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

/// A Receiver stands for the mutable object that a Value was converted from, such as a Python list.
/// If the Value is bound to something that the shader writes, the kernel reads the object before
/// each dispatch, and stores the results in it afterwards. Language bindings implement this class.
class Receiver {
public:
    virtual ~Receiver() = default;

    /// Returns an address that is equal for two Receivers of the same object.
    virtual const void* identity() const = 0;
    /// Converts the object again, with what it holds now.
    virtual Value read() const = 0;
    /// Converts item `index` of the object, which gets a Receiver of its own if it is mutable.
    virtual Value read_item(std::size_t index) const = 0;
    /// Stores the numbers, Bytes and Resources in which `after` differs from `before`. Both have
    /// the structure that `read` last gave. Arrays are views, and already hold their results.
    virtual void write(const Value& before, const Value& after) = 0;
};

namespace detail {

template <class T>
concept Number = std::is_arithmetic_v<std::remove_cvref_t<T>>;

/// Converts a number to the 64-bit type of its kind.
template <class T>
auto widened(T number) {
    if constexpr (std::same_as<T, bool>) {
        return number;
    } else if constexpr (std::floating_point<T>) {
        return static_cast<double>(number);
    } else if constexpr (std::signed_integral<T>) {
        return std::int64_t{number};
    } else {
        return std::uint64_t{number};
    }
}

}  // namespace detail

/// A Value holds anything that can be given to a shader.
class Value {
public:
    using Variant = std::variant<bool, std::int64_t, std::uint64_t, double, Array, Bytes, List,
                                 Record, Resource>;

    // NOLINTBEGIN(google-explicit-constructor): values are written inline at the call.
    /// Copies a number. Since the copy cannot pass a result on, a kernel refuses a variable that is
    /// not const where the shader writes: `std::span(&variable, 1)` receives the result.
    template <detail::Number T>
    Value(T&& number)
        : variant_(detail::widened(number)),
          variable_(std::is_lvalue_reference_v<T> && !std::is_const_v<std::remove_reference_t<T>>) {
    }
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

    /// Returns whether this is the copy of a number variable that is not const.
    bool is_variable() const { return variable_; }
    /// Returns the object that takes a shader's results in this Value's place, or null.
    const std::shared_ptr<Receiver>& receiver() const { return receiver_; }
    void set_receiver(std::shared_ptr<Receiver> receiver) { receiver_ = std::move(receiver); }

private:
    Variant variant_;
    std::shared_ptr<Receiver> receiver_;
    bool variable_ = false;
};

}  // namespace pumice
