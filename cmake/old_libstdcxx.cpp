// Code from GCC 14 uses three symbols that GCC 12's libstdc++ lacks. Each of pumice's binaries gets
// a private copy of them, so that a program built on Debian 12 or Ubuntu 22.04 can load it.

#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
    if (exception != nullptr) abi::__cxa_begin_catch(exception);
    std::terminate();
}

template void std::string::_M_replace_cold(char*, size_type, const char*, size_type, size_type);

// <iostream> names this function, to say that it leaves making the standard streams to the library.
extern "C" void _ZSt21ios_base_library_initv() {}
[[gnu::init_priority(101)]] static const std::ios_base::Init standard_streams;
