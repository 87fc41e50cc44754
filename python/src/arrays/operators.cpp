// Buffer's operators, and the methods by which a Buffer of one element stands for a number.
//
// The operators are type slots, because loops of tiny operations spend most of their time on the
// host, and a slot costs less than a method.

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "convert/indexing.hpp"
#include "convert/numpy.hpp"
#include "error.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/statistics.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using numpy::Ufunc;
using text::cat;

bool holds_numbers(const Buffer& buffer) { return buffer.dtype()->kind == Type::Kind::scalar; }

bool is_sequence(nb::handle object) {
    PyObject* raw = object.ptr();
    return PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw);
}

/// Converts an operand, or returns nothing if its class may have an operator of its own for it.
std::optional<numpy::ArrayLike> try_operand(nb::handle object) {
    if (const Buffer* buffer = buffer_in(object)) return *buffer;
    if (const std::optional<numpy::Number> number = try_number(object)) return *number;
    if (is_sequence(object)) return to_array_like(object);
    if (Py_TYPE(object.ptr()) != numpy().ndarray) return {};
    const nb::object dtype = object.attr("dtype"), kind = dtype.attr("kind");
    const bool is_numeric =
        std::string_view("biufc").find(utf8_of(kind)) != std::string_view::npos ||
        dtype.attr("name").equal(nb::str("bfloat16"));
    return is_numeric ? std::optional(to_array_like(object)) : std::nullopt;
}

/// Returns whether `a * b` repeats a list, as it does if the other is a NumPy integer.
bool repeats_sequence(nb::handle a, nb::handle b) {
    const Buffer* count = buffer_in(b);
    return is_sequence(a) && count != nullptr && count->is_scalar() &&
           is_integer(count->dtype()->scalar);
}

nb::object apply_binary(Ufunc ufunc, nb::handle left, nb::handle right) {
    if (ufunc == Ufunc::multiply &&
        (repeats_sequence(left, right) || repeats_sequence(right, left)))
        return nb::not_implemented();
    const auto a = try_operand(left), b = try_operand(right);
    if (!a || !b) return nb::not_implemented();
    return to_object(without_gil([&] { return numpy::call(ufunc, *a, *b); }));
}

nb::object apply_in_place(Ufunc ufunc, nb::handle left, nb::handle right) {
    const Buffer& target = nb::cast<const Buffer&>(left);
    if (target.is_scalar()) return apply_binary(ufunc, left, right);
    // Were another class to answer, the name would be bound to its result and the Buffer unchanged.
    const numpy::ArrayLike operand = to_array_like(right);
    without_gil([&] { numpy::call_in_place(ufunc, target, operand); });
    return nb::borrow(left);
}

nb::object apply_unary(Ufunc ufunc, nb::handle operand, nb::handle /*unused*/) {
    const numpy::ArrayLike x = nb::cast<const Buffer&>(operand);
    return to_object(without_gil([&] { return numpy::call(ufunc, x); }));
}

nb::object apply_divmod(Ufunc quotient, nb::handle left, nb::handle right) {
    nb::object whole = apply_binary(quotient, left, right);
    if (whole.is(nb::not_implemented())) return whole;
    return nb::make_tuple(whole, apply_binary(Ufunc::remainder, left, right));
}

/// Returns the kind of sequence that an operand is, or that a Buffer was made from and stands for.
Buffer::Origin sequence_kind(nb::handle object) {
    if (const Buffer* buffer = buffer_in(object))
        return buffer->shape().empty() ? Buffer::Origin::array : buffer->origin();
    if (PyBytes_Check(object.ptr()) || PyByteArray_Check(object.ptr()))
        return Buffer::Origin::bytes;
    return PyList_Check(object.ptr()) ? Buffer::Origin::list : Buffer::Origin::array;
}

nb::object apply_comparison(Ufunc ufunc, nb::handle left, nb::handle right) {
    const Buffer::Origin kind = sequence_kind(left);
    if ((ufunc != Ufunc::equal && ufunc != Ufunc::not_equal) || kind == Buffer::Origin::array ||
        kind != sequence_kind(right)) {
        return apply_binary(ufunc, left, right);
    }
    const nb::object other = buffer_in(right) != nullptr ? right.attr("read")() : nb::borrow(right);
    return nb::bool_(left.attr("read")().equal(other) == (ufunc == Ufunc::equal));
}

