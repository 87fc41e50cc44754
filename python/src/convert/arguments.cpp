#include "convert/arguments.hpp"

#include "convert/convert.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {

Device to_device(const DeviceLike& device) {
    if (!device) return {};
    return std::visit(
        []<class T>(const T& given) {
            if constexpr (std::is_same_v<T, Device>) {
                return given;
            } else {
                return Device::shared(selector_of(given));
            }
        },
        *device);
}

bool is_single_index(nb::handle object) {
    if (PyLong_Check(object.ptr())) return true;
    if (PyIndex_Check(object.ptr()) == 0) return false;
    // For a class with no length, `len_hint` throws and catches an exception, which is slow.
    const auto has_slot = [&](int slot) {
        return PyType_GetSlot(Py_TYPE(object.ptr()), slot) != nullptr;
    };
    return (!has_slot(Py_sq_length) && !has_slot(Py_mp_length)) || nb::len_hint(object) == 0;
}

std::uint64_t to_count(nb::handle number, std::string_view what) {
    if (PyIndex_Check(number.ptr()) == 0) {
        throw nb::type_error(
            text::cat(what, " must be an integer, not ", type_name_of(number), ".").c_str());
    }
    int overflow = 0;
    const std::int64_t count = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
    if (count >= 0) return static_cast<std::uint64_t>(count);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (overflow > 0) throw LimitError(text::cat(what, " must be less than 2^63."));
    throw nb::value_error(
        text::cat(what, " cannot be negative, but is ", utf8_of(nb::str(number)), ".").c_str());
}

std::uint32_t to_small_count(nb::handle number, std::string_view what) {
    const std::uint64_t count = to_count(number, what);
    if (count > UINT32_MAX) throw LimitError(text::cat(what, " must be less than 2^32."));
    return static_cast<std::uint32_t>(count);
}

std::optional<std::uint64_t> to_optional_count(const std::optional<CountLike>& number,
                                               std::string_view what) {
    return number ? std::optional(to_count(*number, what)) : std::nullopt;
}

std::optional<Value> to_optional_value(nb::handle object, std::string_view name) {
    return object.is_none() ? std::nullopt : std::optional(to_value(object, name));
}

Shape to_shape(nb::handle shape, std::string_view what) {
    if (is_single_index(shape)) return {to_count(shape, what)};
    if (PySequence_Check(shape.ptr()) == 0 || nb::isinstance<nb::str>(shape)) {
        throw nb::type_error(text::cat(what, " must be an integer or a tuple of integers, not ",
                                       type_name_of(shape), ".")
                                 .c_str());
    }
    Shape counts;
    for (const nb::handle count : shape) counts.push_back(to_count(count, what));
    return counts;
}

Record to_record(nb::handle mapping, std::string_view what) {
    if (mapping.is_none()) return {};
    if (!nb::hasattr(mapping, "keys")) {
        throw nb::type_error(
            text::cat(what, " must be a dict, not ", type_name_of(mapping), ".").c_str());
    }
    Record record;
    for (const nb::handle key : mapping.attr("keys")()) {
        const std::string name(utf8_of(nb::str(key)));
        record.emplace_back(name, to_value(mapping[key], name));
    }
    return record;
}

IntTuple to_tuple(const Shape& shape) {
    nb::list counts;
    for (const std::uint64_t count : shape) counts.append(count);
    return IntTuple(nb::tuple(counts));
}

nb::str to_text(std::string_view text) {
    PyObject* decoded =
        PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
    if (decoded == nullptr) throw nb::python_error();
    return nb::steal<nb::str>(decoded);
}

std::string_view utf8_of(nb::handle text) {
    Py_ssize_t size = 0;
    const char* letters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (letters == nullptr) throw nb::python_error();
    return {letters, static_cast<std::size_t>(size)};
}

std::string type_name_of(nb::handle object) {
    return nb::cast<std::string>(object.type().attr("__name__"));
}

nb::str repr_of_properties(nb::handle self) {
    nb::list fields;
    for (const nb::handle item : self.type().attr("__dict__").attr("items")()) {
        if (!nb::isinstance(item[1], nb::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))))
            continue;
        fields.append(nb::str("{}={!r}").format(item[0], nb::getattr(self, item[0])));
    }
    return nb::str("{}({})").format(type_name_of(self), nb::str(", ").attr("join")(fields));
}

}  // namespace pumice::python
