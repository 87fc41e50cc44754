#include "platform/gpus.hpp"

#include "platform/windows/win32.hpp"
// These need windows.h before them.
#include <cfgmgr32.h>
#include <setupapi.h>

#include <array>
#include <cwchar>
#include <memory>
#include <string_view>

namespace pumice::platform {
namespace {

/// This is GUID_DEVCLASS_DISPLAY, the class of display adapters in Device Manager.
constexpr GUID display_class{
    0x4d36e968, 0xe325, 0x11ce, {0xbf, 0xc1, 0x08, 0x00, 0x2b, 0xe1, 0x03, 0x18}};

/// Reads the number after `key` in a device's id, such as "PCI\VEN_10DE&DEV_2684&...". Returns 0
/// if the id has no such key.
std::uint32_t number_after(const wchar_t* id, std::wstring_view key) {
    const std::size_t at = std::wstring_view(id).find(key);
    return at == std::wstring_view::npos ? 0 : std::wcstoul(id + at + key.size(), nullptr, 16);
}

std::optional<Problem> problem_with(DEVINST device) {
    ULONG status = 0, code = 0;
    if (CM_Get_DevNode_Status(&status, &code, device, 0) != CR_SUCCESS ||
        (status & DN_HAS_PROBLEM) == 0)
        return {};
    if (code == CM_PROB_DISABLED) return Problem{"It is disabled.", "Enable it in Device Manager."};
    return Problem{"Device Manager reports problem " + std::to_string(code) + " for it.",
                   "Install its driver again, and restart the machine."};
}

}  // namespace

std::vector<Gpu> gpus() {
    const HDEVINFO adapters = SetupDiGetClassDevsW(&display_class, nullptr, nullptr, DIGCF_PRESENT);
    if (adapters == INVALID_HANDLE_VALUE) return {};
    const std::unique_ptr<void, decltype(&SetupDiDestroyDeviceInfoList)> owner(
        adapters, SetupDiDestroyDeviceInfoList);

    std::vector<Gpu> found;
    SP_DEVINFO_DATA adapter{};
    adapter.cbSize = sizeof adapter;
    for (DWORD index = 0; SetupDiEnumDeviceInfo(adapters, index, &adapter) != FALSE; ++index) {
        std::array<wchar_t, MAX_DEVICE_ID_LEN + 1> id{};
        if (SetupDiGetDeviceInstanceIdW(adapters, &adapter, id.data(), MAX_DEVICE_ID_LEN,
                                        nullptr) == FALSE)
            continue;
        const std::uint32_t vendor = number_after(id.data(), L"VEN_");
        const char* known = maker_of_gpu(vendor, number_after(id.data(), L"DEV_"));
        if (known == nullptr) continue;
        const std::string maker = known;
        found.push_back({vendor, maker + " GPU", problem_with(adapter.DevInst),
                         "Install the current driver from " + maker +
                             ". Those that come with Windows may lack Vulkan."});
    }
    return found;
}

std::optional<DriverLibrary> load_nvidia_driver() { return {}; }

const char* lavapipe_file_name() { return "vulkan_lvp.dll"; }

}  // namespace pumice::platform
