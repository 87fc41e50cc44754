// Converts Python objects to Values, and back.

#include "convert/convert.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "convert/arguments.hpp"
#include "convert/numpy.hpp"
#include "convert/receiver.hpp"
#include "pumice/error.hpp"
#include "runtime/dlpack.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using text::cat;

/// The most list and dict items in one conversion. Each Value takes about a hundred bytes, and a
/// small list that repeats its sublists can expand to any number of them.
constexpr std::uint64_t max_values = 1 << 24;

bool is_instance(nb::handle object, PyTypeObject* type) {
    return PyObject_TypeCheck(object.ptr(), type) != 0;
}

/// Takes ownership of a new reference from Python's C API, or throws the pending error if it is
/// null.
nb::object steal_or_throw(PyObject* result) {
    if (result == nullptr) throw nb::python_error();
    return nb::steal(result);
}

/// A Location is where an object lies within the argument being converted. Each links to the
/// Location of its container, which gives the path for a message and reveals cycles.
struct Location {
    const Location* outer = nullptr;
    nb::handle container{};
    /// The object's key in its container, or null if `index` applies instead.
    const std::string_view* name = nullptr;
    std::size_t index = 0;
    std::uint32_t depth = 0;

    std::string path() const {
        if (outer == nullptr) return std::string(*name);
        return name != nullptr ? cat(outer->path(), ".", *name)
                               : cat(outer->path(), "[", index, "]");
    }
    [[noreturn]] void refuse(std::string_view problem) const {
        throw BindingError(cat("'", path(), "' ", problem));
    }
};

/// A Converter turns one argument into a Value, recursively, within the limits on depth and size.
class Converter {
public:
    explicit Converter(std::string_view name) : name_(name) {}

    Value convert(nb::handle object) {
        Value value = convert(object, {.name = &name_});
        if (any_mutable_) value.set_receiver(make_receiver(object, name_));
        return value;
    }

private:
    /// Tests for the commonest types first, since this runs for every binding of every dispatch.
    Value convert(nb::handle object, const Location& location) {
        PyObject* raw = object.ptr();
        if (PyFloat_CheckExact(raw)) return PyFloat_AsDouble(raw);
        if (PyBool_Check(raw)) return raw == Py_True;
        if (PyLong_CheckExact(raw)) return integer(object, location);
        if (PyList_CheckExact(raw) || PyTuple_CheckExact(raw)) return list(object, location);
        if (PyDict_CheckExact(raw)) return mapping(object, location);
        if (Resource* resource = nullptr;
            nb::try_cast(object, resource, false) && resource != nullptr) {
            return *resource;
        }
        if (is_instance(object, numpy().ndarray)) return *try_view(try_array, object, location);
        if (is_instance(object, numpy().boolean)) return PyObject_IsTrue(raw) == 1;
        if (PyFloat_Check(raw) || is_instance(object, numpy().floating)) return real(object);
        if (PyLong_Check(raw) || (is_instance(object, numpy().integer) && PyIndex_Check(raw) != 0))
            return integer(object, location);
        return convert_other(object, location);
    }

    Value convert_other(nb::handle object, const Location& location) {
        PyObject* raw = object.ptr();
        if (PyComplex_Check(raw)) return complex(object);
        if (!PyUnicode_Check(raw) && !PyType_Check(raw)) {
            if (PyTuple_Check(raw) && nb::hasattr(object, "_fields"))
                return attributes(object, object.attr("_fields"), location);
            if (nb::hasattr(object, "__dataclass_fields__"))
                return attributes(object, field_names(object), location);
            if (std::optional<Value> tensor = try_view(try_tensor, object, location))
                return std::move(*tensor);
            if (std::optional<Array> view = try_view(try_array, object, location)) {
                const bool bytes_like =
                    PyBytes_Check(raw) || PyByteArray_Check(raw) || PyMemoryView_Check(raw);
                if (bytes_like && view->element == scalar_type(Scalar::u8) &&
                    view->shape.size() == 1) {
                    if (view->contiguous()) return Bytes{std::move(*view)};
                    any_mutable_ = any_mutable_ || view->writable;
                    Array copy = view->copy();
                    copy.writable = false;
                    return Bytes{std::move(copy)};
                }
                return std::move(*view);
            }
            if (nb::hasattr(object, "keys") && PyMapping_Check(raw) != 0)
                return mapping(object, location);
            if (PySequence_Check(raw) != 0) return list(object, location);
            if (PyIndex_Check(raw) != 0) return integer(object, location);
            if (nb::hasattr(object, "__float__")) return real(object);
        }
        location.refuse(
            cat("is ", object.is_none() ? "None" : cat("of type ", nb::inst_name(object).c_str()),
                ", which no shader takes. Give a number, a list, a dict, a dataclass, an "
                "array, bytes, or a Buffer."));
    }

    static Value real(nb::handle number) {
        return PyFloat_AsDouble(steal_or_throw(PyNumber_Float(number.ptr())).ptr());
    }

    /// Returns a complex number as a read-only Array of no dimensions.
    static Value complex(nb::handle number) {
        auto parts = std::make_shared<std::array<double, 2>>(
            std::array{PyComplex_RealAsDouble(number.ptr()), PyComplex_ImagAsDouble(number.ptr())});
        Array array = Array::view(std::as_const(*parts).data(), scalar_type(Scalar::c128), {});
        array.owner = std::move(parts);
        return array;
    }

