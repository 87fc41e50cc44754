#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>

#include "platform/posix/error.hpp"
#include "platform/posix/system.hpp"
#include "platform/process.hpp"

namespace pumice::platform {

int try_open_nameless_file(const std::filesystem::path& folder) {
    // Some file systems, such as NFS, refuse this.
    return open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

int open_memory_file() {
    const int descriptor = memfd_create("pumice", MFD_CLOEXEC);
    if (descriptor < 0) throw_error();
    return descriptor;
}

void allocate_disk_space(int descriptor, std::uint64_t size) {
    if (const int error = posix_fallocate(descriptor, 0, static_cast<off_t>(size)))
        throw_error(error);
}

const char* descriptor_folder() { return "/proc/self/fd"; }

bool exchange_paths(const std::filesystem::path& a, const std::filesystem::path& b) {
    if (renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0) return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) throw_error();
    return false;
}

std::filesystem::path user_cache_folder() {
    if (std::filesystem::path xdg = environment_variable("XDG_CACHE_HOME"); xdg.is_absolute())
        return xdg;
    const std::filesystem::path home = environment_variable("HOME");
    return home.empty() ? home : home / ".cache";
}

}  // namespace pumice::platform
