#include "pumice/printing.hpp"

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "gil.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

PUMICE_TYPE_HINT(Handler, "collections.abc.Callable[[str], object] | None");

/// The handler is stored in this attribute of the module, where the GIL guards it and the garbage
/// collector sees it.
constexpr const char* handler_name = "_print_handler";

/// Gives one printf message to the user's handler, or else writes it to `sys.stdout`.
void deliver_message(nb::handle module, std::string_view message) {
    const WithGil gil;
    const nb::error_scope saved_error;  // A device may close while an exception propagates.
    const nb::object handler = module.attr(handler_name);
    try {
        if (!handler.is_none()) {
            handler(to_text(message));
            return;
        }
        const nb::object out = nb::module_::import_("sys").attr("stdout");
        if (!out.is_none()) out.attr("write")(to_text(std::string(message) + '\n'));
    } catch (nb::python_error& error) {
        throw PythonException(std::move(error));
    }
}

/// Delivers the last messages. `atexit` calls it, while `sys.stdout` and the handler still work.
void finish() {
    const nb::object cause = nb::getattr(nb::module_::import_("sys"), "last_exc", nb::none());
    const bool interrupted = PyErr_GivenExceptionMatches(cause.ptr(), PyExc_KeyboardInterrupt) != 0;
    const WithoutGil released;
    // Do not wait for other threads: they are daemons by now, and may never leave the handler.
    if (!interrupted) finish_printing(false);
    set_print_handler({});
}

}  // namespace

void bind_printing(nb::module_& module) {
    const nb::handle self = module;
    module.attr(handler_name) = nb::none();
    set_print_handler([self](std::string_view message) { deliver_message(self, message); });
    nb::module_::import_("atexit").attr("register")(nb::cpp_function(finish));

    module.def(
        "set_print_handler",
        [self](const Handler& handler) {
            if (!handler.is_none() && PyCallable_Check(handler.ptr()) == 0) {
                throw nb::type_error("A print handler is a function of one string, or None.");
            }
            Handler before(nb::getattr(self, handler_name));
            nb::setattr(self, handler_name, handler);
            return before;
        },
        "handler"_a.none(),
        "Sends each message of a shader's printf, without a final line end, to `handler`; with "
        "None, to `sys.stdout`. Returns the previous handler. It is called at the end of a wait on "
        "the device, and what it raises comes out of that wait.");
}

}  // namespace pumice::python
