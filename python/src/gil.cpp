#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <vector>

#include "platform/process.hpp"
#include "platform/threads.hpp"
#include "pumice/device.hpp"
#include "pumice/error.hpp"

namespace pumice::python {
namespace {

namespace nb = nanobind;

/// This thread's Python state while a WithoutGil has released the GIL, and otherwise null.
thread_local PyThreadState* suspended = nullptr;
/// The references that this thread is to drop when it takes the GIL back.
thread_local std::vector<PyObject*> deferred_drops;
std::atomic<int> threads_without_gil{0};
std::atomic<bool> exiting{false};

[[noreturn]] void sleep_for_ever() {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void suspend() {
    threads_without_gil.fetch_add(1, std::memory_order_relaxed);
    suspended = PyEval_SaveThread();
}

void resume() {
    threads_without_gil.fetch_sub(1, std::memory_order_release);
    try {
        PyEval_RestoreThread(std::exchange(suspended, nullptr));
    } catch (...) {
        sleep_for_ever();
    }
    // Pop each before dropping it: a finalizer may call pumice, and change the list.
    while (!deferred_drops.empty()) {
        PyObject* object = deferred_drops.back();
        deferred_drops.pop_back();
        Py_DECREF(object);
    }
}

void check_signals() {
    // Only a wait under a WithoutGil has a Python caller to raise to. The others are those of
    // worker threads and destructors.
    if (suspended == nullptr) return;
    if (exiting) throw Error("Python has shut down.");
    if (!platform::is_main_thread()) return;  // Only the main thread handles signals.
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) throw PythonException(nb::python_error());
}

/// Runs after Python has shut down, and before the driver's exit handlers free what a daemon thread
/// may still be using. Such a thread abandons any device wait, and sleeps for ever once its call
/// ends.
void wait_for_daemon_threads() {
    using namespace std::chrono_literals;
    exiting = true;
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    while (threads_without_gil > 0 && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(1ms);
    }
}

}  // namespace

WithoutGil::WithoutGil() { suspend(); }
WithoutGil::~WithoutGil() { resume(); }

WithGil::WithGil() : resumed_(suspended) {
    if (resumed_ != nullptr) {
        resume();
        return;
    }
    try {
        state_ = PyGILState_Ensure();
    } catch (...) {
        sleep_for_ever();
    }
}

WithGil::~WithGil() {
    if (resumed_ != nullptr) {
        suspend();
    } else {
        PyGILState_Release(state_);
    }
}

void drop_reference(PyObject* object) {
    if (suspended != nullptr) {
        deferred_drops.push_back(object);
    } else if (Py_IsInitialized() != 0) {
        const WithGil gil;
        Py_DECREF(object);
    }
}

void install_thread_hooks() {
    set_interrupt_check(check_signals);
    Py_AtExit(wait_for_daemon_threads);
    platform::on_fork_in_child([] { threads_without_gil = 0; });
    // Python can also end a daemon thread inside Python code that a binding calls. That forced
    // unwinding is not a C++ exception, so it arrives here as a null pointer.
    nb::register_exception_translator([](const std::exception_ptr& error, void*) {
        if (!error) sleep_for_ever();
        std::rethrow_exception(error);
    });
}

}  // namespace pumice::python
