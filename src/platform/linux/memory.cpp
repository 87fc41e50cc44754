#include "platform/memory.hpp"

#include <sys/mman.h>

#include <fstream>
#include <sstream>

#include "platform/posix/system.hpp"

namespace pumice::platform {

void prefer_huge_pages(void* memory, std::uint64_t size) { madvise(memory, size, MADV_HUGEPAGE); }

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

}  // namespace pumice::platform
