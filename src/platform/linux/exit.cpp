#include "platform/exit.hpp"

#include <link.h>
#include <unistd.h>

#include <bit>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <ranges>
#include <span>

#include "platform/process.hpp"

namespace pumice::platform {
namespace {

using Finalizer = void (*)();

/// Returns the `.fini_array` of the program. In a position-independent executable, one of its
/// functions calls `__cxa_finalize`, which runs the exit handlers of that executable alone.
std::span<const Finalizer> finalizers_of_program() {
    dl_phdr_info program{};
    const auto take_first = [](dl_phdr_info* object, std::size_t /*size*/, void* first) {
        *static_cast<dl_phdr_info*>(first) = *object;
        return 1;
    };
    dl_iterate_phdr(take_first, &program);
    const Finalizer* start = nullptr;
    std::size_t bytes = 0;
    for (const ElfW(Phdr) & segment : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
        if (segment.p_type != PT_DYNAMIC) continue;
        for (const auto* entry =
                 std::bit_cast<const ElfW(Dyn)*>(program.dlpi_addr + segment.p_vaddr);
             entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag == DT_FINI_ARRAY)
                start = std::bit_cast<const Finalizer*>(program.dlpi_addr + entry->d_un.d_ptr);
            if (entry->d_tag == DT_FINI_ARRAYSZ) bytes = entry->d_un.d_val;
        }
    }
    return {start, bytes / sizeof(Finalizer)};
}

}  // namespace

void skip_exit_handlers_of_libraries() {
    // The handler that is registered last runs first. Unlike atexit, on_exit passes the status.
    const auto leave = [](int status, void* /*unused*/) {
        for (const Finalizer finalize : std::views::reverse(finalizers_of_program())) finalize();
        std::cout.flush();
        std::clog.flush();
        static_cast<void>(std::fflush(nullptr));
        _exit(status);
    };
    on_exit(leave, nullptr);
}

void skip_earlier_exit_handlers_after_fork() {
    static const pid_t parent = getpid();
    // Handlers run in the reverse order of their registration. Unlike atexit, on_exit passes the
    // exit status.
    const auto leave_if_forked = [](int status, void* /*unused*/) {
        if (getpid() == parent) return;
        static_cast<void>(std::fflush(nullptr));
        _exit(status);
    };
    on_exit(leave_if_forked, nullptr);
}

}  // namespace pumice::platform
