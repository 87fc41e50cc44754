#include "platform/process.hpp"

#include <mach-o/dyld.h>
#include <pthread.h>

#include <algorithm>
#include <thread>

#include "platform/threads.hpp"

namespace pumice::platform {

std::filesystem::path executable_path() {
    std::uint32_t size = 0;
    _NSGetExecutablePath(nullptr, &size);
    std::string path(size, '\0');
    _NSGetExecutablePath(path.data(), &size);
    return std::filesystem::canonical(path.c_str());
}

// macOS cannot confine a process to some of the processors.
unsigned usable_processors() { return std::max(std::thread::hardware_concurrency(), 1U); }

bool is_main_thread() { return pthread_main_np() != 0; }

}  // namespace pumice::platform
