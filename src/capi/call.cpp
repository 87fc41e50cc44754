#include "capi/call.hpp"

#include <array>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <new>
#include <string>
#include <system_error>

#include "pumice/error.hpp"
#include "pumice/type.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::capi {
namespace {

using text::cat;

/// The calling thread's last error. Since it needs no allocation and has no destructor, it works
/// when memory has run out, and in exit handlers.
thread_local std::array<char, 16 << 10> last_error{};

/// Joins valid UTF-8 into `last_error`, and ends it with dots if it does not fit.
void keep_message(std::initializer_list<std::string_view> parts) noexcept {
    constexpr std::string_view dots = "...";
    const std::size_t room = last_error.size() - dots.size() - 1;
    std::size_t length = 0;
    for (const std::string_view part : parts) {
        std::size_t taken = part.copy(&last_error[length], room - length);
        const bool cut = taken < part.size();
        while (cut && taken > 0 && !text::starts_character(part[taken])) --taken;
        length += taken;
        if (cut) {
            length += dots.copy(&last_error[length], dots.size());
            break;
        }
    }
    last_error[length] = '\0';
}

template <class Kind>
bool is(const std::exception& error) {
    return dynamic_cast<const Kind*>(&error) != nullptr;
}

/// Each class comes before its base.
pumice_status status_of(const std::exception& error) {
    if (is<InvalidArgument>(error)) return PUMICE_ERROR_INVALID_ARGUMENT;
    if (is<CompileError>(error)) return PUMICE_ERROR_COMPILE;
    if (is<AxisError>(error)) return PUMICE_ERROR_AXIS;
    if (is<ValueError>(error)) return PUMICE_ERROR_VALUE;
    if (is<TypeError>(error)) return PUMICE_ERROR_TYPE;
    if (is<IndexError>(error)) return PUMICE_ERROR_INDEX;
    if (is<OverflowError>(error)) return PUMICE_ERROR_OVERFLOW;
    if (is<BindingError>(error)) return PUMICE_ERROR_BINDING;
    if (is<LimitError>(error)) return PUMICE_ERROR_LIMIT;
    if (is<BoundsError>(error)) return PUMICE_ERROR_BOUNDS;
    if (is<FeatureError>(error)) return PUMICE_ERROR_FEATURE;
    if (is<DeviceError>(error)) return PUMICE_ERROR_DEVICE;
    if (is<Error>(error) || is<std::system_error>(error)) return PUMICE_ERROR;
    return PUMICE_ERROR_INTERNAL;
}

}  // namespace

pumice_status report_exception(const char* function) noexcept {
    try {
        try {
            throw;
        } catch (const std::bad_alloc&) {
            throw;
        } catch (const std::exception& error) {
            const std::string message = text::valid_utf8(error.what());
            if (is<Error>(error)) {
                keep_message({message});
            } else {
                keep_message({function, ": ", message});
            }
            return status_of(error);
        }
    } catch (const std::bad_alloc&) {
        keep_message({function, ": the host is out of memory."});
        return PUMICE_ERROR_OUT_OF_MEMORY;
    } catch (...) {
        keep_message({function, ": an exception of an unknown type was thrown."});
        return PUMICE_ERROR_INTERNAL;
    }
}

void throw_null(std::string_view name) { throw InvalidArgument(cat(name, " must not be null.")); }

void check_items(const void* first, std::uint64_t count, std::size_t size, std::string_view name) {
    if (first == nullptr && count > 0)
        throw InvalidArgument(cat(name, " is null, but its count is ", count, "."));
    if (count > max_type_size / size) {
        throw InvalidArgument(cat(name, " has a count of ", count, ", which is more than the ",
                                  text::byte_count(max_type_size), " that pumice takes."));
    }
}

void check_no_extension(const void* next, std::string_view name) {
    if (next == nullptr) return;
    throw InvalidArgument(cat("`next` is set in ", name,
                              ", but this version of pumice has no extensions. Zero a struct "
                              "before you fill it."));
}

void check_index(std::uint64_t index, std::uint64_t count, std::string_view what) {
    if (index >= count)
        throw IndexError(cat("There is no ", what, " ", index, ": their number is ", count, "."));
}

void check_enumerator(std::int32_t value, std::int32_t last, std::string_view name) {
    if (value < 0 || value > last)
        throw InvalidArgument(cat(name, " is ", value, ", but must be from 0 to ", last, "."));
}

void clear_description(void* description, std::uint64_t size, std::size_t needed) {
    constexpr std::uint64_t largest = 4096;
    if (description == nullptr) throw_null("the output");
    if (size <= largest) std::memset(description, 0, size);
    if (size < needed || size > largest) {
        throw InvalidArgument(cat("the size of the output is given as ", size,
                                  " bytes, but the struct has ", needed, ". Pass its sizeof."));
    }
}

std::string_view utf8(const char* text, std::string_view name) {
    const std::string_view given = &required(text, name);
    if (const std::string valid = text::valid_utf8(given); valid != given)
        throw InvalidArgument(cat(name, " is not UTF-8: '", valid, "'."));
    return given;
}

std::string_view optional_utf8(const char* text, std::string_view name) {
    return text != nullptr ? utf8(text, name) : std::string_view();
}

std::filesystem::path path_of(const char* text, std::string_view name) {
    const std::string_view given = utf8(text, name);
    return std::u8string(given.begin(), given.end());
}

}  // namespace pumice::capi

const char* pumice_last_error() { return pumice::capi::last_error.data(); }

uint32_t pumice_version() { return PUMICE_VERSION_NUMBER; }
