#pragma once

// The rule for every binding: convert the arguments, then release the GIL around whatever touches
// a device, a kernel or a compiler. Those have locks of their own, and a thread that holds one may
// need the GIL, as to check for Ctrl-C. So no thread waits for one with the GIL.
//
// Use these guards and not nanobind's. Python ends a daemon thread that asks for the GIL during
// shutdown by unwinding its stack, which aborts the process in C++; these park the thread instead.

#include <nanobind/nanobind.h>

#include <string>
#include <utility>

namespace pumice::python {

/// Lets other Python threads run. The thread must hold the GIL.
class WithoutGil {
public:
    WithoutGil();
    ~WithoutGil();
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
};

/// Holds the GIL, on any thread, whether it had it or not.
class WithGil {
public:
    WithGil();
    ~WithGil();
    WithGil(const WithGil&) = delete;
    WithGil& operator=(const WithGil&) = delete;

private:
    PyThreadState* resumed_;
    PyGILState_STATE state_{};
};

/// A Python exception on its way through the library, which may ask for its message. nanobind's own
/// aborts the process if there is no traceback, as when a built-in function has raised it.
class Raised : public nanobind::python_error {
public:
    explicit Raised(python_error&& error)
        : python_error(std::move(error)), message_(nanobind::repr(value()).c_str()) {}

    const char* what() const noexcept override { return message_.c_str(); }

private:
    std::string message_;
};

/// For `def`, when the function's arguments and result are all C++ values.
using ReleasesGil = nanobind::call_guard<WithoutGil>;

template <class Function>
auto without_gil(Function&& function) {
    const WithoutGil released;
    return std::forward<Function>(function)();
}

/// Lets go of a reference, on any thread. Under a WithoutGil that is put off until the thread has
/// the GIL anyway, so that a thread does not wait for it, or park, with a kernel's lock held.
void drop_reference(PyObject* object);

/// Makes Ctrl-C interrupt waits, and the process wait at exit for threads that are in a driver.
void install_thread_hooks();

}  // namespace pumice::python
