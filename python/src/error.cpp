#include "pumice/error.hpp"

#include <exception>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "error.hpp"

namespace pumice::python {
namespace {

/// Raises the exception class of this name, which python/pumice/_errors.py defines.
void raise_as(const char* name, const Error& error) {
    PyErr_SetObject(nb::module_::import_("pumice._errors").attr(name).ptr(),
                    to_text(error.what()).ptr());
}

}  // namespace

void raise_current_exception() {
    try {
        nb::cpp_function([] { throw; })();
    } catch (nb::python_error& error) {
        error.restore();
    }
}

void bind_errors() {
    nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
        try {
            std::rethrow_exception(thrown);
        } catch (const CompileError& error) {
            raise_as("CompileError", error);
        } catch (const AxisError& error) {
            raise_as("AxisError", error);
        } catch (const ValueError& error) {
            raise_as("ValueError", error);
        } catch (const TypeError& error) {
            raise_as("TypeError", error);
        } catch (const IndexError& error) {
            raise_as("IndexError", error);
        } catch (const OverflowError& error) {
            raise_as("OverflowError", error);
        } catch (const BindingError& error) {
            raise_as("BindingError", error);
        } catch (const LimitError& error) {
            raise_as("LimitError", error);
        } catch (const BoundsError& error) {
            raise_as("BoundsError", error);
        } catch (const FeatureError& error) {
            raise_as("FeatureError", error);
        } catch (const DeviceError& error) {
            raise_as("DeviceError", error);
        } catch (const Error& error) {
            raise_as("Error", error);
        }
    });
}

}  // namespace pumice::python
