#include "platform/libraries.hpp"

#include <dlfcn.h>
#include <mach-o/loader.h>

#include <array>
#include <span>

#include "platform/posix/system.hpp"

namespace pumice::platform {

std::string_view file_name_of(Dependency dependency) {
    // In the order of Dependency. Slang's version comes before the ending ".dylib".
    constexpr std::array names{"libvulkan.1.dylib", "libglfw.3.dylib", "libcuda.dylib",
                               "libslang-compiler", "libavif.16.dylib"};
    return names.at(static_cast<std::size_t>(dependency));
}

std::span<const char* const> unsearched_library_folders() {
    // Those of the Vulkan SDK, Homebrew and MacPorts.
    static constexpr std::array folders{"/usr/local/lib", "/opt/homebrew/lib", "/opt/local/lib"};
    return folders;
}

std::string own_build_id() {
    // The load commands follow the binary's header, and one of them holds the linker's UUID.
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&own_build_id), &self);
    const auto* header = static_cast<const mach_header_64*>(self.dli_fbase);
    const auto* next = reinterpret_cast<const char*>(header + 1);
    for (std::uint32_t i = 0; i < header->ncmds; ++i) {
        const auto* command = reinterpret_cast<const load_command*>(next);
        if (command->cmd == LC_UUID) return {next, command->cmdsize};
        next += command->cmdsize;
    }
    return {};
}

}  // namespace pumice::platform
