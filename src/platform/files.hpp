#pragma once

// The file operations that the C++ standard library lacks, or does differently on each system.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

namespace pumice::platform {

/// An open binary file, which child processes do not inherit. Every failure is a std::system_error.
class File {
public:
    enum class Mode : std::uint8_t {
        read,        ///< The file must exist.
        write,       ///< Creates or empties the file.
        read_write,  ///< Creates or empties the file, which can then be mapped for writing.
        append,      ///< Creates the file if need be. Several processes may append at once.
        create,      ///< The file must not exist yet.
        update,      ///< The file must exist, and keeps its contents.
    };
    enum class Lock : std::uint8_t { taken, busy, unsupported };

    File(const std::filesystem::path& path, Mode mode);
    /// Makes an empty file in the system's temporary folder, to read, write and map. The system
    /// deletes it when it is closed and unmapped, however the process ends.
    static File nameless();
    /// Opens the process's standard input, to read bytes from it.
    static File standard_input();

    /// Tries to lock a file that is open for writing, without waiting. The lock keeps out every
    /// other File, in this process too, until this one is closed or the process dies. A locked
    /// file can still be removed.
    Lock try_lock();

    /// Fills `out` from the current position, and returns the number of bytes read. That is less
    /// than was asked for only at the end of the file.
    std::size_t read(std::span<std::byte> out);
    /// Writes all the bytes and flushes them, so that a full disk is reported here.
    void write(std::span<const std::byte> bytes);
    /// These read and write as `read` and `write` do, but at an offset. Several threads may call
    /// them at once. They leave the current position undefined.
    std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) const;
    void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;
    /// The file's length in bytes, or nothing if it is a pipe or a device.
    std::optional<std::uint64_t> size() const;
    /// Allocates disk space for the first `size` bytes. Without this, a write through a mapping
    /// that finds the disk full kills the process.
    void reserve(std::uint64_t size);
    /// Maps the first `size` bytes into memory. The mapping lasts as long as the returned pointer,
    /// even after the file is closed.
    std::shared_ptr<void> map(std::uint64_t size, bool writable) const;

private:
    File() = default;
#ifdef _WIN32
    using Native = void;  ///< What a HANDLE points to.
#else
    using Native = std::FILE;
    /// Takes over a descriptor, and closes it on failure.
    static File adopt(std::intptr_t handle, const char* mode);
#endif

    struct Close {
        void operator()(Native* stream) const;
    };
    std::unique_ptr<Native, Close> stream_;
};

/// A stream that the process already has open, such as its standard output.
class OpenStream {
public:
    /// The stream that a path such as /dev/stdout or /dev/fd/3 refers to, or nothing if the path
    /// names an ordinary file.
    static std::optional<OpenStream> named_by(std::filesystem::path path);

    /// Appends the bytes at the stream's position. A failure is a std::system_error.
    void write(std::span<const std::byte> bytes) const;

private:
    explicit OpenStream(std::intptr_t handle) : handle_(handle) {}
    std::intptr_t handle_;
};

/// Creates a folder that only this user can enter, and returns false if the name is taken. Any
/// other failure is a std::system_error. On Windows it is hidden, and as private as its parent.
bool create_private_folder(const std::filesystem::path& path);

/// Makes two existing files or folders trade places in one step. Returns false, and changes
/// nothing, if the file system cannot do that. Any other failure is a std::system_error.
bool exchange_paths(const std::filesystem::path& a, const std::filesystem::path& b);

/// Returns whether two paths exist and belong to one user. Symbolic links are not followed.
bool have_same_owner(const std::filesystem::path& a, const std::filesystem::path& b);

/// Throws a std::system_error unless this user may write to the existing file.
void require_writable(const std::filesystem::path& path);

/// Sets a file's modification time to now, as writing to it would. Failure is ignored.
void touch(const std::filesystem::path& path);

/// The folder in which this user's programs keep their caches, or an empty path if there is none.
std::filesystem::path user_cache_folder();

}  // namespace pumice::platform
