// The class `ufunc`, whose instances are the element-wise functions of pumice.numpy, and the hook
// by which NumPy's own ufuncs call them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "arrays/arguments.hpp"
#include "arrays/bindings.hpp"
#include "convert/indexing.hpp"
#include "convert/numpy.hpp"
#include "error.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/cumulative.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using numpy::Ufunc;
using text::cat;

/// A Function is a ufunc as Python sees it.
struct Function {
    Ufunc ufunc;

    std::string_view name() const { return numpy::name_of(ufunc); }
};

#define PUMICE_ROW(name, rule) std::pair{#name, Ufunc::name},
#define PUMICE_ALIAS(name, ufunc) std::pair{#name, Ufunc::ufunc},
constexpr std::array names{PUMICE_UNARY_UFUNCS(PUMICE_ROW) PUMICE_BINARY_UFUNCS(PUMICE_ROW)
                               PUMICE_UFUNC_ALIASES(PUMICE_ALIAS, PUMICE_ALIAS)};
#undef PUMICE_ROW
#undef PUMICE_ALIAS

/// A Keywords holds the optional arguments of a call.
struct Keywords {
    explicit Keywords(const Function& called, nb::handle given) : function(called) {
        if (!given.is_valid()) return;
        for (const auto [key, value] : nb::borrow<nb::dict>(given)) set(utf8_of(key), value);
    }

    void set(std::string_view name, nb::handle value) {
        if (name == "out" && !options.out) {
            const bool is_wrapped = PyTuple_Check(value.ptr()) && nb::len(value) == 1;
            out = is_wrapped ? nb::object(value[0]) : nb::borrow(value);
            if (out.is_none()) return;
            if (buffer_in(out) == nullptr) {
                throw TypeError(
                    cat(function.name(), ": `out` must be a Buffer, not ", type_name_of(out), "."));
            }
            options.out = *buffer_in(out);
        } else if (name == "where") {
            if (value.ptr() != Py_True) options.where = to_array_like(value);
        } else if (name == "dtype") {
            options.dtype = to_optional_scalar(value);
        } else if (name == "casting") {
            options.casting = to_casting(utf8_of(value));
        } else {
            throw TypeError(cat(function.name(), " got an unexpected or repeated argument '", name,
                                "'. It takes out, where, dtype and casting."));
        }
    }

    nb::object result(Buffer buffer) const {
        return options.out ? out : to_object(std::move(buffer));
    }

    const Function& function;
    numpy::UfuncOptions options;
    nb::object out;
};

/// Calls a ufunc with the items of a tuple from `first` on.
nb::object call(const Function& function, PyObject* arguments, Py_ssize_t first,
                PyObject* keywords) {
    const auto arity = static_cast<Py_ssize_t>(numpy::arity_of(function.ufunc));
    const Py_ssize_t count = PyTuple_Size(arguments) - first;
    if (count != arity && count != arity + 1) {
        throw TypeError(cat(function.name(), " takes ", arity, " or ", arity + 1,
                            " positional arguments, not ", count, "."));
    }
    const auto argument = [&](Py_ssize_t index) {
        return PyTuple_GetItem(arguments, first + index);
    };
    Keywords given(function, keywords);
    if (count > arity) given.set("out", argument(arity));
    const numpy::ArrayLike a = to_array_like(argument(0));
    if (arity == 1)
        return given.result(
            without_gil([&] { return numpy::call(function.ufunc, a, given.options); }));
    const numpy::ArrayLike b = to_array_like(argument(1));
    return given.result(
        without_gil([&] { return numpy::call(function.ufunc, a, b, given.options); }));
}

/// Implements `__call__` as a slot, which costs less than a method.
PyObject* call_slot(PyObject* self, PyObject* arguments, PyObject* keywords) {
    try {
        return call(nb::cast<const Function&>(nb::handle(self)), arguments, 0, keywords)
            .release()
            .ptr();
    } catch (...) {
        raise_current_exception();
        return nullptr;
    }
}

BufferObject outer(const Function& function, const ArrayLike& a, const ArrayLike& b,
                   const nb::kwargs& keywords) {
    const Keywords given(function, keywords);
    const Buffer left = to_buffer(a, buffer_in(b)), right = to_buffer(b, &left);
    return BufferObject(given.result(without_gil(
        [&] { return numpy::call_outer(function.ufunc, left, right, given.options); })));
}

[[noreturn]] void throw_no_method(const Function& function, std::string_view method) {
    throw nb::attribute_error(
        cat("pumice.numpy has no ", function.name(), ".", method, ".").c_str());
}

BufferObject reduce(const Function& function, const ArrayLike& x, const AxesLike& axis,
                    const nb::kwargs& keywords) {
    static constexpr std::array<std::pair<Ufunc, const char*>, 8> reductions{
        {{Ufunc::add, "sum"},
         {Ufunc::multiply, "prod"},
         {Ufunc::maximum, "max"},
         {Ufunc::minimum, "min"},
         {Ufunc::fmax, "nanmax"},
         {Ufunc::fmin, "nanmin"},
         {Ufunc::logical_and, "all"},
         {Ufunc::logical_or, "any"}}};
    for (const auto& [ufunc, name] : reductions) {
        if (ufunc == function.ufunc)
            return BufferObject(array_function(name)(x, "axis"_a = axis, **keywords));
    }
    throw_no_method(function, "reduce");
}