    static Value integer(nb::handle object, const Location& location) {
        const nb::object number = steal_or_throw(PyNumber_Index(object.ptr()));
        int overflow = 0;
        const std::int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
        if (overflow == 0) return value;
        if (std::uint64_t large = 0; nb::try_cast(number, large)) return large;
        const auto bits = nb::cast<std::uint64_t>(number.attr("bit_length")());
        constexpr std::uint64_t most_shown = 256;
        location.refuse(
            cat("is ",
                bits > most_shown ? cat("an integer of ", bits, " bits")
                                  : std::string(utf8_of(nb::str(number))),
                ", which is out of range for 64-bit integers. For a float, write it as one."));
    }

    /// Calls `view` on the object, and adds the object's path to any BindingError.
    template <class View>
    static std::optional<View> try_view(std::optional<View> (*view)(nb::handle), nb::handle object,
                                        const Location& location) {
        try {
            return view(object);
        } catch (const BindingError& error) {
            location.refuse(cat("cannot be used. ", error.what()));
        }
    }

    /// Checks for cycles and limits, and returns the Location for the `count` items of `container`.
    Location enter(nb::handle container, std::uint64_t count, const Location& location) {
        for (const Location* around = &location; around != nullptr; around = around->outer) {
            if (around->container.is(container)) location.refuse("contains itself.");
        }
        if (location.depth == max_type_depth) {
            throw LimitError(cat("'", name_, "' is nested deeper than the limit of ",
                                 max_type_depth, " levels."));
        }
        if (count > max_values - values_) {
            throw LimitError(cat("'", name_, "' has more than ", max_values,
                                 " values, the limit for lists and dicts. Use a NumPy array."));
        }
        values_ += count;
        any_mutable_ = any_mutable_ || is_mutable(container);
        return {.outer = &location, .container = container, .depth = location.depth + 1};
    }

    Value list(nb::handle sequence, const Location& location) {
        const std::size_t count = nb::len(sequence);
        Location inside = enter(sequence, count, location);
        List items;
        items.reserve(count);
        for (; inside.index < count; ++inside.index) {
            const auto index = static_cast<Py_ssize_t>(inside.index);
            items.push_back(
                convert(steal_or_throw(PySequence_GetItem(sequence.ptr(), index)), inside));
        }
        return items;
    }

    void add(Record& record, nb::handle key, nb::handle value, Location inside) {
        if (!PyUnicode_Check(key.ptr())) {
            inside.outer->refuse(
                cat("has the key ", utf8_of(nb::repr(key)), ", but members are named by strings."));
        }
        const std::string_view name = utf8_of(key);
        inside.name = &name;
        record.emplace_back(name, convert(value, inside));
    }

    Value mapping(nb::handle object, const Location& location) {
        const nb::object keys = steal_or_throw(PyMapping_Keys(object.ptr()));
        const Location inside = enter(object, nb::len(keys), location);
        Record record;
        record.reserve(nb::len(keys));
        for (const nb::handle key : nb::borrow<nb::list>(keys))
            add(record, key, nb::object(object[key]), inside);
        return record;
    }

    Value attributes(nb::handle object, const nb::object& names, const Location& location) {
        const Location inside = enter(object, nb::len(names), location);
        Record record;
        record.reserve(nb::len(names));
        for (const nb::handle name : names) add(record, name, nb::getattr(object, name), inside);
        return record;
    }

    /// Returns a dataclass's field names. They are cached, since a list may hold a million
    /// instances.
    nb::object field_names(nb::handle instance) {
        for (const auto& [type, names] : dataclasses_) {
            if (type.is(instance.type())) return names;
        }
        return dataclasses_.emplace_back(nb::borrow(instance.type()), field_names_of(instance))
            .second;
    }

    std::string_view name_;
    std::uint64_t values_ = 0;
    /// Whether the argument holds a container that could receive a shader's results.
    bool any_mutable_ = false;
    std::vector<std::pair<nb::object, nb::object>> dataclasses_;
};

}  // namespace

Value to_value(nb::handle object, std::string_view name) { return Converter(name).convert(object); }

nb::object to_python(const Value& value, nb::object (*wrap)(const Resource&)) {
    return std::visit(
        [&]<class T>(const T& content) -> nb::object {
            if constexpr (std::is_same_v<T, Array>) {
                return to_numpy(content);
            } else if constexpr (std::is_same_v<T, Bytes>) {
                return nb::bytes(content.data.data, content.data.count());
            } else if constexpr (std::is_same_v<T, List>) {
                nb::list items;
                for (const Value& item : content) items.append(to_python(item, wrap));
                return items;
            } else if constexpr (std::is_same_v<T, Record>) {
                nb::dict members;
                for (const auto& [name, member] : content)
                    members[nb::cast(name)] = to_python(member, wrap);
                return members;
            } else if constexpr (std::is_same_v<T, Resource>) {
                return wrap != nullptr ? wrap(content) : nb::cast(content);
            } else {
                return nb::cast(content);
            }
        },
        value.variant());
}

}  // namespace pumice::python