using Operator = nb::object (*)(Ufunc, nb::handle, nb::handle);

PyObject* guarded(Operator apply, Ufunc ufunc, PyObject* left, PyObject* right) {
    try {
        return apply(ufunc, left, right).release().ptr();
    } catch (...) {
        raise_current_exception();
        return nullptr;
    }
}

template <Ufunc ufunc, Operator apply = apply_binary>
PyObject* binary(PyObject* left, PyObject* right) {
    return guarded(apply, ufunc, left, right);
}

template <Ufunc ufunc>
PyObject* unary(PyObject* operand) {
    return guarded(apply_unary, ufunc, operand, nullptr);
}

template <Operator apply>
PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
    if (modulus != Py_None) return nb::not_implemented().release().ptr();
    return guarded(apply, Ufunc::pow, base, exponent);
}

PyObject* compare(PyObject* left, PyObject* right, int operation) {
    static_assert(Py_LT == 0 && Py_GE == 5);
    using enum Ufunc;
    constexpr std::array ufuncs{less, less_equal, equal, not_equal, greater, greater_equal};
    return guarded(apply_comparison, ufuncs[static_cast<std::size_t>(operation)], left, right);
}

/// Reads a Buffer of one number, which waits for the device.
nb::object number_in(const Buffer& buffer) {
    if (!buffer.shape().empty() || !holds_numbers(buffer))
        throw TypeError(cat("A Buffer of ", buffer.type()->name, " is not one number."));
    return read_array(buffer).attr("item")();
}

/// Hashes a scalar by its value, as it compares, and any other Buffer by its identity.
Py_hash_t hash(PyObject* self) {
    try {
        if (const Buffer& buffer = nb::cast<const Buffer&>(nb::handle(self)); buffer.is_scalar()) {
            const nb::object number = number_in(buffer);
            // Python hashes a NaN by its address, which would differ from one call to the next.
            if (number.equal(number + nb::int_(0))) return nb::hash(number);
        }
        return nb::hash(nb::type<Resource>().attr("__hash__")(nb::handle(self)));
    } catch (...) {
        raise_current_exception();
        return -1;
    }
}

bool truth(nb::pointer_and_handle<Buffer> self) {
    const Buffer& buffer = *self.p;
    if (sequence_kind(self.h) != Buffer::Origin::array) return buffer.shape()[0] > 0;
    if (!holds_numbers(buffer)) return buffer.shape().empty() || buffer.shape()[0] > 0;
    if (buffer.count() == 1) return PyObject_IsTrue(read_array(buffer).ptr()) == 1;
    throw ValueError(cat("The truth value of an array of ", buffer.count(),
                         " elements is ambiguous. Use any(), all(), size, or `is not None`."));
}

/// Implements `value in buffer`. Whatever the device cannot compare is sought by iterating.
bool contains(nb::pointer_and_handle<Buffer> self, const AnyObject& value) {
    const Buffer& buffer = *self.p;
    if (sequence_kind(self.h) == Buffer::Origin::array && holds_numbers(buffer)) {
        if (const std::optional<numpy::ArrayLike> operand = try_operand(value)) {
            const WithoutGil released;
            if (numpy::is_supported(numpy::result_type(buffer, *operand), buffer.device()))
                return numpy::any(numpy::equal(buffer, *operand)).read().to<bool>();
        }
    }
    return nb::cast<bool>(
        nb::module_::import_("operator").attr("contains")(nb::iter(self.h), value));
}

nb::int_ index(const Buffer& buffer) {
    if (!is_integer(buffer.dtype()->scalar) || !holds_numbers(buffer) || !buffer.shape().empty())
        throw TypeError(cat("A Buffer of ", buffer.type()->name, " is not one integer."));
    return nb::int_(number_in(buffer));
}

nb::str format(nb::pointer_and_handle<Buffer> self, const nb::str& specification) {
    if (nb::len(specification) == 0) return nb::str(self.h);
    return nb::str(nb::builtins()["format"](number_in(*self.p), specification));
}

AnyObject round(nb::pointer_and_handle<Buffer> self, const std::optional<CountLike>& ndigits) {
    if (ndigits) return AnyObject(self.h.attr("round")(*ndigits));
    return AnyObject(nb::builtins()["round"](number_in(*self.p)));
}

