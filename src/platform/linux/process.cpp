#include "platform/process.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/threads.hpp"

namespace pumice::platform {

std::filesystem::path executable_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

unsigned usable_processors() {
    cpu_set_t processors{};
    if (sched_getaffinity(0, sizeof processors, &processors) != 0) return 1;
    return CPU_COUNT(&processors);
}

bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

}  // namespace pumice::platform
