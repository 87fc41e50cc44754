#pragma once

// Maps C++ types to Types, so that their values can be given to a shader. Numbers, std::complex,
// enums, C arrays and std::array need nothing more. Describe a struct by listing its members:
//
//     struct Particle { float position[3]; std::uint32_t id; };
//     PUMICE_STRUCT(Particle, position, id);
//
// Describe a type from another library by saying what its memory holds:
//
//     template <> struct pumice::HostType<glm::vec3> : pumice::HostType<float[3]> {};
//     template <> struct pumice::HostType<glm::mat4> : pumice::ColumnMajor<float, 4, 4> {};

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "pumice/export.hpp"
#include "pumice/type.hpp"

namespace pumice {

/// HostType is specialized for each C++ type that can be given to a shader. A specialization has
/// `static TypePtr make()`, which returns the Type that describes T.
template <class T>
struct HostType {};

/// A HostElement is a C++ type that has a HostType.
template <class T>
concept HostElement = requires { HostType<std::remove_cv_t<T>>::make(); };

namespace detail {

/// An argument of this type lets argument-dependent lookup find the function that PUMICE_STRUCT
/// defines in the namespace of T.
template <class T>
struct Tag {};

/// Returns `type`, or throws if it does not describe `size` bytes.
PUMICE_API TypePtr of_size(TypePtr type, std::size_t size);

template <class C>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<C&>()))>;

template <class C>
concept ByteContainer = std::is_same_v<std::remove_cv_t<ElementOf<C>>, std::byte>;

/// Matches std::complex of float or double by its members, since <complex> is slow to compile.
template <class T>
concept Complex = requires(T number) {
    requires std::is_floating_point_v<typename T::value_type>;
    requires sizeof(T) == 2 * sizeof(typename T::value_type) && (sizeof(T) == 8 || sizeof(T) == 16);
    number.real(number.imag());
} && !requires { pumice_describe(Tag<T>{}); };

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t N>
inline constexpr bool is_span<std::span<T, N>> = true;

template <class T>
constexpr Scalar scalar_of() {
    if constexpr (std::is_same_v<T, bool>) {
        return Scalar::boolean;
    } else if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 2 ? Scalar::f16 : (sizeof(T) == 4 ? Scalar::f32 : Scalar::f64);
    } else {
        constexpr std::array integers{Scalar::i8,  Scalar::u8,  Scalar::i16, Scalar::u16,
                                      Scalar::i32, Scalar::u32, Scalar::i64, Scalar::u64};
        return integers[(2 * std::countr_zero(sizeof(T))) + (std::is_signed_v<T> ? 0 : 1)];
    }
}

}  // namespace detail

/// Returns the Type that describes how a T lies in host memory.
template <HostElement T>
const TypePtr& type_of() {
    static const TypePtr type = detail::of_size(HostType<std::remove_cv_t<T>>::make(), sizeof(T));
    return type;
}

/// A HostContainer holds HostElements contiguously: std::vector, std::span, std::array, a C array.
template <class C>
concept HostContainer = requires(C& container) {
    std::size(container);
    requires HostElement<detail::ElementOf<C>>;
};

/// A HostObject is a class that has a HostType and is not a container.
template <class T>
concept HostObject = std::is_class_v<std::remove_cvref_t<T>> &&
                     HostElement<std::remove_reference_t<T>> && !HostContainer<T>;

// `char` is left out so that text is never taken for numbers.
template <class T>
    requires(std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, char>)
struct HostType<T> {
    static TypePtr make() { return scalar_type(detail::scalar_of<T>()); }
};

#ifdef __FLT16_MAX__
template <>
struct HostType<_Float16> {
    static TypePtr make() { return scalar_type(Scalar::f16); }
};
#endif

template <detail::Complex T>
struct HostType<T> {
    static TypePtr make() { return scalar_type(sizeof(T) == 8 ? Scalar::c64 : Scalar::c128); }
};

template <class T>
    requires std::is_enum_v<T>
struct HostType<T> : HostType<std::underlying_type_t<T>> {};

template <HostElement T, std::size_t N>
struct HostType<std::array<T, N>> {
    static TypePtr make() { return array_type(type_of<T>(), N, sizeof(T)); }
};

template <HostElement T, std::size_t N>
struct HostType<T[N]> : HostType<std::array<T, N>> {};  // NOLINT(*-avoid-c-arrays)

template <class T>
    requires requires { pumice_describe(detail::Tag<T>{}); }
struct HostType<T> {
    static TypePtr make() { return pumice_describe(detail::Tag<T>{}); }
};

/// A base for the HostType of a matrix class that is stored column by column. Nested C arrays are
/// taken to be stored row by row.
template <HostElement T, std::uint32_t Rows, std::uint32_t Columns>
struct ColumnMajor {
    static TypePtr make() {
        return matrix_type(type_of<T>(), Rows, Columns, Rows * sizeof(T), false);
    }
};

}  // namespace pumice

// NOLINTBEGIN(bugprone-macro-parentheses, cppcoreguidelines-macro-usage)

/// Describes a struct by the names of up to 256 of its members, in any order. Write it after the
/// struct, in the same namespace. Members left out are neither read nor written.
#define PUMICE_STRUCT(Struct, ...)                                                             \
    [[maybe_unused]] inline ::pumice::TypePtr pumice_describe(::pumice::detail::Tag<Struct>) { \
        return ::pumice::struct_type(                                                          \
            {PUMICE_DETAIL_SCAN(PUMICE_DETAIL_MEMBERS(Struct, __VA_ARGS__))}, sizeof(Struct),  \
            #Struct);                                                                          \
    }                                                                                          \
    static_assert(std::is_trivially_copyable_v<Struct>, #Struct " must be trivially copyable")

// A macro cannot call itself, so each member defers the expansion of the remaining members to one
// more rescan by the preprocessor. PUMICE_DETAIL_SCAN forces enough rescans.
#define PUMICE_DETAIL_MEMBERS(Struct, member, ...)                   \
    ::pumice::Member{#member, offsetof(Struct, member),              \
                     ::pumice::type_of<decltype(Struct::member)>()}, \
        __VA_OPT__(PUMICE_DETAIL_AGAIN PUMICE_DETAIL_CALL(Struct, __VA_ARGS__))
#define PUMICE_DETAIL_CALL ()
#define PUMICE_DETAIL_AGAIN() PUMICE_DETAIL_MEMBERS
#define PUMICE_DETAIL_SCAN(...) PUMICE_DETAIL_64(PUMICE_DETAIL_64(PUMICE_DETAIL_64(__VA_ARGS__)))
#define PUMICE_DETAIL_64(...) \
    PUMICE_DETAIL_16(PUMICE_DETAIL_16(PUMICE_DETAIL_16(PUMICE_DETAIL_16(__VA_ARGS__))))
#define PUMICE_DETAIL_16(...) \
    PUMICE_DETAIL_4(PUMICE_DETAIL_4(PUMICE_DETAIL_4(PUMICE_DETAIL_4(__VA_ARGS__))))
#define PUMICE_DETAIL_4(...) \
    PUMICE_DETAIL_1(PUMICE_DETAIL_1(PUMICE_DETAIL_1(PUMICE_DETAIL_1(__VA_ARGS__))))
#define PUMICE_DETAIL_1(...) __VA_ARGS__

// NOLINTEND(bugprone-macro-parentheses, cppcoreguidelines-macro-usage)
