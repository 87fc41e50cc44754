#pragma once

// Passes arrays and numbers to a built-in kernel by position, with none of the matching of names
// and layouts that a user's kernel needs.
//
// An array is passed by its device address, so it may start at any element and be of any size. The
// address does not make the buffer addressable in the sense of tracked_resource.hpp: the dispatch
// declares its uses, as for descriptors. A device without bufferDeviceAddress gets a descriptor of
// the array's whole buffer, and its offset. shaders/arrays.glsl hides the difference from kernels.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include "pumice/buffer.hpp"
#include "pumice/kernel.hpp"
#include "runtime/kernel/executable.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// Returns the GLSL that defines DECLARE_ARRAY and ITEM for a device. It goes after `#version`.
std::string array_declarations(const DeviceInfo& device);

/// An ArrayArguments collects the members of a shader's block `arguments`, in their order. Each
/// must be a scalar, a vector of two, or the uvec2 of an array. The block holds push constants, or
/// is a uniform block whose binding follows the slots of the arrays.
class ArrayArguments {
public:
    explicit ArrayArguments(const DeviceInfo& device);

    /// Adds the array that starts at this byte of `memory`. Arrays take slots 0, 1 and so on.
    void add_array(vulkan::Memory& memory, std::uint64_t offset, bool writes);
    /// Adds the array that starts at a Buffer's first element.
    void add_array(const Buffer& buffer, bool writes);

    template <class T>
        requires std::is_trivially_copyable_v<T>
    void add(const T& value) {
        add_bytes(&value, sizeof value);
    }
    /// Adds a member of `size` bytes, which is also its alignment.
    void add_bytes(const void* data, std::size_t size);
    /// Replaces the first member, for the next dispatch of work that runs in pieces.
    template <class T>
    void replace_first(const T& value) {
        std::memcpy(arguments_.push_constants.data(), &value, sizeof value);
    }
    /// Removes all the members, but keeps the vectors' memory.
    void clear();

    /// Records a dispatch of a kernel from `builtin_kernel`, which must use every array.
    void dispatch(const Kernel& kernel, const Groups& groups);

private:
    /// Binds the bytes from `start` to `end`, for an array that starts at byte `offset`.
    void add_descriptor(vulkan::Memory& memory, std::uint64_t start, std::uint64_t end,
                        std::uint64_t offset);

    const DeviceInfo* device_;
    bool by_address_;
    vulkan::Arguments arguments_;
};

}  // namespace pumice::runtime
