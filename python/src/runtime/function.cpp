#include "pumice/function.hpp"

#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "error.hpp"
#include "gil.hpp"
#include "runtime/shader.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

/// Converts an array that a call has made. One number on the host becomes a NumPy scalar, as the
/// result of a ufunc does.
nb::object new_array(const Value& value) {
    const auto* array = value.get_if<Array>();
    if (array == nullptr) return to_object(Buffer(value.get_if<Resource>()->state()));
    const nb::object converted = to_numpy(*array);
    return array->shape.empty() ? nb::object(converted[nb::tuple()]) : converted;
}

/// Converts an argument. A NumPy scalar keeps its type, by which overloads are chosen.
Value to_argument(nb::handle object, std::string_view name) {
    Value value = to_value(object, name);
    PyObject* raw = object.ptr();
    if (value.get_if<Resource>() != nullptr || PyFloat_CheckExact(raw) ||
        (PyObject_TypeCheck(raw, numpy().integer) == 0 &&
         PyObject_TypeCheck(raw, numpy().floating) == 0)) {
        return value;
    }
    Array number = to_array(numpy().module.attr("asarray")(object));
    number.writable = false;
    return number;
}

List to_arguments(nb::handle tuple) {
    List values;
    const Py_ssize_t count = PyTuple_Size(tuple.ptr());
    values.reserve(static_cast<std::size_t>(count));
    for (Py_ssize_t index = 0; index < count; ++index) {
        values.push_back(to_argument(PyTuple_GetItem(tuple.ptr(), index),
                                     "argument " + std::to_string(index + 1)));
    }
    return values;
}

/// Converts the keywords, which may be null. Returns the object that is given as `out`, or null.
nb::handle convert_keywords(PyObject* keywords, CallOptions& options) {
    nb::handle out;
    if (keywords == nullptr) return out;
    for (const auto& [key, object] : nb::borrow<nb::dict>(keywords)) {
        const std::string_view name = utf8_of(key);
        if (name == "bind") {
            options.bind = to_record(object, name);
        } else if (name != "out") {
            options.named.emplace_back(name, to_argument(object, name));
        } else if (!object.is_none()) {
            options.out = to_value(object, name);
            out = object;
        }
    }
    return out;
}

nb::object call(const Function& function, PyObject* positional, PyObject* keywords) {
    const List arguments = to_arguments(positional);
    CallOptions options;
    const nb::handle out = convert_keywords(keywords, options);
    const FunctionResult result = without_gil([&] { return function.call(arguments, options); });
    nb::object value = !result.value ? nb::none()
                       : out         ? nb::borrow(out)
                                     : new_array(*result.value);
    if (result.outputs.empty()) return value;
    nb::list all;
    if (result.value) all.append(value);
    for (const auto& output : result.outputs) all.append(new_array(output.second));
    return all.size() == 1 ? nb::object(all[0]) : nb::tuple(all);
}

/// Converts a gradient, which is a Record if its argument was a dict.
nb::object new_gradient(const Value& gradient) {
    const auto* record = gradient.get_if<Record>();
    if (record == nullptr) return new_array(gradient);
    nb::dict members;
    for (const auto& [name, member] : *record) members[to_text(name)] = new_gradient(member);
    return members;
}

nb::tuple vjp(const Function& function, nb::handle cotangent, const nb::args& positional,
              const nb::kwargs& keywords) {
    const Value seed = to_value(cotangent, "cotangent");
    const List arguments = to_arguments(positional);
    CallOptions options;
    convert_keywords(keywords.ptr(), options);
    nb::list all;
    for (const auto& gradient : without_gil([&] { return function.vjp(seed, arguments, options); }))
        all.append(gradient ? new_gradient(*gradient) : nb::none());
    return nb::tuple(all);
}

/// A Function is called in tight loops, so it bypasses nanobind's dispatch. Its typed signature is
/// in stub_patterns.txt.
PyObject* call_slot(PyObject* self, PyObject* positional, PyObject* keywords) {
    try {
        if (!nb::inst_ready(self)) throw nb::type_error("This Function was never initialized.");
        return call(*nb::inst_ptr<Function>(self), positional, keywords).release().ptr();
    } catch (...) {
        raise_current_exception();
        return nullptr;
    }
}

Function function_of(const Shader& shader, std::string_view name, const NamedValues& constants,
                     const DeviceLike& device, bool bounds_checks, bool checked) {
    const Record values = to_record(constants, "constants");
    const DeviceLike chosen = device_for(shader, device);
    return without_gil([&] {
        return shader.function(name, {.constants = values,
                                      .device = to_device(chosen),
                                      .bounds_checks = bounds_checks,
                                      .checked = checked});
    });
}

}  // namespace

void bind_function(nb::module_& module) {
    static const std::array<PyType_Slot, 2> slots{
        {{Py_tp_call, reinterpret_cast<void*>(call_slot)}, {}}};
    nb::class_<Function>(
        module, "Function", nb::type_slots(slots.data()),
        "A plain function of a shader, which a call maps over arrays.\n\n"
        "Arguments go by position or by name. The last axes of each are its parameter's own, and "
        "those in front broadcast. The result is a Buffer if any argument is one, and otherwise a "
        "NumPy array; `out` receives it instead. An `out`, `inout` or pointer parameter writes to "
        "the array that is given for it. An `out` parameter that is left out gets a new array, "
        "which is returned after the result. `bind` has the shader's own resources, by name.")
        .def(
            "vjp", vjp,
            nb::sig("def vjp(self, cotangent: typing.Any, /, *args: typing.Any, "
                    "**named: typing.Any) -> tuple[typing.Any, ...]"),
            "The gradients of a [Differentiable] Slang function: one for each argument, or None "
            "if that has none.\n\n"
            "Each has its argument's shape, and is summed over the axes along which that is "
            "broadcast. `cotangent` is the gradient of the result, or a tuple if the function has "
            "several differentiable outputs. The other arguments, and `bind`, are those of a call.")
        .def_prop_ro("shader",
                     [](const Function& self) { return wrap_shader(self.shader(), self.device()); })
        .def_prop_ro("name", &Function::name)
        .def_prop_ro("device", [](const Function& self) { return self.device(); })
        .def_prop_ro("signatures", &Function::signatures,
                     "The declaration of each overload that is not generic.")
        .def_prop_ro(
            "constants",
            [](const Function& self) { return NamedValues(to_python(self.options().constants)); })
        .def_prop_ro("bounds_checks",
                     [](const Function& self) { return self.options().bounds_checks; })
        .def_prop_ro("checked", [](const Function& self) { return self.options().checked; })
        .def("__repr__", [](const Function& self) {
            return to_text(text::cat("<pumice.Function ", self.name(), " of ", self.shader().name(),
                                     ", on ", self.device().name(), ">"));
        });

    nb::borrow<nb::class_<Shader>>(nb::type<Shader>())
        .def("function", function_of, "name"_a, "constants"_a.none() = nb::dict(),
             "device"_a = nb::none(), nb::kw_only(), "bounds_checks"_a = true, "checked"_a = false,
             "The plain function of this name, with all its overloads, to map over arrays. The "
             "other arguments are those of a Kernel.");
}

}  // namespace pumice::python
