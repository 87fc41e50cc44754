#include "platform/files.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "platform/filesystem.hpp"
#include "platform/process.hpp"
#include "platform/windows/win32.hpp"

namespace pumice::platform {
namespace {

/// Network drives refuse a single read or write that is much larger than this.
constexpr std::size_t max_transfer = std::size_t{16} << 20U;

/// Returns the handle of the standard stream that a path such as /dev/stdout names. Windows has no
/// such files, but with these names a command line works on every system.
std::optional<HANDLE> standard_stream_named(const fs::path& path) {
    if (path == "/dev/stdin") return GetStdHandle(STD_INPUT_HANDLE);
    if (path == "/dev/stdout") return GetStdHandle(STD_OUTPUT_HANDLE);
    if (path == "/dev/stderr") return GetStdHandle(STD_ERROR_HANDLE);
    return std::nullopt;
}

/// Reads at an offset, or else at the current position, until `out` is full or the file ends.
std::size_t read_from(HANDLE file, std::optional<std::uint64_t> offset, std::span<std::byte> out) {
    std::size_t done = 0;
    while (done < out.size()) {
        OVERLAPPED position = position_at(offset.value_or(0) + done);
        const auto wanted = static_cast<DWORD>(std::min(out.size() - done, max_transfer));
        DWORD count = 0;
        if (ReadFile(file, &out[done], wanted, &count, offset ? &position : nullptr) == 0) {
            if (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE) break;
            // A pipe of messages gives this for the first part of one.
            if (GetLastError() != ERROR_MORE_DATA) throw std::system_error(last_error());
        }
        // In a pipe, a write of no bytes arrives as a read of none, and is not the end.
        if (count == 0 && GetFileType(file) != FILE_TYPE_PIPE) break;
        done += count;
    }
    return done;
}

void write_to(HANDLE file, std::optional<std::uint64_t> offset, std::span<const std::byte> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
        OVERLAPPED position = position_at(offset.value_or(0) + done);
        const auto wanted = static_cast<DWORD>(std::min(bytes.size() - done, max_transfer));
        DWORD count = 0;
        checked(WriteFile(file, &bytes[done], wanted, &count, offset ? &position : nullptr));
        done += count;
    }
}

/// Returns the security descriptor that holds the owner of a file or link, or none if that fails.
std::vector<std::byte> ownership_of(HANDLE file) {
    DWORD size = 0;
    GetKernelObjectSecurity(file, OWNER_SECURITY_INFORMATION, nullptr, 0, &size);
    std::vector<std::byte> bytes(size);
    if (GetKernelObjectSecurity(file, OWNER_SECURITY_INFORMATION, bytes.data(), size, &size) == 0)
        bytes.clear();
    return bytes;
}

}  // namespace

void File::Close::operator()(Native* stream) const { CloseHandle(stream); }

File::File(const fs::path& path, Mode mode) {
    if (const std::optional<HANDLE> stream = standard_stream_named(path)) {
        stream_.reset(checked(duplicate(*stream)).release());
        return;
    }
    struct Opening {
        DWORD access, disposition;
    };
    // In the order of Mode.
    constexpr std::array<Opening, 6> openings{{
        {GENERIC_READ, OPEN_EXISTING},
        {GENERIC_WRITE | FILE_READ_ATTRIBUTES, CREATE_ALWAYS},
        {GENERIC_READ | GENERIC_WRITE, CREATE_ALWAYS},
        {FILE_APPEND_DATA | FILE_READ_ATTRIBUTES, OPEN_ALWAYS},
        {GENERIC_WRITE | FILE_READ_ATTRIBUTES, CREATE_NEW},
        {GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING},
    }};
    const Opening how = openings.at(static_cast<std::size_t>(mode));
    const auto open = [&] {
        stream_.reset(open_path(path, how.access, how.disposition, 0).release());
        return stream_ != nullptr;
    };
    if (retry_while_in_use(open)) return;
    const std::error_code error = last_error();
    std::error_code unknown;
    const bool is_folder = error == std::errc::permission_denied && fs::is_directory(path, unknown);
    throw std::system_error(is_folder ? std::make_error_code(std::errc::is_a_directory) : error);
}

File File::nameless() {
    File file;
    file.stream_.reset(open_nameless_file().release());
    return file;
}

File File::standard_input() { return {"/dev/stdin", Mode::read}; }

File::Lock File::try_lock() {
    // Windows keeps others from reading what is locked, so this locks a byte that no file has.
    OVERLAPPED position = position_at(std::uint64_t{1} << 62U);
    constexpr DWORD flags = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
    if (LockFileEx(stream_.get(), flags, 0, 1, 0, &position) != 0) return Lock::taken;
    return GetLastError() == ERROR_LOCK_VIOLATION ? Lock::busy : Lock::unsupported;
}

