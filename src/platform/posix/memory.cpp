#include "platform/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace pumice::platform {

std::shared_ptr<void> allocate(std::uint64_t size) {
    constexpr std::uint64_t huge_page = 2 << 20;
    constexpr std::uint64_t cache_line = 64;
    const bool large = size >= 2 * huge_page;
    const std::uint64_t alignment = large ? huge_page : cache_line;
    // aligned_alloc takes only whole multiples of the alignment.
    const std::uint64_t rounded = (std::max<std::uint64_t>(size, 1) + alignment - 1) & -alignment;
    void* memory = rounded >= size ? std::aligned_alloc(alignment, rounded) : nullptr;
    if (memory == nullptr) return nullptr;
    if (large) madvise(memory, rounded, MADV_HUGEPAGE);
    return {memory, std::free};
}

std::set<std::string> files_mapped_in(const std::byte* begin, const std::byte* end) {
    const auto low = reinterpret_cast<std::uintptr_t>(begin);
    const auto high = reinterpret_cast<std::uintptr_t>(end);
    std::set<std::string> files;
    // Each line is "start-stop permissions offset device inode path", in order of address.
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        std::uintptr_t start = 0, stop = 0;
        char dash = 0;
        std::string ignored, device, inode;
        std::istringstream(line) >> std::hex >> start >> dash >> stop >> ignored >> ignored >>
            device >> inode;
        if (start >= high) break;
        if (low < stop && inode != "0") files.insert(device + " " + inode);
    }
    return files;
}

void release_mapped_memory(void* start, std::uint64_t size) { madvise(start, size, MADV_DONTNEED); }

bool is_failed_mapping(const void* address) { return address == MAP_FAILED; }

}  // namespace pumice::platform
