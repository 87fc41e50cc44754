#pragma once

// What the code in this folder needs beyond POSIX. The folders `linux` and `macos` each implement
// these functions, and those of the platform headers that have nothing in common on the two. Unless
// it says otherwise, a function reports failure with a std::system_error.

#include <spawn.h>
#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace pumice::platform {

/// The most bytes to read or write in one system call. macOS refuses 2 GiB or more.
constexpr std::size_t max_bytes_per_call = std::size_t{1} << 30U;

/// Returns the descriptor of a new file that has no name, on the file system of `folder`, or -1 if
/// that cannot be done in one step.
int try_open_nameless_file(const std::filesystem::path& folder);

/// Returns the descriptor of a new file that has no name, in the temporary folder. This function is
/// the same on every system.
int open_nameless_file();

/// Returns the descriptor of a new file that has no name, and that needs no disk if the system can
/// keep files in memory.
int open_memory_file();

/// Makes the file at least `size` bytes long, and allocates disk space for them.
void allocate_disk_space(int descriptor, std::uint64_t size);

/// Returns the folder that has an entry for each open descriptor, named by its number.
const char* descriptor_folder();

/// Returns the folders of installed libraries that `dlopen` does not search by itself.
std::span<const char* const> unsearched_library_folders();

/// Asks for huge pages behind this memory, if the system has them. Failure is ignored.
void prefer_huge_pages(void* memory, std::uint64_t size);

/// Returns two connected sockets, which child processes do not inherit.
std::array<int, 2> open_socket_pair();

/// Waits until the other end of a socket stops sending, and leaves the socket's data unread.
void wait_for_hang_up(int socket);

/// Starts a program, searching the PATH for `arguments[0]`, and stores its id. It may add to
/// `actions`. Returns 0, or the number of the error.
int spawn(pid_t& id, posix_spawn_file_actions_t& actions, char* const* arguments);

}  // namespace pumice::platform
