#pragma once

// Shared libraries that are opened at run time, and facts about the one that holds pumice.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace pumice::platform {

/// The libraries that pumice opens on first use. Each system has its own file names for them.
enum class Dependency : std::uint8_t { vulkan_loader, glfw, cuda_driver, slang_compiler, avif };

/// The library's file name on this system, such as "libvulkan.so.1". Slang's file may have a
/// version number after this name.
std::string_view file_name_of(Dependency dependency);

/// A shared library that has been opened. It stays loaded until the process ends.
class SharedLibrary {
public:
    /// Opens the library at a path, or searches the system's folders for a bare file name. If that
    /// fails, the object converts to false and `error` says why.
    explicit SharedLibrary(const std::filesystem::path& path);

    explicit operator bool() const { return handle_ != nullptr; }
    const std::string& error() const { return error_; }

    /// The exported function of this name, as a pointer of the given type, or null if there is
    /// none.
    template <class FunctionPointer>
    FunctionPointer find(const char* name) const {
        return reinterpret_cast<FunctionPointer>(address_of(name));
    }

private:
    void* address_of(const char* name) const;

    void* handle_;
    std::string error_;
};

/// The path of the shared library, or the program, that this code is linked into.
std::filesystem::path own_binary_path();

/// Bytes that differ between any two builds of that binary: on Linux, the linker's build id.
std::string own_build_id();

}  // namespace pumice::platform
