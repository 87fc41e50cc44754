#include "platform/libraries.hpp"

#include <array>
#include <span>
#include <vector>

#include "platform/filesystem.hpp"
#include "platform/windows/win32.hpp"

namespace pumice::platform {
namespace {

/// Loads a DLL, whose own dependencies may lie beside it. Returns null on failure.
HMODULE load_at(const fs::path& path) {
    // A DLL is told the path that it was loaded by, and few expect an extended one.
    std::error_code invalid;
    std::wstring name = fs::absolute(path, invalid).native();
    if (name.size() >= MAX_PATH) name = extended_path(path);
    return LoadLibraryExW(name.c_str(), nullptr,
                          LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

/// Looks for a DLL beside pumice's own, beside the program and in the system's folder, and last on
/// the PATH. Windows' default search would try the current folder too.
HMODULE load_named(const fs::path& name) {
    std::error_code unknown;
    const fs::path beside = own_binary_path().parent_path() / name;
    if (fs::exists(beside, unknown)) return load_at(beside);
    const HMODULE module = LoadLibraryExW(name.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (module != nullptr) return module;
    const DWORD error = GetLastError();
    for (const fs::path& folder : folders_on_path()) {
        if (fs::exists(folder / name, unknown)) return load_at(folder / name);
    }
    SetLastError(error);
    return nullptr;
}

}  // namespace

std::string_view file_name_of(Dependency dependency) {
    // In the order of Dependency.
    constexpr std::array names{"vulkan-1.dll", "glfw3.dll", "nvcuda.dll", "slang-compiler.dll",
                               "avif.dll"};
    return names.at(static_cast<std::size_t>(dependency));
}

SharedLibrary::SharedLibrary(const fs::path& path) {
    // A damaged DLL must give an error, and not a dialog box.
    DWORD previous_mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &previous_mode);
    handle_ = path.has_parent_path() ? load_at(path) : load_named(path);
    if (handle_ == nullptr) {
        const std::error_code error = last_error();
        error_ = narrow(path.native()) + ": " + error.message();
    } else if (path.filename() == file_name_of(Dependency::slang_compiler)) {
        // Slang asks for these by their bare names, which finds them only if they are loaded.
        for (const char* name : {"slang-glslang.dll", "slang-glsl-module.dll"})
            load_at(path_of_module(static_cast<HMODULE>(handle_)).parent_path() / name);
    }
    SetThreadErrorMode(previous_mode, nullptr);
}

void* SharedLibrary::address_of(const char* name) const {
    if (handle_ == nullptr) return nullptr;
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

fs::path own_binary_path() { return path_of_module(own_module()); }

std::string own_build_id() {
    const auto* base = reinterpret_cast<const char*>(own_module());
    const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
        base + reinterpret_cast<const IMAGE_DOS_HEADER*>(base)->e_lfanew);
    // Microsoft's linker puts the time, or a hash of the file, in the time stamp.
    const std::array stamps{headers->FileHeader.TimeDateStamp, headers->OptionalHeader.CheckSum,
                            headers->OptionalHeader.SizeOfImage};
    std::string id(reinterpret_cast<const char*>(stamps.data()), sizeof stamps);
    // The build id of GNU's linker is in a debug record.
    const IMAGE_DATA_DIRECTORY& debug =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
    const std::span records(
        reinterpret_cast<const IMAGE_DEBUG_DIRECTORY*>(base + debug.VirtualAddress),
        debug.Size / sizeof(IMAGE_DEBUG_DIRECTORY));
    for (const IMAGE_DEBUG_DIRECTORY& record : records) {
        if (record.Type == IMAGE_DEBUG_TYPE_CODEVIEW && record.AddressOfRawData != 0)
            id.append(base + record.AddressOfRawData, record.SizeOfData);
    }
    return id;
}

}  // namespace pumice::platform
