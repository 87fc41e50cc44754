#pragma once

// Conversions for the kinds of argument and result that several bindings share.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "pumice/device.hpp"
#include "pumice/value.hpp"

namespace pumice::python {

namespace nb = nanobind;

inline bool is_anything(PyObject*) { return true; }

/// Declares a parameter or result type that the stubs show as `hint`, but that takes any object, so
/// that the binding can say what is wrong with it.
// NOLINTBEGIN(bugprone-macro-parentheses): `Name` names a class.
#define PUMICE_TYPE_HINT(Name, hint)                                    \
    class Name : public nb::object {                                    \
        NB_OBJECT_DEFAULT(Name, nb::object, hint, is_anything)          \
        explicit Name(nb::object from) : nb::object(std::move(from)) {} \
    }
// NOLINTEND(bugprone-macro-parentheses)

PUMICE_TYPE_HINT(AnyObject, "typing.Any");
PUMICE_TYPE_HINT(CountLike, "typing.SupportsIndex");
PUMICE_TYPE_HINT(ShapeLike,
                 "typing.SupportsIndex | collections.abc.Sequence[typing.SupportsIndex]");
PUMICE_TYPE_HINT(DTypeLike, "DTypeLike");
PUMICE_TYPE_HINT(NamedValues, "collections.abc.Mapping[str, typing.Any]");
PUMICE_TYPE_HINT(IntTuple, "tuple[int, ...]");
PUMICE_TYPE_HINT(NumpyDType, "DType[typing.Any]");
PUMICE_TYPE_HINT(NumpyArray, "NDArray[typing.Any]");

/// DeviceLike is the type of a `device=` parameter. Declare it as `"device"_a = nb::none()`.
using DeviceLike = std::optional<std::variant<Device, std::int64_t, std::string, DeviceInfo>>;
/// Converts a name, an index or a DeviceInfo to the selector string that Device takes.
inline std::string selector_of(const std::string& name) { return name; }
inline std::string selector_of(std::int64_t index) { return std::to_string(index); }
inline std::string selector_of(const DeviceInfo& info) { return std::to_string(info.index); }
/// Returns the default device for None, and `Device::shared` for a name, an index or a DeviceInfo.
/// Call it without the GIL.
Device to_device(const DeviceLike& device);

/// Returns whether an argument that may also be a sequence of integers is a single one.
bool is_single_index(nb::handle object);
/// Converts a non-negative integer. `what` names the argument in a TypeError or ValueError.
std::uint64_t to_count(nb::handle number, std::string_view what);
/// Converts as `to_count` does, and also requires a value below 2^32.
std::uint32_t to_small_count(nb::handle number, std::string_view what);
/// These two convert as `to_count` and `to_value` do, but return nothing for None.
std::optional<std::uint64_t> to_optional_count(const std::optional<CountLike>& number,
                                               std::string_view what);
std::optional<Value> to_optional_value(nb::handle object, std::string_view name);
/// Converts an integer, or a sequence of integers, to a Shape.
Shape to_shape(nb::handle shape, std::string_view what);
/// Converts a mapping from names to values. None gives an empty Record.
Record to_record(nb::handle mapping, std::string_view what);

IntTuple to_tuple(const Shape& shape);
inline IntTuple to_xyz_tuple(const std::array<std::uint32_t, 3>& counts) {
    return to_tuple({counts.begin(), counts.end()});
}
inline nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
/// Decodes UTF-8, and escapes any invalid bytes, which a file's name or text may hold.
nb::str to_text(std::string_view text);
/// Views a `str` as UTF-8, for as long as the `str` lives. Raises a UnicodeEncodeError if it has a
/// lone surrogate.
std::string_view utf8_of(nb::handle text);
std::string type_name_of(nb::handle object);
/// Implements `__repr__` as "Name(a=1, b=2)", from the properties of the object's class.
nb::str repr_of_properties(nb::handle self);

}  // namespace pumice::python
