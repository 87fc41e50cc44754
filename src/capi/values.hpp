#pragma once

// Converts the C API's descriptions of types, arrays and values to those of the C++ API.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capi/handles.hpp"

namespace pumice::capi {

/// How long the C++ API goes on using a value, which decides what becomes of the caller's arrays.
enum class Use : std::uint8_t {
    /// Until the call returns, so they are viewed.
    during_call,
    /// After the call too, so read-only ones are copied, and writable ones refused.
    kept,
};

/// Returns the element that exactly one of the two describes.
TypePtr element_type(pumice_scalar scalar, const pumice_type* type);
/// Returns PUMICE_SCALAR_NONE unless the type is a scalar, a vector or a matrix.
pumice_scalar scalar_of(const Type& type);
Shape shape_of(const std::uint64_t* lengths, std::uint32_t ndim, std::string_view name);
std::vector<std::string> strings_of(const pumice_strings& strings, std::string_view name);

/// Returns a view of the caller's memory, with no owner.
Array array_of(const pumice_array* array, std::string_view name);
Value value_of(const pumice_value* value, std::string_view name, Use use = Use::during_call);
Record record_of(const pumice_value* values, std::uint64_t count, std::string_view name,
                 Use use = Use::during_call);

/// Returns the Buffer or Texture that a value holds, if it holds one of that kind.
template <class Kind>
std::optional<Kind> resource_in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? Kind::from(*resource) : std::nullopt;
}

/// These two carry serialized objects out of the library and into it.
Array array_of_bytes(std::string bytes);
std::string_view bytes_at(const void* bytes, std::uint64_t size);

/// Stores the offset of a layout and a new handle to its type in a function's two outputs.
template <class Find>
pumice_status give_layout(const char* function, std::uint64_t* offset, pumice_type** type,
                          const Find& find) {
    clear(offset, type);
    return guard(function, [&] {
        std::uint64_t& offset_output = output(offset, "offset");
        pumice_type*& type_output = output(type, "type");
        const Layout layout = find();
        type_output = new pumice_type{layout.type()};
        offset_output = layout.offset();
    });
}

}  // namespace pumice::capi
