#include "platform/exit.hpp"

#include <cstdlib>

#include "platform/windows/win32.hpp"

// The C runtime exports this, but MinGW's headers do not declare it.
extern "C" int __cdecl _crt_atexit(void(__cdecl*)());

namespace pumice::platform {

void at_exit(void (*handler)()) {
    // In a DLL, std::atexit would run the handler as the DLL is unloaded, when the other threads
    // are dead. This adds it to the program's own handlers, so the DLL must stay loaded.
    own_module();
    _crt_atexit(handler);
}

bool exit_kills_threads_first() { return true; }

// No thread is left to use a DLL's statics by the time that they are destroyed.
void skip_exit_handlers_of_libraries() {}

}  // namespace pumice::platform
