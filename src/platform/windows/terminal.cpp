#include "platform/terminal.hpp"

#include <io.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>

#include "platform/windows/win32.hpp"

namespace pumice::platform {
namespace {

/// How many calls of `defer_stop_requests` are in force.
int deferrals = 0;
std::atomic<bool> caught = false;

/// Windows calls this on a new thread. If it returns FALSE, the process ends.
BOOL WINAPI note_stop_request(DWORD event) {
    if (caught.exchange(true)) return FALSE;
    // When the console's window is closed, the process ends as soon as this returns, or after a few
    // seconds. The main thread gets that time to clean up.
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(INFINITE);
    return TRUE;
}

/// Returns the console that a stream writes to, or null if it is a file, a pipe or NUL.
HANDLE console_of(std::FILE* stream) {
    if (_fileno(stream) < 0) return nullptr;  // A program with windows may have no such stream.
    const auto handle = std::bit_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
    DWORD mode = 0;
    return GetConsoleMode(handle, &mode) != 0 ? handle : nullptr;
}

}  // namespace

bool stderr_is_terminal() {
    // A console obeys escape sequences only when it is asked to.
    const HANDLE console = console_of(stderr);
    DWORD mode = 0;
    return console != nullptr && GetConsoleMode(console, &mode) != 0 &&
           SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

bool write_text(std::FILE* stream, std::string_view text) {
    const HANDLE console = console_of(stream);
    if (console == nullptr) {
        // Windows' C runtime buffers standard error too, if it is a file or a pipe.
        return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
               (stream != stderr || std::fflush(stream) == 0);
    }
    // A console would read bytes in its own code page, which is shared with other programs.
    static_cast<void>(std::fflush(stream));
    const std::wstring wide = widen(text);
    DWORD written = 0;
    for (std::wstring_view rest = wide; !rest.empty(); rest.remove_prefix(written)) {
        const auto count = static_cast<DWORD>(rest.size());
        if (WriteConsoleW(console, rest.data(), count, &written, nullptr) == 0) return false;
    }
    return true;
}

void defer_stop_requests() {
    if (deferrals++ == 0) SetConsoleCtrlHandler(note_stop_request, TRUE);
}

void allow_stop_requests() {
    // Removing a handler waits for it to return, which after a closed window it never does. Once a
    // request has come, the handler passes on the next one anyway.
    if (--deferrals == 0 && !caught) SetConsoleCtrlHandler(note_stop_request, FALSE);
}

bool stop_requested() { return caught; }

void obey_stop_request() {
    static_cast<void>(std::fflush(nullptr));
    TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
    std::abort();
}

}  // namespace pumice::platform
