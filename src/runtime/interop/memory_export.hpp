#pragma once

#include <cstdint>
#include <memory>

#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// An ExportTarget says where another library can use a buffer without a copy.
enum class ExportTarget : std::uint8_t { none, host, cuda };

/// Returns `host` if the memory is mapped, else `cuda` if CUDA can import it, else `none`.
ExportTarget export_target_of(const vulkan::Memory& memory);

/// Returns CUDA's address of a device buffer. Throws a FeatureError if CUDA cannot import it.
std::uint64_t cuda_address_of(const vulkan::Memory& memory);

/// A MemoryExport marks a buffer as shared with another library, and keeps it alive. Every DLPack
/// tensor of the buffer holds a reference to the same one. While it exists, that library may use
/// the memory at any time, so commands that touch it run synchronously: see
/// vulkan/memory/external.hpp.
class MemoryExport {
public:
    /// Returns the export of a buffer, after waiting for the commands that use the buffer. Its
    /// ExportTarget must not be `none`.
    static std::shared_ptr<MemoryExport> make(const vulkan::MemoryPtr& memory);
    /// Returns the export whose memory contains this address, or null. That recognizes a tensor of
    /// ours when a library hands it back. CUDA and the host share one address space.
    static std::shared_ptr<MemoryExport> find(std::uintptr_t address);

    MemoryExport(vulkan::MemoryPtr memory, std::uintptr_t address);
    MemoryExport(const MemoryExport&) = delete;
    MemoryExport& operator=(const MemoryExport&) = delete;
    ~MemoryExport();

    const vulkan::MemoryPtr& memory() const { return memory_; }
    /// Returns the address at which the other library sees the start of the memory.
    std::uintptr_t address() const { return address_; }

private:
    vulkan::MemoryPtr memory_;
    std::uintptr_t address_;
};

}  // namespace pumice::runtime
