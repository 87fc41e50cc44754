#include "vulkan/device/process.hpp"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include "platform/exit.hpp"
#include "platform/process.hpp"
#include "platform/threads.hpp"
#include "pumice/error.hpp"
#include "vulkan/device/open_contexts.hpp"
#include "vulkan/device/thread_exit.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {
namespace {

/// The process waits this long at exit for each device. That lets ordinary work finish, and still
/// lets Ctrl-C end a program whose shader never does.
constexpr auto exit_timeout = std::chrono::seconds(3);

std::atomic<bool> is_validating = false;

/// Waits for the devices. A CPU driver that is still busy then may be compiling a shader, and would
/// crash if its compiler's statics were destroyed, so the process leaves without doing that.
void drain(const std::vector<std::shared_ptr<Context>>& contexts, std::chrono::seconds timeout) {
    bool driver_is_running = false;
    for (const auto& context : contexts) {
        // No thread may free memory while libraries destroy their statics.
        context->pool().stop_freeing_idle_memory();
        if (!context->stream().drain(timeout) && context->info().kind == DeviceKind::cpu)
            driver_is_running = true;
    }
    if (!driver_is_running) return;
    process_state = ProcessState::exiting;
    platform::skip_exit_handlers_of_libraries();
}

void finish_work() {
    FaultCheck::finish_all();
    drain(open_contexts(), exit_timeout);
}

/// This thread-local object waits for the devices when the main thread exits. A CPU driver's
/// threads must be idle before its shader compiler's statics are destroyed. Those statics are
/// constructed after our exit handler is registered, and so are destroyed before it runs, but the
/// main thread's thread-local destructors run earlier still.
struct MainThreadExit {
    MainThreadExit() = default;
    MainThreadExit(const MainThreadExit&) = delete;
    MainThreadExit& operator=(const MainThreadExit&) = delete;
    ~MainThreadExit() { finish_work(); }
};

/// This thread-local object does the same for a thread that calls `exit`. It cannot tell that from
/// the thread's ordinary end, so it leaves the wait to an exit handler. That is registered later
/// than the statics of the compiler or the validation layer, and so runs before they are destroyed.
struct OtherThreadExit {
    OtherThreadExit() = default;
    OtherThreadExit(const OtherThreadExit&) = delete;
    OtherThreadExit& operator=(const OtherThreadExit&) = delete;
    ~OtherThreadExit() {
        // Handlers cannot be removed. The statics are constructed once, so a few are enough.
        static std::atomic<int> handlers_left = 64;
        if (!may_call_vulkan() || handlers_left <= 0) return;
        --handlers_left;
        static_cast<void>(std::atexit([] {
            if (!may_call_vulkan()) return;
            auto open = open_contexts();
            std::erase_if(open, [](const auto& it) {
                return it->info().kind != DeviceKind::cpu && !is_validating;
            });
            drain(open, exit_timeout);
        }));
    }
};

bool watch_main_thread() {
    if (platform::exit_kills_threads_first() || !platform::is_main_thread()) return false;
    thread_local const MainThreadExit guard;
    return true;
}

[[maybe_unused]] const bool watched_from_load = watch_main_thread();

}  // namespace

std::atomic<ProcessState> process_state = ProcessState::running;

void refuse_vulkan() {
    if (process_state == ProcessState::exiting) {
        throw DeviceError("Cannot use a device: the process is exiting.");
    }
    throw DeviceError(
        "Cannot use a device in a process that was forked after Vulkan was loaded. Start workers "
        "with the 'spawn' method: multiprocessing.get_context('spawn').");
}

void watch_exit_from_this_thread() {
    thread_local const bool is_watched =
        platform::exit_kills_threads_first() || platform::is_main_thread();
    if (is_watched) return;
    [[maybe_unused]] thread_local const OtherThreadExit guard;
}

void watch_process(bool validates) {
    static std::once_flag once;
    std::call_once(once, [&] {
        is_validating = validates;
        // The validation layer's destructors wait for its threads, which a forked child lacks.
        if (validates) platform::skip_earlier_exit_handlers_after_fork();
        platform::on_fork_in_child([] { process_state = ProcessState::forked; });
        // A program on Windows can end with no exit handlers but those of its DLLs. The driver's
        // threads are dead by then, so what is still destroyed must leave the driver alone.
        if (platform::exit_kills_threads_first())
            static_cast<void>(std::atexit([] { process_state = ProcessState::exiting; }));
    });
    // Registered after the handlers of each driver that is loaded, and so run before them.
    platform::at_exit([] {
        if (!may_call_vulkan()) return;
        // There the thread-local objects would come too late, and no driver needs them.
        if (platform::exit_kills_threads_first()) finish_work();
        const auto open = open_contexts();
        process_state = ProcessState::exiting;
        drain(open, std::chrono::seconds(1));
    });
}

}  // namespace pumice::vulkan