AnyObject item(nb::pointer_and_handle<Buffer> self, const nb::args& index) {
    nb::object element = nb::borrow(self.h);
    if (index.size() == 1 && !PyTuple_Check(index[0].ptr())) {
        element = element.attr("reshape")(-1)[index[0]];
    } else if (index.size() > 0) {
        element = element[index.size() == 1 ? index[0] : nb::handle(index)];
    }
    const Buffer buffer = to_buffer(element);
    if (buffer.count() != 1)
        throw ValueError(cat("item: the array has ", buffer.count(), " elements, not one."));
    return AnyObject(read_array(buffer).attr("item")());
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
    return {id, reinterpret_cast<void*>(function)};
}

}  // namespace

const PyType_Slot* buffer_operators() {
#define PUMICE_SLOTS(name, ufunc)              \
    slot(Py_nb_##name, &binary<Ufunc::ufunc>), \
        slot(Py_nb_inplace_##name, &binary<Ufunc::ufunc, apply_in_place>)
    static const std::array slots{
        PUMICE_SLOTS(add, add),
        PUMICE_SLOTS(subtract, subtract),
        PUMICE_SLOTS(multiply, multiply),
        PUMICE_SLOTS(true_divide, divide),
        PUMICE_SLOTS(floor_divide, floor_divide),
        PUMICE_SLOTS(remainder, remainder),
        PUMICE_SLOTS(lshift, bitwise_left_shift),
        PUMICE_SLOTS(rshift, bitwise_right_shift),
        slot(Py_nb_and, &binary<Ufunc::bitwise_and>),
        slot(Py_nb_inplace_and, &binary<Ufunc::bitwise_and, apply_in_place>),
        slot(Py_nb_or, &binary<Ufunc::bitwise_or>),
        slot(Py_nb_inplace_or, &binary<Ufunc::bitwise_or, apply_in_place>),
        slot(Py_nb_xor, &binary<Ufunc::bitwise_xor>),
        slot(Py_nb_inplace_xor, &binary<Ufunc::bitwise_xor, apply_in_place>),
        slot(Py_nb_power, &power<apply_binary>),
        slot(Py_nb_inplace_power, &power<apply_in_place>),
        slot(Py_nb_divmod, &binary<Ufunc::floor_divide, apply_divmod>),
        slot(Py_nb_negative, &unary<Ufunc::negative>),
        slot(Py_nb_positive, &unary<Ufunc::positive>),
        slot(Py_nb_absolute, &unary<Ufunc::abs>),
        slot(Py_nb_invert, &unary<Ufunc::bitwise_invert>),
        slot(Py_tp_richcompare, compare),
        slot(Py_tp_hash, hash),
        PyType_Slot{},
    };
#undef PUMICE_SLOTS
    return slots.data();
}

void bind_numbers(BufferClass& buffer) {
    buffer.def("__bool__", truth)
        .def("__contains__", contains, nb::arg().none())
        .def("__index__", index)
        .def("__int__", [](const Buffer& self) { return nb::int_(number_in(self)); })
        .def("__float__", [](const Buffer& self) { return nb::float_(number_in(self)); })
        .def("__complex__",
             [](const Buffer& self) {
                 return AnyObject(nb::builtins()["complex"](number_in(self)));
             })
        .def("__format__", format)
        .def("__round__", round, "ndigits"_a = nb::none())
        .def("item", item, "One element as a Python number. It waits for the device.")
        .def(
            "tolist",
            [](const Buffer& self) { return AnyObject(read_array(self).attr("tolist")()); },
            "The contents as nested lists of Python numbers.")
        .def(
            "tobytes",
            [](const Buffer& self) { return nb::bytes(read_array(self).attr("tobytes")()); },
            "The bytes of `numpy()`.")
        .def(
            "fill", [](nb::handle self, const AnyObject& value) { self[nb::ellipsis()] = value; },
            "value"_a, "Sets every element to one value.");
    for (const char* name : {"__floor__", "__ceil__", "__trunc__"}) {
        buffer.def(name,
                   [name](const Buffer& self) { return nb::int_(number_in(self).attr(name)()); });
    }
}

}  // namespace pumice::python
