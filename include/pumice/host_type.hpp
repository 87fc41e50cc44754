#pragma once

// The Type of a C++ type. Numbers, enums, C arrays and std::array have one. A struct gets one from
//
//     struct Particle { float position[3]; std::uint32_t id; };
//     PUMICE_STRUCT(Particle, position, id);
//
// and a type from another library by saying what its memory holds:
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

/// Has `static TypePtr make()` for each type that can be handed to a shader.
template <class T>
struct HostType {};

template <class T>
concept HostElement = requires { HostType<std::remove_cv_t<T>>::make(); };

namespace detail {

/// Lets PUMICE_STRUCT be found in the namespace of T.
template <class T>
struct Tag {};

/// Returns `type`, or throws if it does not describe `size` bytes.
PUMICE_API TypePtr of_size(TypePtr type, std::size_t size);

template <class C>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<C&>()))>;

template <class C>
concept ByteContainer = std::is_same_v<std::remove_cv_t<ElementOf<C>>, std::byte>;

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

template <HostElement T>
const TypePtr& type_of() {
    static const TypePtr type = detail::of_size(HostType<std::remove_cv_t<T>>::make(), sizeof(T));
    return type;
}

/// Contiguous elements that have a Type: std::vector, std::span, std::array, a C array.
template <class C>
concept HostContainer = requires(C& container) {
    std::size(container);
    requires HostElement<detail::ElementOf<C>>;
};

/// One object of a class that has a Type.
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

/// For a matrix class that stores column after column. Nested C arrays are row after row.
template <HostElement T, std::uint32_t Rows, std::uint32_t Columns>
struct ColumnMajor {
    static TypePtr make() {
        return matrix_type(type_of<T>(), Rows, Columns, Rows * sizeof(T), false);
    }
};

}  // namespace pumice

// NOLINTBEGIN(bugprone-macro-parentheses, cppcoreguidelines-macro-usage)

/// Describes a struct by the names of its members, of which there may be 256, in any order. Write
/// it after the struct, in the same namespace. Members left out are neither read nor written.
#define PUMICE_STRUCT(Struct, ...)                                                             \
    [[maybe_unused]] inline ::pumice::TypePtr pumice_describe(::pumice::detail::Tag<Struct>) { \
        return ::pumice::struct_type(                                                          \
            {PUMICE_DETAIL_SCAN(PUMICE_DETAIL_MEMBERS(Struct, __VA_ARGS__))}, sizeof(Struct),  \
            #Struct);                                                                          \
    }                                                                                          \
    static_assert(std::is_trivially_copyable_v<Struct>, #Struct " must be trivially copyable")

// A macro cannot call itself, so each member leaves the call for the rest to one more scan.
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
