#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "platform/posix/error.hpp"
#include "platform/posix/system.hpp"
#include "platform/process.hpp"

namespace pumice::platform {

int try_open_nameless_file(const std::filesystem::path& /*folder*/) { return -1; }

int open_memory_file() { return open_nameless_file(); }

void allocate_disk_space(int descriptor, std::uint64_t size) {
    struct stat status{};
    if (fstat(descriptor, &status) != 0) throw_error();
    const auto length = static_cast<off_t>(size);
    // F_PREALLOCATE counts from the end of the space that the file has, and keeps its length.
    fstore_t more{.fst_flags = F_ALLOCATEALL,
                  .fst_posmode = F_PEOFPOSMODE,
                  .fst_length = length - (status.st_blocks * S_BLKSIZE)};
    // Network file systems cannot allocate in advance.
    if (more.fst_length > 0 && fcntl(descriptor, F_PREALLOCATE, &more) != 0 && errno != ENOTSUP)
        throw_error();
    if (length > status.st_size && ftruncate(descriptor, length) != 0) throw_error();
}

const char* descriptor_folder() { return "/dev/fd"; }

bool exchange_paths(const std::filesystem::path& a, const std::filesystem::path& b) {
    if (renamex_np(a.c_str(), b.c_str(), RENAME_SWAP) == 0) return true;
    if (errno != EINVAL && errno != ENOTSUP) throw_error();
    return false;
}

std::filesystem::path user_cache_folder() {
    const std::filesystem::path home = environment_variable("HOME");
    return home.empty() ? home : home / "Library" / "Caches";
}

}  // namespace pumice::platform
