#include "pumice/files.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "pumice/error.hpp"
#include "support/open_file.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno) {
    throw Error(text::cat("Cannot ", action, " '", path.string(),
                          "': ", std::generic_category().message(code), "."));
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
    // Replace what a link points to, and not the link.
    const fs::path target = fs::weakly_canonical(path, error);
    if (error) fail("write", path, error.value());
    const fs::file_status status = fs::status(target, error);
    if (fs::is_directory(status)) fail("write", path, EISDIR);
    if (fs::is_other(status)) {  // A device or a pipe has no contents to lose.
        write(path);
        return;
    }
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
