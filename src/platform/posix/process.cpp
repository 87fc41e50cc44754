#include "platform/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace pumice::platform {

std::string user_id() { return std::to_string(geteuid()); }

std::string host_name() {
    std::array<char, 256> name{};
    return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

std::filesystem::path executable_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string environment_variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

void set_environment_variable(const char* name, const char* value) { setenv(name, value, 1); }

void on_fork_in_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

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

void close_exported_handle(std::intptr_t handle) { close(static_cast<int>(handle)); }

}  // namespace pumice::platform
