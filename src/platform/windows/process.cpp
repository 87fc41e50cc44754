#include "platform/process.hpp"

#include <array>
#include <bit>
#include <cstdlib>
#include <functional>

#include "platform/windows/win32.hpp"

namespace pumice::platform {

std::string user_id() {
    HANDLE opened = nullptr;
    checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened));
    const Handle token(opened);
    struct {
        TOKEN_USER user;
        std::array<std::byte, SECURITY_MAX_SID_SIZE> room_for_id;
    } found{};
    DWORD size = 0;
    checked(GetTokenInformation(token.get(), TokenUser, &found, sizeof found, &size));
    // The text of a security id is long, so this gives a hash of it.
    const PSID id = found.user.User.Sid;
    const std::string_view bytes(static_cast<const char*>(id), GetLengthSid(id));
    return std::to_string(static_cast<std::uint32_t>(std::hash<std::string_view>()(bytes)));
}

std::string host_name() {
    std::array<wchar_t, 256> name{};
    DWORD size = name.size();
    if (GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) == 0) return "";
    return narrow({name.data(), size});
}

std::filesystem::path executable_path() { return path_of_module(nullptr); }

std::string environment_variable(const char* name) {
    return narrow(text_from([&](wchar_t* buffer, DWORD size) {
        return GetEnvironmentVariableW(widen(name).c_str(), buffer, size);
    }));
}

void set_environment_variable(const char* name, const char* value) {
    // This sets both the system's copy of the environment and the C runtime's.
    _wputenv_s(widen(name).c_str(), widen(value).c_str());
}

void on_fork_in_child(void (* /*handler*/)()) {}

void skip_earlier_exit_handlers_after_fork() {}

void close_exported_handle(std::intptr_t handle) { CloseHandle(std::bit_cast<HANDLE>(handle)); }

}  // namespace pumice::platform
