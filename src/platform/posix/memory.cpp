#include "platform/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "platform/posix/system.hpp"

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
    if (large) prefer_huge_pages(memory, rounded);
    return {memory, std::free};
}

void release_mapped_memory(void* start, std::uint64_t size) { madvise(start, size, MADV_DONTNEED); }

bool is_failed_mapping(const void* address) { return address == MAP_FAILED; }

}  // namespace pumice::platform
