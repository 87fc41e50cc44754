#pragma once

// Lets an unchanged shader use a storage buffer that is larger than a descriptor can cover.
//
// The pass takes the buffer's variable out of the module. Each access chain into it becomes
// arithmetic on a 64-bit byte offset, and each load, store and atomic goes through a device
// address. The host passes the buffer's address, size and array length in a uniform buffer, the
// *address table*.
//
// Robust buffer access does not cover device addresses, so each access is compared with the size.
// One that fails is not skipped, which would take a branch, but redirected: a read to memory that
// holds zeros, and a write to a *sink* that nothing reads.

#include <cstdint>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "spirv/ir/module.hpp"
#include "support/runtime_array.hpp"

namespace pumice::spirv {

/// An AddressHeader starts the address table. Each of its two addresses leads to
/// `AddressTable::scratch_size` bytes, at a multiple of 256.
struct AddressHeader {
    std::uint64_t zeros = 0, sink = 0;
};

/// An AddressRow describes one buffer to the shader. The rows follow the AddressHeader.
struct AddressRow {
    std::uint64_t address = 0, size = 0;
    /// The number of whole elements in the buffer's run-time array.
    std::uint64_t length = 0;
    /// The buffer's descriptor covers only its *tail*, from this multiple of 256 bytes to the end.
    /// The tail is shorter than 2 GiB.
    std::uint64_t tail_offset = 0;
};

/// The LengthLimits say how many elements of a run-time array the shader's integers can tell apart.
struct LengthLimits {
    /// The number of elements that the widest index into the array can name, or 0 if no index is
    /// computed.
    std::uint64_t indexed = 0;
    /// The largest length that every query of it can return.
    std::uint64_t queried = UINT64_MAX;
};

/// An AddressedBuffer tells the host how to fill one AddressRow.
struct AddressedBuffer {
    std::uint32_t binding = 0;
    /// The buffer's index in an array of descriptors, or 0.
    std::uint32_t element = 0;
    /// The stride is 0 if the block has no run-time array.
    RuntimeArrayPlacement array{};
    LengthLimits limits{};
};

/// An AddressTable describes the address table of a pipeline, which all its stages share.
struct AddressTable {
    /// The table's own binding in set 0.
    std::uint32_t binding = 0;
    /// A power of two, of which every buffer's address is a multiple.
    std::uint32_t alignment = 1;
    /// Whether the device has cooperativeMatrixRobustBufferAccess. A cooperative matrix that
    /// crosses the end of a buffer then goes through the descriptor, for the device to clip.
    bool clips_matrices = false;
    /// Whether the device has shaderInt64, which only some shaders with 8- or 16-bit types use.
    bool has_int64 = false;

    // The pass adds to these two.
    std::vector<AddressedBuffer> buffers{};
    std::uint64_t scratch_size = 16;
};

/// Makes the code reach the storage buffers at these bindings by address, and adds them to `table`.
/// If it chooses at run time among pointers into several buffers, they are all reached that way.
/// Throws a LimitError that starts with `shader` if the extent of some access cannot be known.
Words with_large_bindings(std::span<const std::uint32_t> code,
                          const std::set<std::uint32_t>& bindings, AddressTable& table,
                          std::string_view shader);

/// Returns the bindings of the storage buffers whose whole blocks the code selects or keeps in
/// variables, as Slang's `first ? a : b` does.
std::set<std::uint32_t> bindings_chosen_at_run_time(std::span<const std::uint32_t> code);

}  // namespace pumice::spirv
