#pragma once

// Host memory: allocating it, and asking what lies behind an address.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>

namespace pumice::platform {

/// Uninitialized memory that starts on a cache line, or null if the host has none left. Large
/// blocks use huge pages where the system has them: the first write to new memory costs a fault for
/// each page, which would otherwise take most of the time of a large download.
std::shared_ptr<void> allocate(std::uint64_t size);

/// An identifier for each file that is mapped somewhere from `begin` up to `end`. Two mappings of
/// one file give the same identifier, whatever path each was opened by.
std::set<std::string> files_mapped_in(const std::byte* begin, const std::byte* end);

/// Lets the system take back the memory that holds a range of a file that is mapped for reading.
/// The range stays mapped, and is read from the file again if it is used.
void release_mapped_memory(void* start, std::uint64_t size);

/// Whether this is the value that the system's call to map memory returns when it fails.
bool is_failed_mapping(const void* address);

}  // namespace pumice::platform
