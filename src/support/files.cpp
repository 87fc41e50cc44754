#include "pumice/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "pumice/error.hpp"
#include "support/open_file.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno) {
    throw Error(text::cat("Cannot ", action, " '", path.string(),
                          "': ", std::generic_category().message(code), "."));
}

/// The descriptor of this process that `path` names, as /dev/stdout and /dev/fd/3 do.
std::optional<int> descriptor_of(fs::path path) {
    constexpr int max_links = 40;
    std::error_code error;
    for (int links = 0; links < max_links && fs::is_symlink(path, error); ++links) {
        if (fs::equivalent(path.parent_path(), "/proc/self/fd", error))
            return text::number_in<int>(path.filename().string());
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return {};
}

/// Adds what `write` makes to an open file, such as standard output that the shell has redirected.
/// Opening it again would lose what it holds, and renaming would cut it off from its descriptor.
void write_to_descriptor(int descriptor, const fs::path& path,
                         const std::function<void(const fs::path&)>& write) {
    std::error_code error;
    const fs::path folder = fs::temp_directory_path(error);
    if (error) fail("write", path, error.value());
    const std::string extension = path.extension().string();
    std::string temporary = folder / text::cat("pumice-XXXXXX", extension);
    const int created = mkostemps(temporary.data(), static_cast<int>(extension.size()), O_CLOEXEC);
    if (created < 0) fail("write", temporary);
    close(created);
    OpenFile made;
    try {
        write(temporary);
        made.reset(std::fopen(temporary.c_str(), "rbe"));
        if (!made) fail("read", temporary);
    } catch (...) {
        fs::remove(temporary, error);
        throw;
    }
    fs::remove(temporary, error);

    static_cast<void>(std::fflush(stdout));
    std::array<char, 1 << 16> block{};
    while (std::feof(made.get()) == 0) {
        std::span rest(block.data(), std::fread(block.data(), 1, block.size(), made.get()));
        if (std::ferror(made.get()) != 0) fail("read", temporary);
        while (!rest.empty()) {
            const ssize_t count = ::write(descriptor, rest.data(), rest.size());
            if (count < 0 && errno != EINTR) fail("write", path);
            if (count > 0) rest = rest.subspan(static_cast<std::size_t>(count));
        }
    }
}

}  // namespace

std::string read_file(const fs::path& path, std::uint64_t limit) {
    const OpenFile file(std::fopen(path.c_str(), "rbe"));
    if (!file) fail("read", path);
    std::error_code unknown;  // A pipe has no size, and is measured as it is read.
    const std::uint64_t size = fs::file_size(path, unknown);
    std::string bytes;
    std::array<char, 1 << 16> block{};
    while (std::feof(file.get()) == 0) {
        const std::size_t count = std::fread(block.data(), 1, block.size(), file.get());
        if (std::ferror(file.get()) != 0) fail("read", path);
        bytes.append(block.data(), count);
        if (bytes.size() > limit || (!unknown && size > limit)) {
            throw LimitError(text::cat("'", path.string(), "' is larger than ",
                                       text::byte_count(limit), ", the limit for such a file."));
        }
    }
    return bytes;
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write) {
    static std::atomic<std::uint64_t> serial;
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status)) fail("write", path, EISDIR);
    if (fs::is_other(status) && !fs::is_socket(status)) {
        write(path);  // A device or a pipe has no contents to lose.
        return;
    }
    if (const std::optional<int> descriptor = descriptor_of(path)) {
        write_to_descriptor(*descriptor, path, write);
        return;
    }
    if (fs::is_socket(status)) fail("write", path, ENXIO);
    if (fs::exists(status) && access(path.c_str(), W_OK) != 0) fail("write", path);
    if (!fs::status_known(status)) fail("write", path, error.value());
    // Replace what a link points to, and not the link, even if that is not there yet.
    fs::path target = path;
    while (fs::is_symlink(target, error))
        target = target.parent_path() / fs::read_symlink(target, error);
    target = fs::weakly_canonical(target, error);
    if (error) fail("write", path, error.value());
    const fs::path temporary = target.parent_path() / text::cat(".pumice-", getpid(), "-", serial++,
                                                                path.extension().string());
    if (!OpenFile(std::fopen(temporary.c_str(), "wbe"))) fail("write", path);
    try {
        write(temporary);
        if (fs::exists(status)) fs::permissions(temporary, status.permissions(), error);
        fs::rename(temporary, target, error);
        if (error) fail("write", path, error.value());
    } catch (...) {
        fs::remove(temporary, error);
        throw;
    }
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) {
    replace_file(path, [&](const fs::path& temporary) {
        const OpenFile file(std::fopen(temporary.c_str(), "wbe"));
        const auto written = [&] { return std::fwrite(bytes.data(), 1, bytes.size(), file.get()); };
        if (!file || (!bytes.empty() && written() != bytes.size()) ||
            std::fflush(file.get()) != 0) {
            fail("write", path);
        }
    });
}

}  // namespace pumice
