#pragma once

// The types of argument that the functions of pumice::numpy share.

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/value.hpp"

namespace pumice::numpy {

/// A Number is one value on the host.
struct Number {
    std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>> value;
    /// Its type, as a NumPy scalar has one. Without, it is like a Python number, and takes the type
    /// of the arrays beside it: float32 elements times 2.0 are float32.
    std::optional<Scalar> dtype{};
    /// Whether `value` is a double that stands for a Python integer of more than 64 bits.
    bool is_huge_integer = false;
};

/// An ArrayLike is an operand: a Buffer, a number, or a host Array, which is uploaded.
class ArrayLike {
public:
    // NOLINTBEGIN(google-explicit-constructor): operands are written inline at the call.
    ArrayLike(Buffer buffer) : variant_(std::move(buffer)) {}
    ArrayLike(Array array) : variant_(std::move(array)) {}
    ArrayLike(const Number& number) : variant_(number) {}
    ArrayLike(std::complex<double> number) : variant_(Number{number}) {}
    template <detail::Number T>
    ArrayLike(T number) : variant_(Number{detail::widened(number)}) {}
    // NOLINTEND(google-explicit-constructor)

    /// Returns a pointer to the content if it is a T, and null otherwise.
    template <class T>
    const T* get_if() const {
        return std::get_if<T>(&variant_);
    }

private:
    std::variant<Buffer, Number, Array> variant_;
};

/// An Axes lists axes of an array, where -1 is the last. By default it stands for all of them.
struct Axes {
    Axes() = default;
    // NOLINTBEGIN(google-explicit-constructor): written as `1` or `{0, 2}` at the call.
    Axes(std::int64_t axis) : listed(std::in_place, 1, axis) {}
    Axes(std::initializer_list<std::int64_t> axes) : listed(axes) {}
    Axes(std::vector<std::int64_t> axes) : listed(std::move(axes)) {}
    // NOLINTEND(google-explicit-constructor)

    std::optional<std::vector<std::int64_t>> listed;
};

/// The element type and the device of a new array. Each function has NumPy's default type.
struct ArrayOptions {
    std::optional<Scalar> dtype{};
    std::optional<Device> device{};
};

}  // namespace pumice::numpy
