#pragma once

// The kinds of argument and result that several classes share.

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
#define PUMICE_HINTED(Name, hint)                                       \
    class Name : public nb::object {                                    \
        NB_OBJECT_DEFAULT(Name, nb::object, hint, is_anything)          \
        explicit Name(nb::object from) : nb::object(std::move(from)) {} \
    }
// NOLINTEND(bugprone-macro-parentheses)

PUMICE_HINTED(AnyObject, "typing.Any");
PUMICE_HINTED(CountLike, "typing.SupportsIndex");
PUMICE_HINTED(ShapeLike, "typing.SupportsIndex | collections.abc.Sequence[typing.SupportsIndex]");
PUMICE_HINTED(DTypeLike, "DTypeLike");
PUMICE_HINTED(NamedValues, "collections.abc.Mapping[str, typing.Any]");
PUMICE_HINTED(IntTuple, "tuple[int, ...]");
PUMICE_HINTED(NumpyDType, "DType[typing.Any]");
PUMICE_HINTED(NumpyArray, "NDArray[typing.Any]");

/// What `device=` takes. Declare it as `"device"_a = nb::none()`.
using DeviceLike = std::optional<std::variant<Device, std::int64_t, std::string, DeviceInfo>>;
/// What C++ takes to choose a device.
inline std::string selector_of(const std::string& name) { return name; }
inline std::string selector_of(std::int64_t index) { return std::to_string(index); }
inline std::string selector_of(const DeviceInfo& info) { return std::to_string(info.index); }
/// The default device for None; for a name, an index or a DeviceInfo, an opening that all such
/// calls share. Call it without the GIL.
Device to_device(const DeviceLike& device);

/// An integer that is not negative. `what` names it in a TypeError or ValueError.
std::uint64_t to_count(nb::handle number, std::string_view what);
/// The same, below 2^32.
std::uint32_t to_small_count(nb::handle number, std::string_view what);
/// For arguments that may be None.
std::optional<std::uint64_t> to_optional_count(const std::optional<CountLike>& number,
                                               std::string_view what);
std::optional<Value> to_optional_value(nb::handle object, std::string_view name);
/// One count, or a sequence of them.
Shape to_shape(nb::handle shape, std::string_view what);
/// A mapping from names to values. None is an empty one.
Record to_record(nb::handle mapping, std::string_view what);

IntTuple to_tuple(const Shape& shape);
inline IntTuple triple(const std::array<std::uint32_t, 3>& counts) {
    return to_tuple({counts.begin(), counts.end()});
}
inline nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
/// Bytes that are not UTF-8, as a file's name or a line of it may hold, are escaped.
nb::str to_text(std::string_view text);
/// All of a `str`, which lives as long. A UnicodeEncodeError if it has a lone surrogate.
std::string_view utf8_of(nb::handle text);
std::string type_name_of(nb::handle object);
/// "Name(a=1, b=2)", from the properties of the object's class.
nb::str repr_of_properties(nb::handle self);

}  // namespace pumice::python
