#include "platform/memory.hpp"

#include <malloc.h>

#include <algorithm>

#include "platform/windows/win32.hpp"

// This needs the declarations of windows.h.
#include <psapi.h>

namespace pumice::platform {
namespace {

/// Returns an identifier of the file whose mapping holds an address.
std::string file_mapped_at(void* address) {
    constexpr DWORD longest_path = 32'768;
    std::wstring name(longest_path, L'\0');
    name.resize(GetMappedFileNameW(GetCurrentProcess(), address, name.data(), longest_path));
    // Windows does not tell one piece of shared memory from another, so they all count as one.
    if (name.empty()) return "shared memory";
    // The name is the kernel's, and starts with that of a device or, under Wine, with "\??\C:".
    // Hard links give one file several names, but one id.
    const std::wstring path =
        name.starts_with(LR"(\??\)") ? LR"(\\?)" + name.substr(3) : LR"(\\?\GLOBALROOT)" + name;
    const Handle file = open_path(path, 0);
    const std::string identity = file ? file_identity(file.get()) : "";
    return identity.empty() ? narrow(name) : identity;
}

}  // namespace

std::shared_ptr<void> allocate(std::uint64_t size) {
    // Huge pages need a privilege that users do not have.
    constexpr std::size_t cache_line = 64;
    if (size > PTRDIFF_MAX) return nullptr;
    void* memory = _aligned_malloc(std::max<std::uint64_t>(size, 1), cache_line);
    if (memory == nullptr) return nullptr;
    return {memory, _aligned_free};
}

std::set<std::string> files_mapped_in(const std::byte* begin, const std::byte* end) {
    std::set<std::string> files;
    MEMORY_BASIC_INFORMATION region{};
    void* last_view = nullptr;
    for (const std::byte* at = begin; at < end && VirtualQuery(at, &region, sizeof region) != 0;
         at = static_cast<std::byte*>(region.BaseAddress) + region.RegionSize) {
        if (region.Type != MEM_MAPPED || region.AllocationBase == last_view) continue;
        last_view = region.AllocationBase;
        files.insert(file_mapped_at(last_view));
    }
    return files;
}

void release_mapped_memory(void* start, std::uint64_t size) {
    // Unlocking pages that are not locked takes them out of the process's working set.
    VirtualUnlock(start, size);
}

bool is_failed_mapping(const void* address) { return address == nullptr; }

}  // namespace pumice::platform
