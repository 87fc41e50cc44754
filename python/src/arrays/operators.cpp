// Buffer's operators, and the methods by which a Buffer of one element stands for a number.
//
// The operators are type slots, because loops of tiny operations spend most of their time on the
// host, and a slot costs less than a method.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "convert/indexing.hpp"
#include "convert/numpy.hpp"
#include "error.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/graph.hpp"
#include "pumice/numpy/creation.hpp"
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

/// Returns whether an object is a Buffer that stands for an array, and not for a NumPy scalar.
bool is_device_array(nb::handle object) {
    const Buffer* buffer = buffer_in(object);
    return buffer != nullptr && !buffer->is_scalar();
}

/// Converts an operand, or returns nothing if its class may have an operator of its own for it.
/// Host arrays and lists go to the device only to meet an array there.
std::optional<numpy::ArrayLike> try_operand(nb::handle object, nb::handle other) {
    if (const Buffer* buffer = buffer_in(object)) return *buffer;
    if (const std::optional<numpy::Number> number = try_number(object)) return *number;
    const bool meets_array = is_device_array(other);
    if (is_sequence(object) && meets_array) return to_array_like(object);
    if (Py_TYPE(object.ptr()) != numpy().ndarray) return {};
    if (!meets_array && nb::cast<int>(object.attr("ndim")) > 0) return {};
    const nb::object dtype = object.attr("dtype"), kind = dtype.attr("kind");
    const bool is_numeric =
        std::string_view("biufc").find(utf8_of(kind)) != std::string_view::npos ||
        dtype.attr("name").equal(nb::str("bfloat16"));
    return is_numeric ? std::optional(to_array_like(object)) : std::nullopt;
}

/// Applies Python's operator for a ufunc, with a NumPy scalar in the place of each scalar Buffer.
nb::object apply_on_host(Ufunc ufunc, nb::handle left, nb::handle right) {
    using enum Ufunc;
    static constexpr auto operators =
        std::to_array<std::pair<Ufunc, const char*>>({{add, "add"},
                                                      {subtract, "sub"},
                                                      {multiply, "mul"},
                                                      {divide, "truediv"},
                                                      {floor_divide, "floordiv"},
                                                      {remainder, "mod"},
                                                      {pow, "pow"},
                                                      {bitwise_left_shift, "lshift"},
                                                      {bitwise_right_shift, "rshift"},
                                                      {bitwise_and, "and_"},
                                                      {bitwise_or, "or_"},
                                                      {bitwise_xor, "xor"},
                                                      {less, "lt"},
                                                      {less_equal, "le"},
                                                      {equal, "eq"},
                                                      {not_equal, "ne"},
                                                      {greater, "gt"},
                                                      {greater_equal, "ge"}});
    const auto read = [](nb::handle operand) -> nb::object {
        const Buffer* buffer = buffer_in(operand);
        return buffer != nullptr ? read_array(*buffer)[nb::tuple()] : nb::borrow(operand);
    };
    const char* name =
        std::ranges::find(operators, ufunc, &std::pair<Ufunc, const char*>::first)->second;
    return nb::module_::import_("operator").attr(name)(read(left), read(right));
}

/// A scalar Buffer acts as the NumPy scalar that it stands for if it meets anything but a number or
/// a Buffer, or if the device lacks the result's type.
nb::object apply_binary(Ufunc ufunc, nb::handle left, nb::handle right) {
    const auto has_array = [&] { return is_device_array(left) || is_device_array(right); };
    try {
        const auto a = try_operand(left, right), b = try_operand(right, left);
        if (a && b) return to_object(without_gil([&] { return numpy::call(ufunc, *a, *b); }));
    } catch (const FeatureError&) {
        if (has_array()) throw;
    }
    if (has_array() || left.is_none() || right.is_none()) return nb::not_implemented();
    // A list repeats itself, and for `*=` it does so in place.
    if (ufunc == Ufunc::multiply && PyList_Check(left.ptr())) return nb::not_implemented();
    return apply_on_host(ufunc, left, right);
}