BufferObject accumulate(const Function& function, const ArrayLike& x, std::int64_t axis,
                        const nb::kwargs& keywords) {
    const Ufunc ufunc = function.ufunc;
    if (ufunc == Ufunc::add || ufunc == Ufunc::multiply) {
        const char* name = ufunc == Ufunc::add ? "cumsum" : "cumprod";
        return BufferObject(array_function(name)(x, "axis"_a = axis, **keywords));
    }
    if (ufunc != Ufunc::minimum && ufunc != Ufunc::maximum) throw_no_method(function, "accumulate");
    if (!keywords.empty()) throw TypeError(cat(function.name(), ".accumulate takes only `axis`."));
    const Buffer values = to_buffer(x);
    const auto running = ufunc == Ufunc::minimum ? numpy::cumulative_min : numpy::cumulative_max;
    return BufferObject(to_object(without_gil([&] { return running(values, axis); })));
}

void at(const Function& function, const Buffer& x, const AnyObject& key, const ArrayLike& values) {
    using numpy::Accumulation;
    static constexpr std::array<std::pair<Ufunc, Accumulation>, 5> operations{
        {{Ufunc::add, Accumulation::add},
         {Ufunc::subtract, Accumulation::subtract},
         {Ufunc::multiply, Accumulation::multiply},
         {Ufunc::minimum, Accumulation::minimum},
         {Ufunc::maximum, Accumulation::maximum}}};
    for (const auto& operation : operations) {
        if (operation.first != function.ufunc) continue;
        const numpy::Key indices = to_key(key);
        const numpy::ArrayLike operand = to_array_like(values);
        return without_gil([&] { numpy::accumulate_at(operation.second, x, indices, operand); });
    }
    throw_no_method(function, "at");
}

/// Implements `__array_ufunc__`. The commonest call, which `numpy.float64(2) * buffer` makes, is
/// answered here, and python/pumice/_ufuncs.py answers the others.
AnyObject array_ufunc(nb::handle /*self*/, const nb::args& arguments, const nb::kwargs& keywords) {
    static auto& known = *new std::unordered_map<PyObject*, Function>;
    if (known.empty()) {
        const nb::handle host = numpy().module;
        for (const auto& [name, ufunc] : names)
            known.emplace(nb::object(host.attr(name)).release().ptr(), Function{ufunc});
    }
    if (arguments.size() == 4 && keywords.empty() && utf8_of(arguments[1]) == "__call__" &&
        buffer_in(arguments[3]) != nullptr) {
        if (const auto found = known.find(arguments[0].ptr()); found != known.end()) {
            try {
                if (try_number(arguments[2]))
                    return AnyObject(call(found->second, arguments.ptr(), 2, nullptr));
            } catch (const FeatureError&) {  // NOLINT(bugprone-empty-catch): NumPy computes it.
            } catch (const TypeError&) {     // NOLINT(bugprone-empty-catch): or it says why not.
            }
        }
    }
    return AnyObject(
        nb::module_::import_("pumice._ufuncs").attr("dispatch")(*arguments, **keywords));
}

}  // namespace

void bind_ufuncs(nb::module_& xp, BufferClass& buffer) {
    static const std::array<PyType_Slot, 2> slots{
        {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {}}};
    nb::class_<Function>(xp, "ufunc", nb::type_slots(slots.data()), nb::dynamic_attr(),
                         "An element-wise function. It takes its operands, and optionally `out`, "
                         "`where`, `dtype` and `casting`, as NumPy's does.")
        .def_prop_ro("nin", [](const Function& self) { return numpy::arity_of(self.ufunc); })
        .def("outer", outer, nb::arg(), nb::arg(), "options"_a,
             "Applies the function to every pair of an element of one array and one of the other.")
        .def("reduce", reduce, nb::arg(), "axis"_a.none() = 0, "options"_a,
             "Combines the elements along axes, as `sum` does for `add`.")
        .def("accumulate", accumulate, nb::arg(), "axis"_a = 0, "options"_a,
             "Gives the running results along an axis, as `cumsum` does for `add`.")
        .def("at", at, nb::arg(), nb::arg().none(), nb::arg(),
             "Combines values into the elements that a key selects, once for each time that it "
             "names them.")
        .def("__reduce__", &Function::name)
        .def("__repr__",
             [](const Function& self) { return cat("<pumice.numpy.", self.name(), ">"); });
    for (const auto& [name, ufunc] : names) {
        const std::string own(numpy::name_of(ufunc));
        xp.attr(name) = own == name ? nb::cast(Function{ufunc}) : nb::object(xp.attr(own.c_str()));
        xp.attr(name).attr("__name__") = own;
    }
    buffer.def("__array_ufunc__", array_ufunc);
}

}  // namespace pumice::python
