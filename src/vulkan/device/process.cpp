#include "vulkan/device/process.hpp"

#include <chrono>
#include <cstdlib>
#include <mutex>

#include "platform/process.hpp"
#include "platform/threads.hpp"
#include "pumice/error.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::vulkan {
namespace {

/// Long enough for ordinary work to end, and short enough that Ctrl-C ends an endless shader.
constexpr auto exit_patience = std::chrono::seconds(3);

void drain_devices() {
    for (const auto& context : Context::all()) context->stream().drain(exit_patience);
}

/// A CPU driver's threads must be idle before its compiler's statics are destroyed, and those are
/// made later than any exit handler of ours. The main thread's own destructors run before them all.
struct MainThreadExit {
    MainThreadExit() = default;
    MainThreadExit(const MainThreadExit&) = delete;
    MainThreadExit& operator=(const MainThreadExit&) = delete;
    ~MainThreadExit() {
        FaultCheck::finish_all();
        drain_devices();
    }
};

bool watch_main_thread() {
    if (!platform::is_main_thread()) return false;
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

void watch_process(bool validates) {
    static std::once_flag once;
    std::call_once(once, [&] {
        // The validation layer's destructors wait for its threads, which a forked child lacks.
        if (validates) platform::skip_earlier_exit_handlers_after_fork();
        platform::on_fork_in_child([] { process_state = ProcessState::forked; });
        // Registered after the driver's own handlers, and so run before them.
        static_cast<void>(std::atexit([] {
            if (!may_call_vulkan()) return;
            const auto open = Context::all();
            process_state = ProcessState::exiting;
            for (const auto& context : open) context->stream().drain(std::chrono::seconds(1));
        }));
    });
}

}  // namespace pumice::vulkan
