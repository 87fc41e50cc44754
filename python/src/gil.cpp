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

/// This thread's state while a WithoutGil has it outside Python, else null.
thread_local PyThreadState* suspended = nullptr;
/// References that this thread let go of meanwhile.
thread_local std::vector<PyObject*> dropped;
std::atomic<int> threads_outside{0};
std::atomic<bool> exiting{false};

[[noreturn]] void park() {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void suspend() {
    threads_outside.fetch_add(1, std::memory_order_relaxed);
    suspended = PyEval_SaveThread();
}

void resume() {
    threads_outside.fetch_sub(1, std::memory_order_release);
    try {
        PyEval_RestoreThread(std::exchange(suspended, nullptr));
    } catch (...) {
        park();
    }
    // One at a time: a finalizer may call pumice again.
    while (!dropped.empty()) {
        PyObject* object = dropped.back();
        dropped.pop_back();
        Py_DECREF(object);
    }
}

void check_signals() {
    // Any other wait is that of a worker thread or a destructor, which has no one to throw to.
    if (suspended == nullptr) return;
    if (exiting) throw Error("Python has shut down.");
    if (!platform::is_main_thread()) return;  // Only the main thread handles signals.
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) throw Raised(nb::python_error());
}

/// Runs once Python has shut down. The driver's own exit handlers come next, and free what a daemon
/// thread may still be using. Such a thread abandons any wait, and parks when its call ends.
void wait_for_daemon_threads() {
    using namespace std::chrono_literals;
    exiting = true;
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    while (threads_outside > 0 && std::chrono::steady_clock::now() < deadline) {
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
        park();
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
        dropped.push_back(object);
    } else if (Py_IsInitialized() != 0) {
        const WithGil gil;
        Py_DECREF(object);
    }
}

void install_thread_hooks() {
    set_interrupt_check(check_signals);
    Py_AtExit(wait_for_daemon_threads);
    platform::on_fork_in_child([] { threads_outside = 0; });
    // Python code that a binding calls can end a daemon thread too. That unwinding is no C++
    // exception, so it arrives here as a null pointer.
    nb::register_exception_translator([](const std::exception_ptr& error, void*) {
        if (!error) park();
        std::rethrow_exception(error);
    });
}

}  // namespace pumice::python
