#include "platform/threads.hpp"

#include <process.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "platform/windows/win32.hpp"

// This needs the declarations of windows.h.
#include <tlhelp32.h>

namespace pumice::platform {
namespace {

/// Returns the id of the process's oldest thread. Windows has no notion of a main thread, and
/// another one may have loaded this library, but it lists threads in the order of their creation.
DWORD first_thread() {
    const Handle threads = own(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
    THREADENTRY32 entry{.dwSize = sizeof entry};
    for (BOOL more = Thread32First(threads.get(), &entry); more != 0;
         more = Thread32Next(threads.get(), &entry)) {
        if (entry.th32OwnerProcessID == GetCurrentProcessId()) return entry.th32ThreadID;
    }
    return GetCurrentThreadId();
}

}  // namespace

unsigned usable_processors() {
    DWORD_PTR allowed = 0, present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    // The mask covers one group of up to 64. It is empty if the process has threads in several.
    return allowed != 0 ? std::popcount(allowed)
                        : std::max<unsigned>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

bool is_main_thread() {
    static const DWORD id = first_thread();
    return GetCurrentThreadId() == id;
}

void run_with_stack(std::size_t bytes, const std::function<void()>& work) {
    const auto run = [](void* function) -> unsigned {
        (*static_cast<const std::function<void()>*>(function))();
        return 0;
    };
    const Handle thread(std::bit_cast<HANDLE>(_beginthreadex(
        nullptr, static_cast<unsigned>(bytes), run, const_cast<std::function<void()>*>(&work),
        STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr)));
    if (!thread) throw std::system_error(errno, std::generic_category());
    WaitForSingleObject(thread.get(), INFINITE);
}

}  // namespace pumice::platform
