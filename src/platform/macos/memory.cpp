#include "platform/memory.hpp"

#include <libproc.h>
#include <unistd.h>

#include "platform/posix/system.hpp"

namespace pumice::platform {

// macOS gives programs no huge pages on Arm.
void prefer_huge_pages(void* /*memory*/, std::uint64_t /*size*/) {}

std::set<std::string> files_mapped_in(const std::byte* begin, const std::byte* end) {
    const auto high = reinterpret_cast<std::uintptr_t>(end);
    std::set<std::string> files;
    for (std::uint64_t at = reinterpret_cast<std::uintptr_t>(begin); at < high;) {
        // This describes the mapping that holds the address, or else the next one.
        proc_regionwithpathinfo mapping{};
        if (proc_pidinfo(getpid(), PROC_PIDREGIONPATHINFO, at, &mapping, sizeof mapping) <= 0)
            break;
        if (mapping.prp_prinfo.pri_address >= high) break;
        const vinfo_stat& file = mapping.prp_vip.vip_vi.vi_stat;
        if (file.vst_ino != 0)
            files.insert(std::to_string(file.vst_dev) + " " + std::to_string(file.vst_ino));
        at = mapping.prp_prinfo.pri_address + mapping.prp_prinfo.pri_size;
    }
    return files;
}

}  // namespace pumice::platform
