#pragma once

// Each file of the module binds one public header. See gil.hpp for the rule that they all follow.

#include <nanobind/nanobind.h>

namespace pumice::python {

namespace nb = nanobind;

void bind_errors();
void bind_device(nb::module_& module);
void bind_layout(nb::module_& module);
void bind_interface(nb::module_& module);
void bind_future(nb::module_& module);
void bind_buffer(nb::module_& module);
void bind_texture(nb::module_& module);
void bind_shader(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_printing(nb::module_& module);
void bind_apply(nb::module_& module);
void bind_display(nb::module_& module);
void bind_timer(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_testing(nb::module_& module);
void bind_ops(nb::module_& module);

}  // namespace pumice::python