std::size_t File::read(std::span<std::byte> out) { return read_from(stream_.get(), {}, out); }

void File::write(std::span<const std::byte> bytes) { write_to(stream_.get(), {}, bytes); }

std::size_t File::read_at(std::uint64_t offset, std::span<std::byte> out) const {
    // The largest offsets have special meanings, such as the current position.
    if (offset > INT64_MAX)
        throw std::system_error(std::make_error_code(std::errc::invalid_argument));
    return read_from(stream_.get(), offset, out);
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
    write_to(stream_.get(), offset, bytes);
}

std::optional<std::uint64_t> File::size() const {
    if (GetFileType(stream_.get()) != FILE_TYPE_DISK) return std::nullopt;
    LARGE_INTEGER length{};
    checked(GetFileSizeEx(stream_.get(), &length));
    return length.QuadPart;
}

void File::reserve(std::uint64_t size) {
    // A file that is not marked as sparse gets its disk space as it grows.
    if (this->size() < size) checked(set_file_size(stream_.get(), size));
}

std::shared_ptr<void> File::map(std::uint64_t size, bool writable) const {
    // The file stays open under its mapping, since a nameless one is deleted as it is closed.
    const std::shared_ptr<void> file = checked(duplicate(stream_.get()));
    const Handle section = checked(own(CreateFileMappingW(
        file.get(), nullptr, writable ? PAGE_READWRITE : PAGE_READONLY, 0, 0, nullptr)));
    const DWORD access = writable ? FILE_MAP_WRITE : FILE_MAP_READ;
    void* start = checked(MapViewOfFile(section.get(), access, 0, 0, size));
    return {start, [file](void* view) { UnmapViewOfFile(view); }};
}

std::optional<OpenStream> OpenStream::named_by(fs::path path) {
    const std::optional<HANDLE> stream = standard_stream_named(path);
    if (!stream) return std::nullopt;
    return OpenStream(std::bit_cast<std::intptr_t>(*stream));
}

void OpenStream::write(std::span<const std::byte> bytes) const {
    // What the program has printed so far must come first.
    static_cast<void>(std::fflush(stdout));
    write_to(std::bit_cast<HANDLE>(handle_), {}, bytes);
}

bool create_private_folder(const fs::path& path) {
    // A file keeps its access list when it is renamed out of this folder, so the folder must pass
    // on its parent's list, and not one of its own.
    const std::wstring name = extended_path(path);
    if (CreateDirectoryW(name.c_str(), nullptr) != 0) {
        SetFileAttributesW(name.c_str(), FILE_ATTRIBUTE_HIDDEN);
        return true;
    }
    const bool is_denied = GetLastError() == ERROR_ACCESS_DENIED;
    const std::error_code error = last_error();
    const bool is_being_deleted = is_denied && error != std::errc::permission_denied;
    if (error != std::errc::file_exists && !is_being_deleted) throw std::system_error(error);
    return false;
}

bool exchange_paths(const fs::path& /*a*/, const fs::path& /*b*/) { return false; }

bool have_same_owner(const fs::path& a, const fs::path& b) {
    constexpr DWORD flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    const Handle first = open_path(a, READ_CONTROL, OPEN_EXISTING, flags);
    const Handle second = open_path(b, READ_CONTROL, OPEN_EXISTING, flags);
    // On a file system with no owners, both descriptors are empty.
    return first && second && ownership_of(first.get()) == ownership_of(second.get());
}

void require_writable(const fs::path& path) {
    // On a folder, this attribute only says that Explorer shows it in a special way.
    const DWORD attributes = GetFileAttributesW(extended_path(path).c_str());
    constexpr DWORD kind = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY;
    if ((attributes & kind) == FILE_ATTRIBUTE_READONLY)
        throw std::system_error(std::make_error_code(std::errc::permission_denied));
    // A file that is merely in use may be free again by the time that it is replaced.
    if (!open_path(path, FILE_WRITE_DATA) && GetLastError() != ERROR_SHARING_VIOLATION)
        throw std::system_error(last_error());
}

void touch(const fs::path& path) {
    FILETIME now{};
    GetSystemTimePreciseAsFileTime(&now);
    if (const Handle file = open_path(path, FILE_WRITE_ATTRIBUTES))
        SetFileTime(file.get(), nullptr, nullptr, &now);
}

fs::path user_cache_folder() { return widen(environment_variable("LOCALAPPDATA")); }

}  // namespace pumice::platform
