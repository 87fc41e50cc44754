// nanobind shares its state, with the handlers of C++ exceptions, between the modules of a domain.
// The wheel has a C++ runtime of its own, so this module must not share with any other.
#define NB_DOMAIN pumice

#include "bindings.hpp"
#include "gil.hpp"

NB_MODULE(_core, module) {
    using namespace pumice::python;
    module.doc() = "The compiled part of pumice. Import its names from `pumice`.";
    module.attr("__version__") = PUMICE_VERSION;
    // Objects that a daemon thread or a traceback still holds at exit are not leaks.
    nb::set_leak_warnings(false);

    bind_errors();
    install_thread_hooks();
    bind_device(module);
    bind_layout(module);
    bind_interface(module);
    bind_future(module);
    bind_buffer(module);
    bind_texture(module);
    bind_image_files(module);
    bind_shader(module);
    bind_kernel(module);
    bind_function(module);
    bind_printing(module);
    bind_apply(module);
    bind_display(module);
    bind_timer(module);
    bind_profile(module);
    bind_graph(module);
    bind_testing(module);
    bind_ops(module);
    bind_filters(module);
    bind_numpy(module);
}
