#pragma once

// The running process: its program, its environment, and hooks for forking and exiting.

#include <cstdint>
#include <filesystem>
#include <string>

namespace pumice::platform {

/// Returns a word that differs between the users of this machine, and can be part of a file name.
std::string user_id();

/// Returns the name of this machine, or an empty string if it has none.
std::string host_name();

/// The path of the program that this process is running.
std::filesystem::path executable_path();

/// The value of an environment variable, or an empty string if it is not set.
std::string environment_variable(const char* name);

/// Sets a variable for this process, and for the child processes that it starts from now on.
void set_environment_variable(const char* name, const char* value);

/// Has `handler` run in the child after every fork. A system without fork ignores this.
void on_fork_in_child(void (*handler)());

/// Makes a forked child skip the exit handlers and static destructors that were registered before
/// this call. It still flushes its streams, and keeps its exit status.
void skip_earlier_exit_handlers_after_fork();

/// Whether drivers export memory by Windows' handles, and not by file descriptors. Either fits in
/// an int.
#ifdef _WIN32
inline constexpr bool exports_win32_handles = true;
#else
inline constexpr bool exports_win32_handles = false;
#endif

/// Closes the file descriptor, or handle, by which a driver has exported memory.
void close_exported_handle(std::intptr_t handle);

}  // namespace pumice::platform
