#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "platform/posix/error.hpp"
#include "platform/posix/system.hpp"

namespace pumice::platform {

namespace fs = std::filesystem;

void File::Close::operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }

File::File(const fs::path& path, Mode mode) {
    // In the order of Mode. The "e" sets O_CLOEXEC.
    constexpr std::array modes{"rbe", "wbe", "w+be", "abe", "wbxe", "r+be"};
    stream_.reset(std::fopen(path.c_str(), modes.at(static_cast<std::size_t>(mode))));
    if (!stream_) throw_error();
}

int open_nameless_file() {
    const fs::path folder = fs::temp_directory_path();
    if (const int descriptor = try_open_nameless_file(folder); descriptor >= 0) return descriptor;
    std::string path = folder / "pumice-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) throw_error();
    unlink(path.c_str());
    return descriptor;
}

File File::nameless() { return adopt(open_nameless_file(), "w+b"); }

File File::standard_input() {
    const int descriptor = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) throw_error();
    return adopt(descriptor, "rb");
}

File File::adopt(std::intptr_t handle, const char* mode) {
    const auto descriptor = static_cast<int>(handle);
    File file;
    file.stream_.reset(fdopen(descriptor, mode));
    if (file.stream_) return file;
    const int error = errno;
    close(descriptor);
    throw_error(error);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the state of the open file.
File::Lock File::try_lock() {
    if (flock(fileno(stream_.get()), LOCK_EX | LOCK_NB) == 0) return Lock::taken;
    return errno == EWOULDBLOCK ? Lock::busy : Lock::unsupported;
}

std::size_t File::read(std::span<std::byte> out) {
    if (out.empty()) return 0;
    const std::size_t count = std::fread(out.data(), 1, out.size(), stream_.get());
    if (std::ferror(stream_.get()) != 0) throw_error();
    return count;
}

void File::write(std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size() ||
        std::fflush(stream_.get()) != 0) {
        throw_error();
    }
}

std::size_t File::read_at(std::uint64_t offset, std::span<std::byte> out) const {
    std::size_t done = 0;
    while (done < out.size()) {
        const ssize_t count = pread(fileno(stream_.get()), &out[done],
                                    std::min(out.size() - done, max_bytes_per_call),
                                    static_cast<off_t>(offset + done));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) throw_error();
        if (count > 0) done += static_cast<std::size_t>(count);
    }
    return done;
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count = pwrite(fileno(stream_.get()), &bytes[done],
                                     std::min(bytes.size() - done, max_bytes_per_call),
                                     static_cast<off_t>(offset + done));
        if (count < 0 && errno != EINTR) throw_error();
        if (count > 0) done += static_cast<std::size_t>(count);
    }
}

std::optional<std::uint64_t> File::size() const {
    struct stat status{};
    if (fstat(fileno(stream_.get()), &status) != 0) throw_error();
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return status.st_size;
}

void File::reserve(std::uint64_t size) { allocate_disk_space(fileno(stream_.get()), size); }

std::shared_ptr<void> File::map(std::uint64_t size, bool writable) const {
    const int access = PROT_READ | (writable ? PROT_WRITE : 0);
    void* start = mmap(nullptr, size, access, MAP_SHARED, fileno(stream_.get()), 0);
    if (start == MAP_FAILED) throw_error();
    return {start, [size](void* mapping) { munmap(mapping, size); }};
}

std::optional<OpenStream> OpenStream::named_by(fs::path path) {
    constexpr int max_links = 40;
    std::error_code error;
    for (int links = 0; links < max_links && fs::exists(fs::symlink_status(path, error)); ++links) {
        if (fs::equivalent(path.parent_path(), descriptor_folder(), error)) {
            const std::string name = path.filename();
            int descriptor = -1;
            std::from_chars(name.data(), name.data() + name.size(), descriptor);
            return OpenStream(descriptor);
        }
        if (!fs::is_symlink(path, error)) break;
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return std::nullopt;
}

void OpenStream::write(std::span<const std::byte> bytes) const {
    // What the program has printed so far must come first.
    static_cast<void>(std::fflush(stdout));
    while (!bytes.empty()) {
        const ssize_t count = ::write(static_cast<int>(handle_), bytes.data(),
                                      std::min(bytes.size(), max_bytes_per_call));
        if (count < 0 && errno != EINTR) throw_error();
        if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
}

bool create_private_folder(const fs::path& path) {
    if (mkdir(path.c_str(), S_IRWXU) == 0) return true;
    if (errno != EEXIST) throw_error();
    return false;
}

bool have_same_owner(const fs::path& a, const fs::path& b) {
    struct stat first{};
    struct stat second{};
    return lstat(a.c_str(), &first) == 0 && lstat(b.c_str(), &second) == 0 &&
           first.st_uid == second.st_uid;
}

void require_writable(const fs::path& path) {
    if (access(path.c_str(), W_OK) != 0) throw_error();
}

void touch(const fs::path& path) { utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

}  // namespace pumice::platform
