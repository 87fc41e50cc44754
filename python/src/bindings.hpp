#pragma once

// The functions that fill the extension module `pumice._core`. Each binds one public C++ header.
//
// To add a binding:
//   1. Define it in the file that binds its header. For a new header, add a file (CMake finds it),
//      declare its function below, and call that in module.cpp, after those of the classes that
//      its signatures name.
//   2. Convert its arguments with convert/arguments.hpp and convert/convert.hpp, and release the
//      GIL as gil.hpp explains.
//   3. If it is a new class or function, import it in python/pumice/__init__.py and list it in
//      `__all__`. The type stubs are generated.
//   4. Describe it in docs/python.md, and test it in tests/python.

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
void bind_image_files(nb::module_& module);
void bind_shader(nb::module_& module);
void bind_kernel(nb::module_& module);
void bind_function(nb::module_& module);
void bind_printing(nb::module_& module);
void bind_apply(nb::module_& module);
void bind_display(nb::module_& module);
void bind_timer(nb::module_& module);
void bind_profile(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_testing(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_filters(nb::module_& module);
void bind_numpy(nb::module_& module);

}  // namespace pumice::python