nb::object apply_in_place(Ufunc ufunc, nb::handle left, nb::handle right) {
    const Buffer& target = nb::cast<const Buffer&>(left);
    if (target.is_scalar() && !Graph::recording()) return apply_binary(ufunc, left, right);
    // Were another class to answer, the name would be bound to its result and the Buffer unchanged.
    const numpy::ArrayLike operand = to_array_like(right);
    Buffer result = without_gil([&] { return numpy::call_in_place(ufunc, target, operand); });
    return target.is_scalar() ? to_object(std::move(result)) : nb::borrow(left);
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

bool has_fields(nb::handle object) {
    if (const Buffer* buffer = buffer_in(object)) return !holds_numbers(*buffer);
    const nb::object dtype = nb::getattr(object, "dtype", nb::none());
    return !nb::getattr(dtype, "names", nb::none()).is_none();
}

/// Returns where two arrays of structs are equal in every member.
Buffer equal_structs(const Buffer& a, const Buffer& b) {
    const std::vector<Member>& members = a.dtype()->members;
    if (!std::ranges::equal(members, b.dtype()->members, {}, &Member::name, &Member::name))
        throw TypeError("Structs can be compared only if their members have the same names.");
    Buffer result = numpy::asarray(true, {.device = a.device()});
    for (const Member& member : members) {
        const Buffer left = a.member(member.name), right = b.member(member.name);
        const Buffer same =
            holds_numbers(left) ? numpy::equal(left, right) : equal_structs(left, right);
        std::vector<std::int64_t> own_axes(left.shape().size() - a.shape().size());
        if (own_axes.size() != right.shape().size() - b.shape().size())
            throw TypeError(cat("The structs' members '", member.name, "' differ in shape."));
        std::iota(own_axes.begin(), own_axes.end(), -std::ssize(own_axes));
        result = numpy::logical_and(result,
                                    own_axes.empty() ? same : numpy::all(same, {.axis = own_axes}));
    }
    return result;
}

/// Implements `==` and `!=` for each element.
nb::object compare_elements(Ufunc ufunc, nb::handle left, nb::handle right) {
    if (!has_fields(left)) return apply_binary(ufunc, left, right);
    if (!has_fields(right)) return nb::not_implemented();
    const Buffer a = to_buffer(left);
    const Buffer b = to_buffer(
        buffer_in(right) != nullptr ? nb::borrow(right) : numpy().module.attr("asarray")(right),
        &a);
    return to_object(without_gil([&] {
        const Buffer same = equal_structs(a, b);
        return ufunc == Ufunc::equal ? same : numpy::logical_not(same);
    }));
}

nb::object apply_comparison(Ufunc ufunc, nb::handle left, nb::handle right) {
    if (ufunc != Ufunc::equal && ufunc != Ufunc::not_equal) return apply_binary(ufunc, left, right);
    const Buffer& self = nb::cast<const Buffer&>(left);
    const Buffer* other = buffer_in(right);
    const bool is_same = other != nullptr && other->state() == self.state();
    const Buffer::Origin kind = sequence_kind(left);
    if (kind != Buffer::Origin::array && kind == sequence_kind(right)) {
        const bool is_equal =
            is_same ||
            left.attr("read")().equal(other != nullptr ? right.attr("read")() : nb::borrow(right));
        return nb::bool_(is_equal == (ufunc == Ufunc::equal));
    }
    nb::object result = compare_elements(ufunc, left, right);
    if (!is_same || ufunc != Ufunc::equal || self.count() == 1) return result;
    return to_object(nb::cast<Buffer>(result), "SelfEquality");
}

/// Implements `in`: as a list or bytes do if the Buffer was made from one, and else as NumPy does.
bool contains(nb::handle self, const AnyObject& value) {
    if (sequence_kind(self) == Buffer::Origin::array) {
        try {
            const nb::object found = compare_elements(Ufunc::equal, self, value);
            if (buffer_in(found) != nullptr)
                return nb::cast<bool>(found.attr("any")().attr("item")());
            if (value.is_none()) return false;
        } catch (const FeatureError&) {  // NOLINT(bugprone-empty-catch): the host compares.
        }
    }
    const nb::object item = buffer_in(value) != nullptr ? value.attr("read")() : nb::borrow(value);
    return nb::cast<bool>(self.attr("read")().attr("__contains__")(item));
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
    // A loop that tests a sum waits for this, so the usual types do not go by way of NumPy.
    if (const Scalar type = buffer.dtype()->scalar; type == Scalar::f32 || type == Scalar::f64) {
        const Array number = without_gil([&] { return buffer.read(); });
        return nb::float_(type == Scalar::f32 ? *reinterpret_cast<const float*>(number.data)
                                              : *reinterpret_cast<const double*>(number.data));
    }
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
    } else if (!index.empty()) {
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
            [](const Buffer& self, const nb::str& order) {
                return nb::bytes(read_array(self).attr("tobytes")(order));
            },
            "order"_a = "C",
            "The bytes of `numpy()`, which unlike `bytes(buffer)` have no padding.")
        .def_prop_ro(
            "flat",
            [](nb::handle self) {
                return AnyObject(nb::module_::import_("pumice._flat").attr("Flat")(self));
            },
            "The elements in row-major order, to iterate over, read and assign.")
        .def(
            "fill", [](nb::handle self, const AnyObject& value) { self[nb::ellipsis()] = value; },
            "value"_a, "Sets every element to one value.");
    for (const char* name : {"__floor__", "__ceil__", "__trunc__"}) {
        buffer.def(name,
                   [name](const Buffer& self) { return nb::int_(number_in(self).attr(name)()); });
    }
}

}  // namespace pumice::python
