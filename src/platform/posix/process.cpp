#include "platform/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "platform/exit.hpp"

namespace pumice::platform {

std::string user_id() { return std::to_string(geteuid()); }

std::string host_name() {
    std::array<char, 256> name{};
    return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "";
}

std::string environment_variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

void set_environment_variable(const char* name, const char* value) { setenv(name, value, 1); }

void on_fork_in_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void at_exit(void (*handler)()) { static_cast<void>(std::atexit(handler)); }

bool exit_kills_threads_first() { return false; }

void close_exported_handle(std::intptr_t handle) { close(static_cast<int>(handle)); }

}  // namespace pumice::platform
