#pragma once

// What every function of the C API does around its call of the C++ one: it checks the caller's
// pointers, clears its outputs, and turns exceptions into a status and a message.
//
// To add a function, declare it in include/pumice/pumice.h, write its whole body inside `guard`,
// `create` or `describe`, and call it from tests/python/capi.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>

#include "pumice/pumice.h"

namespace pumice::capi {

/// An argument breaks a rule of the C header. The message gets the function's name in front.
class InvalidArgument : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Returns the status for the exception that is being handled, and keeps its message as the calling
/// thread's last error.
pumice_status report_exception(const char* function) noexcept;

/// Runs the body of the C function of this name.
template <class Body>
pumice_status guard(const char* function, const Body& body) noexcept {
    try {
        body();
        return PUMICE_OK;
    } catch (...) {
        return report_exception(function);
    }
}

// In each of these checks, `name` is what the header calls the argument or the field.

[[noreturn]] void throw_null(std::string_view name);
/// Throws unless an array of `count` items of this size could lie at `first`.
void check_items(const void* first, std::uint64_t count, std::size_t size, std::string_view name);
void check_no_extension(const void* next, std::string_view name);
void check_index(std::uint64_t index, std::uint64_t count, std::string_view what);
void check_enumerator(std::int32_t value, std::int32_t last, std::string_view name);
/// Zeroes the caller's struct of `size` bytes, and throws if it has fewer than `needed`.
void clear_description(void* description, std::uint64_t size, std::size_t needed);

template <class T>
T& required(T* pointer, std::string_view name) {
    if (pointer == nullptr) throw_null(name);
    return *pointer;
}

template <class T>
std::span<T> items(T* first, std::uint64_t count, std::string_view name) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the items may be pointers.
    check_items(static_cast<const void*>(first), count, sizeof(T), name);
    return {first, static_cast<std::size_t>(count)};
}

/// Returns a copy of a struct that starts with `next`, or a zeroed one for null.
template <class Options>
Options options_or_default(const Options* options, std::string_view name = "options") {
    if (options == nullptr) return {};
    check_no_extension(options->next, name);
    return *options;
}

/// These check that text is UTF-8. The second takes null as empty text.
std::string_view utf8(const char* text, std::string_view name);
std::string_view optional_utf8(const char* text, std::string_view name);
std::filesystem::path path_of(const char* text, std::string_view name);

/// A C enumeration has 0 for the default, and then the C++ enumerators in their order.
template <class Enum>
constexpr std::int32_t to_c(Enum enumerator) {
    return static_cast<std::int32_t>(enumerator) + 1;
}
template <class Enum>
std::optional<Enum> from_c(std::int32_t value, Enum last, std::string_view name) {
    check_enumerator(value, to_c(last), name);
    return value == 0 ? std::nullopt : std::optional(static_cast<Enum>(value - 1));
}

/// Zeroes those of the outputs that are not null. A function with several starts with this, so that
/// all are zero even if one is missing.
template <class... T>
void clear(T*... outputs) {
    ((outputs != nullptr ? void(*outputs = T{}) : void()), ...);
}

/// Zeroes an output that the caller must give, and returns it.
template <class T>
T& output(T* pointer, std::string_view name) {
    return required(pointer, name) = T{};
}

/// Runs the body of a function whose output is a new handle to what `make` returns.
template <class Handle, class Make>
pumice_status create(const char* function, Handle** handle, const Make& make) {
    return guard(function, [&] {
        Handle*& result = output(handle, "the output");
        result = new Handle{make()};
    });
}

/// Runs the body of a function that fills the caller's struct with what `make` returns. When such a
/// struct grows, this must go on to accept its earlier sizes.
template <class Info, class Make>
pumice_status describe(const char* function, Info* info, std::uint64_t size, const Make& make) {
    return guard(function, [&] {
        clear_description(info, size, sizeof(Info));
        *info = make();
    });
}

}  // namespace pumice::capi
