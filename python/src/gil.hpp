#pragma once

// The rule for every binding: convert the arguments, then release the GIL around whatever touches a
// device, a kernel or a compiler. Those have locks of their own, and a thread that holds such a
// lock may need the GIL, for example to check for Ctrl-C. Waiting for the lock while holding the
// GIL would therefore deadlock.
//
// Use these guards and not nanobind's. Python ends a daemon thread that asks for the GIL during
// shutdown by unwinding its stack, which aborts the process in C++. These guards put such a thread
// to sleep for ever instead.

#include <nanobind/nanobind.h>

#include <string>
#include <utility>

namespace pumice::python {

/// A WithoutGil releases the GIL for its lifetime. The thread must hold the GIL to make one.
class WithoutGil {
public:
    WithoutGil();
    ~WithoutGil();
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
};

/// A WithGil holds the GIL for its lifetime. Any thread may make one, whether it has the GIL or
/// not.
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

/// A PythonException carries an exception from Python code through the C++ library, which may call
/// `what()`. nanobind's own `what()` aborts the process if there is no traceback, as when a
/// built-in function has raised the exception.
class PythonException : public nanobind::python_error {
public:
    explicit PythonException(python_error&& error)
        : python_error(std::move(error)), message_(nanobind::repr(value()).c_str()) {}

    const char* what() const noexcept override { return message_.c_str(); }

private:
    std::string message_;
};

/// Pass this to `def` to release the GIL for a whole call. The function's arguments and result must
/// all be C++ values.
using ReleasesGil = nanobind::call_guard<WithoutGil>;

/// Calls `function` with the GIL released, and returns its result.
template <class Function>
auto without_gil(Function&& function) {
    const WithoutGil released;
    return std::forward<Function>(function)();
}

/// Drops a reference to a Python object, from any thread. Under a WithoutGil, that is deferred
/// until the thread takes the GIL back, so that it never waits for the GIL while holding a kernel's
/// lock.
void drop_reference(PyObject* object);

/// Makes Ctrl-C interrupt device waits, and makes the process wait at exit for threads that are
/// still in a driver.
void install_thread_hooks();

}  // namespace pumice::python
