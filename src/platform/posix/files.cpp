#include "platform/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <string>

#include "platform/posix/error.hpp"
#include "platform/process.hpp"

namespace pumice::platform {

namespace fs = std::filesystem;

void File::Close::operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }

File::File(const fs::path& path, Mode mode) {
    // In the order of Mode. The "e" sets O_CLOEXEC.
    constexpr std::array modes{"rbe", "wbe", "w+be", "abe"};
    stream_.reset(std::fopen(path.c_str(), modes.at(static_cast<std::size_t>(mode))));
    if (!stream_) throw_error();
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

std::optional<std::uint64_t> File::size() const {
    struct stat status{};
    if (fstat(fileno(stream_.get()), &status) != 0) throw_error();
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return status.st_size;
}

void File::reserve(std::uint64_t size) {
    if (const int error = posix_fallocate(fileno(stream_.get()), 0, static_cast<off_t>(size)))
        throw_error(error);
}

std::shared_ptr<void> File::map(std::uint64_t size, bool writable) const {
    const int access = PROT_READ | (writable ? PROT_WRITE : 0);
    void* start = mmap(nullptr, size, access, MAP_SHARED, fileno(stream_.get()), 0);
    if (start == MAP_FAILED) throw_error();
    return {start, [size](void* mapping) { munmap(mapping, size); }};
}

std::optional<OpenStream> OpenStream::named_by(fs::path path) {
    constexpr int max_links = 40;
    std::error_code error;
    for (int links = 0; links < max_links && fs::is_symlink(path, error); ++links) {
        if (fs::equivalent(path.parent_path(), "/proc/self/fd", error)) {
            const std::string name = path.filename();
            int descriptor = -1;
            std::from_chars(name.data(), name.data() + name.size(), descriptor);
            return OpenStream(descriptor);
        }
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return std::nullopt;
}

void OpenStream::write(std::span<const std::byte> bytes) const {
    // What the program has printed so far must come first.
    static_cast<void>(std::fflush(stdout));
    while (!bytes.empty()) {
        const ssize_t count = ::write(static_cast<int>(handle_), bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) throw_error();
        if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
}

fs::path create_temporary_file(const fs::path& extension) {
    const std::string& suffix = extension.native();
    std::string path = fs::temp_directory_path() / ("pumice-XXXXXX" + suffix);
    const int descriptor = mkostemps(path.data(), static_cast<int>(suffix.size()), O_CLOEXEC);
    if (descriptor < 0) throw_error();
    close(descriptor);
    return path;
}

void require_writable(const fs::path& path) {
    if (access(path.c_str(), W_OK) != 0) throw_error();
}

void touch(const fs::path& path) { utimensat(AT_FDCWD, path.c_str(), nullptr, 0); }

fs::path user_cache_folder() {
    if (fs::path xdg = environment_variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg;
    const fs::path home = environment_variable("HOME");
    return home.empty() ? home : home / ".cache";
}

}  // namespace pumice::platform
