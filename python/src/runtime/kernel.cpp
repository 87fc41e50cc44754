#include "pumice/kernel.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <exception>
#include <span>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "error.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "runtime/shader.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

// `set`, `dispatch` and `run` are called in tight loops, so they take their arguments straight from
// the interpreter's stack: nanobind would build a dict of the keywords first. Their typed
// signatures are in stub_patterns.txt.

/// A Call holds the arguments of a METH_FASTCALL | METH_KEYWORDS method.
struct Call {
    std::span<PyObject* const> positional;
    std::span<PyObject* const> keyword_values;
    PyObject* keywords;

    std::string_view keyword(std::size_t index) const {
        Py_ssize_t size = 0;
        const char* name = PyUnicode_AsUTF8AndSize(
            PyTuple_GetItem(keywords, static_cast<Py_ssize_t>(index)), &size);
        if (name == nullptr) throw nb::python_error();
        return {name, static_cast<std::size_t>(size)};
    }
};

template <void (*method)(const Kernel&, const Call&)>
PyObject* fast_call(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                    PyObject* keywords) {
    try {
        if (!nb::inst_ready(self)) throw nb::type_error("This Kernel was never initialized.");
        const auto named =
            keywords == nullptr ? 0 : static_cast<std::size_t>(PyTuple_Size(keywords));
        method(
            *nb::inst_ptr<Kernel>(self),
            {{arguments, static_cast<std::size_t>(count)}, {arguments + count, named}, keywords});
        return nb::none().release().ptr();
    } catch (...) {
        raise_current_exception();
        return nullptr;
    }
}

/// Converts a call's bindings: first the optional dict at `position`, which can hold names that are
/// not identifiers, then the keyword arguments.
Record bindings_of(const Call& call, std::size_t position) {
    if (call.positional.size() > position + 1 ||
        (call.positional.size() > position && !nb::hasattr(call.positional[position], "keys"))) {
        throw nb::type_error(
            "Bindings are given by name, as in kernel.run((x, y), data=buffer), or in one dict.");
    }
    Record bindings;
    if (call.positional.size() > position)
        bindings = to_record(call.positional[position], "bindings");
    bindings.reserve(bindings.size() + call.keyword_values.size());
    for (std::size_t i = 0; i < call.keyword_values.size(); ++i) {
        const std::string_view name = call.keyword(i);
        bindings.emplace_back(name, to_value(call.keyword_values[i], name));
    }
    return bindings;
}

Threads to_threads(nb::handle threads) {
    if (PyLong_CheckExact(threads.ptr())) return to_count(threads, "threads");
    Shape counts = to_shape(threads, "threads");
    if (counts.empty() || counts.size() > 3) {
        throw nb::value_error(
            text::cat("threads has 1 to 3 dimensions (x, y, z), not ", counts.size(), ".").c_str());
    }
    counts.resize(3, 1);
    return {counts[0], counts[1], counts[2]};
}

void set(const Kernel& kernel, const Call& call) {
    const Record bindings = bindings_of(call, 0);
    without_gil([&] { kernel.set(bindings); });
}

void run(const Kernel& kernel, const Call& call) {
    if (call.positional.empty()) {
        throw nb::type_error(
            "run() takes the number of threads first, by position: kernel.run(n, data=buffer).");
    }
    const Threads threads = to_threads(call.positional[0]);
    const Record bindings = bindings_of(call, 1);
    without_gil([&] { kernel.run(threads, bindings); });
}

void dispatch(const Kernel& kernel, const Call& call) {
    static constexpr std::array<std::string_view, 3> axes{"x", "y", "z"};
    const auto misuse = [] {
        return nb::type_error(
            "dispatch(x, y=1, z=1) takes counts of workgroups. Bind values with set() or run().");
    };
    std::array<PyObject*, 3> given{};
    if (call.positional.size() > given.size()) throw misuse();
    std::copy(call.positional.begin(), call.positional.end(), given.begin());
    for (std::size_t i = 0; i < call.keyword_values.size(); ++i) {
        const auto axis = static_cast<std::size_t>(
            std::find(axes.begin(), axes.end(), call.keyword(i)) - axes.begin());
        if (axis == axes.size() || given[axis] != nullptr) throw misuse();
        given[axis] = call.keyword_values[i];
    }
    if (given[0] == nullptr) throw misuse();
    const auto count = [&](std::size_t axis) {
        return given[axis] == nullptr ? 1 : to_count(given[axis], "A count of workgroups");
    };
    const std::array groups{count(0), count(1), count(2)};
    without_gil([&] { kernel.dispatch(groups[0], groups[1], groups[2]); });
}

template <void (*method)(const Kernel&, const Call&)>
PyMethodDef fast_method(const char* name, const char* doc) {
    // PyMethodDef holds every method as a PyCFunction, and the flags give its real signature.
    const auto erased = reinterpret_cast<void (*)()>(fast_call<method>);
    return {name, reinterpret_cast<PyCFunction>(erased), METH_FASTCALL | METH_KEYWORDS, doc};
}

