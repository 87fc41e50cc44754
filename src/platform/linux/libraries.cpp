#include "platform/libraries.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <span>

#include "platform/posix/system.hpp"

namespace pumice::platform {

std::string_view file_name_of(Dependency dependency) {
    // In the order of Dependency.
    constexpr std::array names{"libvulkan.so.1", "libglfw.so.3", "libcuda.so.1",
                               "libslang-compiler.so", "libavif.so.16"};
    return names.at(static_cast<std::size_t>(dependency));
}

std::span<const char* const> unsearched_library_folders() { return {}; }

std::string own_build_id() {
    // Finds the loaded object whose segments hold this function, and collects its ELF notes.
    const auto visit = [](dl_phdr_info* object, std::size_t, void* result) {
        const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
        const std::uintptr_t here =
            reinterpret_cast<std::uintptr_t>(&own_build_id) - object->dlpi_addr;
        const auto holds_this = [&](const ElfW(Phdr) & it) {
            return it.p_type == PT_LOAD && here - it.p_vaddr < it.p_memsz;
        };
        if (std::ranges::none_of(segments, holds_this)) return 0;
        for (const ElfW(Phdr) & it : segments) {
            if (it.p_type != PT_NOTE) continue;
            const auto* notes = reinterpret_cast<const char*>(object->dlpi_addr + it.p_vaddr);
            static_cast<std::string*>(result)->append(notes, it.p_memsz);
        }
        return 1;
    };
    std::string notes;
    dl_iterate_phdr(visit, &notes);
    return notes;
}

}  // namespace pumice::platform
