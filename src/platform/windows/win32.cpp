#include "platform/windows/win32.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <sstream>

#include "platform/filesystem.hpp"
#include "platform/process.hpp"

// ntdll exports this, but no header of the SDK declares it.
extern "C" __declspec(dllimport) LONG NTAPI RtlGetLastNtStatus();

namespace pumice::platform {
namespace {

constexpr std::wstring_view extended_prefix = LR"(\\?\)";
constexpr std::wstring_view extended_share_prefix = LR"(\\?\UNC\)";
constexpr std::wstring_view device_prefix = LR"(\\.\)";
constexpr std::wstring_view share_prefix = LR"(\\)";

/// std::system_category would give its messages in the system's code page.
class WindowsCategory final : public std::error_category {
public:
    const char* name() const noexcept override { return "windows"; }

    std::string message(int error) const override {
        if (error == ERROR_SHARING_VIOLATION) return "Another program is using the file";
        std::array<wchar_t, 1024> buffer{};
        constexpr DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                FORMAT_MESSAGE_MAX_WIDTH_MASK;
        const DWORD length = FormatMessageW(flags, nullptr, static_cast<DWORD>(error), 0,
                                            buffer.data(), buffer.size(), nullptr);
        const std::string text = narrow({buffer.data(), length});
        if (text.empty()) return "Windows error " + std::to_string(error);
        return text.substr(0, text.find_last_not_of(" .\r\n") + 1);
    }
};

std::error_code code_of(std::errc error) { return std::make_error_code(error); }

}  // namespace

std::error_code error_code_of(DWORD error) {
    switch (error) {
        case ERROR_FILE_NOT_FOUND:
        case ERROR_PATH_NOT_FOUND:
        case ERROR_INVALID_DRIVE:
        case ERROR_BAD_NETPATH:
        case ERROR_BAD_NET_NAME:
        case ERROR_DELETE_PENDING:
            return code_of(std::errc::no_such_file_or_directory);
        case ERROR_ACCESS_DENIED:
            return code_of(std::errc::permission_denied);
        case ERROR_FILE_EXISTS:
        case ERROR_ALREADY_EXISTS:
            return code_of(std::errc::file_exists);
        case ERROR_DIRECTORY:
            return code_of(std::errc::not_a_directory);
        case ERROR_DIR_NOT_EMPTY:
            return code_of(std::errc::directory_not_empty);
        case ERROR_DISK_FULL:
        case ERROR_HANDLE_DISK_FULL:
            return code_of(std::errc::no_space_on_device);
        case ERROR_BROKEN_PIPE:
        case ERROR_NO_DATA:
            return code_of(std::errc::broken_pipe);
        default:
            break;
    }
    // Never destroyed, since files are written as the process exits.
    static const WindowsCategory* const category = new WindowsCategory;
    return {static_cast<int>(error), *category};
}

std::error_code last_error() {
    // A file or folder that was deleted while it was open may keep its name until it is closed.
    // Windows' own error for using that name is a plain denial.
    constexpr auto status_delete_pending = static_cast<LONG>(0xC0000056);
    const DWORD error = GetLastError();
    const bool is_deleted =
        error == ERROR_ACCESS_DENIED && RtlGetLastNtStatus() == status_delete_pending;
    return error_code_of(is_deleted ? ERROR_DELETE_PENDING : error);
}

Handle duplicate(HANDLE handle, DWORD access, bool inheritable) {
    // This value is also the handle of the current process, which would be duplicated.
    if (handle == INVALID_HANDLE_VALUE) handle = nullptr;
    HANDLE copy = nullptr;
    DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, access,
                    inheritable ? TRUE : FALSE, access == 0 ? DUPLICATE_SAME_ACCESS : 0);
    return own(copy);
}

std::wstring widen(std::string_view text) {
    std::wstring wide(text.size(), L'\0');
    const auto size = static_cast<int>(text.size());
    wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
    return wide;
}

std::string narrow(std::wstring_view text) {
    std::string bytes(3 * text.size(), '\0');
    bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                     bytes.data(), static_cast<int>(bytes.size()), nullptr,
                                     nullptr));
    return bytes;
}

std::wstring extended_path(const fs::path& path) {
    // Windows takes an extended path literally, so its dots and slashes must be resolved first.
    std::error_code invalid;
    std::wstring full = fs::absolute(path, invalid).native();
    if (invalid) return path.native();
    if (full.starts_with(extended_prefix) || full.starts_with(device_prefix)) return full;
    if (full.starts_with(share_prefix))
        return full.replace(0, share_prefix.size(), extended_share_prefix);
    return full.insert(0, extended_prefix);
}

fs::path ordinary_path(std::wstring_view path) {
    if (path.starts_with(extended_share_prefix))
        return std::wstring(share_prefix).append(path.substr(extended_share_prefix.size()));
    // A volume that has no drive letter has no other form.
    const bool has_drive = path.find(L':') == extended_prefix.size() + 1;
    if (path.starts_with(extended_prefix) && has_drive) path.remove_prefix(extended_prefix.size());
    return path;
}

Handle open_path(const fs::path& path, DWORD access, DWORD disposition, DWORD flags) {
    constexpr DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    const std::wstring name = extended_path(path);
    return own(CreateFileW(name.c_str(), access, sharing, nullptr, disposition, flags, nullptr));
}

Handle open_nameless_file() {
    std::random_device random;
    std::string name = "pumice";
    for (int part = 0; part < 4; ++part) name += "-" + std::to_string(random());
    return checked(open_path(fs::temp_directory_path() / name, GENERIC_READ | GENERIC_WRITE,
                             CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE));
}

OVERLAPPED position_at(std::uint64_t offset) {
    OVERLAPPED position{};
    position.Offset = static_cast<DWORD>(offset);
    position.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    return position;
}

bool set_file_size(HANDLE file, std::uint64_t size) {
    FILE_END_OF_FILE_INFO end{};
    end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
    return SetFileInformationByHandle(file, FileEndOfFileInfo, &end, sizeof end) != 0;
}

std::string file_identity(HANDLE file) {
    // The ids of ReFS need 128 bits, but FAT and some network shares have only the shorter form.
    FILE_ID_INFO id{};
    if (GetFileInformationByHandleEx(file, FileIdInfo, &id, sizeof id) != 0)
        return {reinterpret_cast<const char*>(&id), sizeof id};
    BY_HANDLE_FILE_INFORMATION info{};
    if (GetFileInformationByHandle(file, &info) == 0) return {};
    if (info.nFileIndexHigh == 0 && info.nFileIndexLow == 0) return {};
    const std::array parts{info.dwVolumeSerialNumber, info.nFileIndexHigh, info.nFileIndexLow};
    return {reinterpret_cast<const char*>(parts.data()), sizeof parts};
}

HMODULE own_module() {
    HMODULE module = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       extended_prefix.data(), &module);
    return module;
}

fs::path path_of_module(HMODULE module) {
    return ordinary_path(text_from(
        [&](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(module, buffer, size); }));
}

std::vector<fs::path> folders_on_path() {
    std::vector<fs::path> folders;
    std::wistringstream list(widen(environment_variable("PATH")));
    for (std::wstring folder; std::getline(list, folder, L';');) {
        std::erase(folder, L'"');
        if (fs::path(folder).is_absolute() || folder.starts_with(share_prefix))
            folders.emplace_back(folder);
    }
    return folders;
}

}  // namespace pumice::platform