const PyType_Slot* slots() {
    static std::array methods{
        fast_method<set>(
            "set",
            "set($self, named={}, /, **bindings)\n--\n\n"
            "Binds values until they are bound again. A name is a resource, a block, or a member "
            "of a nameless block, a uniform or the push constants. A dict can also hold paths, "
            "such as 'dims.x'.\n\n"
            "An array is uploaded at each dispatch and, if the shader writes to it, holds the "
            "result when the dispatch returns. So does a list, dict or dataclass that the shader "
            "writes, with the arrays inside it. All else is copied now. Where the shader writes, "
            "a number, a tuple or bytes are an initial value, and each dispatch goes on from what "
            "the last one left. If a name or value is refused, no binding has changed."),
        fast_method<dispatch>("dispatch",
                              "dispatch($self, x, y=1, z=1)\n--\n\nRuns this many workgroups."),
        fast_method<run>("run",
                         "run($self, threads, named={}, /, **bindings)\n--\n\n"
                         "Binds as `set` does, then runs exactly this many threads, or whole "
                         "workgroups if the shader depends on those. `threads` is a number, or a "
                         "tuple (x, y, z)."),
        PyMethodDef{},
    };
    static const std::array<PyType_Slot, 2> slots{{{Py_tp_methods, methods.data()}, {}}};
    return slots.data();
}

void construct(Kernel* self, const Shader& shader, const std::optional<std::string>& entry,
               const NamedValues& constants, const DeviceLike& device,
               const CountLike& subgroup_size, bool bounds_checks, bool checked) {
    const Record values = to_record(constants, "constants");
    const DeviceLike chosen = device_for(shader, device);
    const std::uint32_t lanes = to_small_count(subgroup_size, "subgroup_size");
    const WithoutGil released;
    new (self) Kernel(shader, {.entry = entry.value_or(""),
                               .constants = values,
                               .device = to_device(chosen),
                               .subgroup_size = lanes,
                               .bounds_checks = bounds_checks,
                               .checked = checked});
}

NamedValues bindings(const Kernel& kernel) {
    return NamedValues(
        to_python(without_gil([&] { return kernel.bindings(); }), [](const Resource& resource) {
            if (const auto texture = Texture::from(resource)) return nb::cast(*texture);
            if (const auto sampler = Sampler::from(resource)) return nb::cast(*sampler);
            if (const auto buffer = Buffer::from(resource)) return nb::cast(*buffer);
            throw BindingError(
                "A CUDA tensor is bound, which cannot be given back or pickled. Bind a Buffer.");
        }));
}

IntTuple workgroup_size(const Kernel& kernel) { return to_xyz_tuple(kernel.workgroup_size()); }

}  // namespace

void bind_kernel(nb::module_& module) {
    nb::class_<Kernel>(module, "Kernel", nb::type_slots(slots()),
                       "One entry point of a shader, ready to run, with its bindings.")
        .def("__init__", construct, "shader"_a, "entry"_a = nb::none(),
             "constants"_a.none() = nb::dict(), "device"_a = nb::none(), nb::kw_only(),
             "subgroup_size"_a = 0, "bounds_checks"_a = true, "checked"_a = false,
             "`entry` is needed only if the shader has several compute entry points. `constants` "
             "are specialization or `override` constants, by name. A `subgroup_size` of 0 is the "
             "device's usual one. `bounds_checks=False` promises that the shader stays inside its "
             "buffers, so the device need not check. With `checked=True`, or PUMICE_CHECK=1, the "
             "wait that follows an access out of bounds raises a BoundsError.")
        .def("dispatch_indirect", &Kernel::dispatch_indirect, "counts"_a, ReleasesGil(),
             "Runs as many workgroups as the first three 32-bit integers of `counts` say at the "
             "time.")
        .def("clone", &Kernel::clone, ReleasesGil(),
             "A Kernel with the same pipeline and bindings, which can then be bound apart from "
             "this one.")
        .def("layout", &Kernel::layout, "name"_a, ReleasesGil(),
             "The layout of a block or member, with the lengths that the constants give.")
        .def_prop_ro("shader",
                     [](const Kernel& self) { return wrap_shader(self.shader(), self.device()); })
        .def_prop_ro("device", [](const Kernel& self) { return self.device(); })
        .def_prop_ro("entry", &Kernel::entry)
        .def("bindings", bindings, "What is bound now, in a form that `set` takes.")
        .def_prop_ro(
            "constants",
            [](const Kernel& self) { return NamedValues(to_python(self.options().constants)); })
        .def_prop_ro("subgroup_size",
                     [](const Kernel& self) { return self.options().subgroup_size; })
        .def_prop_ro("bounds_checks",
                     [](const Kernel& self) { return self.options().bounds_checks; })
        .def_prop_ro("checked", [](const Kernel& self) { return self.options().checked; })
        .def_prop_ro("workgroup_size", workgroup_size)
        .def_prop_ro("parameters", &Kernel::parameters,
                     "The shader's parameters as this entry point sees them.")
        .def("__repr__", [](const Kernel& self) {
            const auto [x, y, z] = self.workgroup_size();
            return to_text(text::cat("<pumice.Kernel ", self.entry(), " of ", self.shader().name(),
                                     ", workgroups of ", x, "x", y, "x", z, ", on ",
                                     self.device().name(), ">"));
        });
}

}  // namespace pumice::python
