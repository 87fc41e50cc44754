// Under MinGW, glslang's Common.h replaces snprintf and vsnprintf with the C runtime's "secure"
// functions. Those abort the process when the text does not fit, while glslang counts on its being
// cut, as it is for a parameter whose length is an expression, and for a long name in an error.
// The linker's --wrap option sends the library's calls of those functions here.

#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>

extern "C" int __wrap___stdio_common_vsprintf_s(std::uint64_t /*options*/, char* buffer,
                                                std::size_t size, const char* format,
                                                void* /*locale*/, std::va_list arguments) {
    return std::vsnprintf(buffer, size, format, arguments);
}

extern "C" int __wrap___stdio_common_vsnprintf_s(std::uint64_t /*options*/, char* buffer,
                                                 std::size_t size, std::size_t max_characters,
                                                 const char* format, void* /*locale*/,
                                                 std::va_list arguments) {
    return std::vsnprintf(buffer, max_characters < size ? max_characters + 1 : size, format,
                          arguments);
}
