#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/binding/names.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// The mapping from a program's parameters to its descriptors and push constants. It corresponds to
/// a pipeline layout, and all kernels that share the pipeline share it.
///
/// Descriptors are numbered as in vulkan::Arguments: binding after binding, and within a descriptor
/// array element after element. Parameters that are declared at the same set and binding are
/// called aliases, and share one descriptor.
struct Signature {
    /// `shader` is the name for messages. Only the program's code, parameters, slots and use of
    /// pointers are read.
    Signature(std::string shader, const spirv::Program& program, bool checked = false);

    /// Returns the other parameters that share this one's descriptor. Setting any sets them all.
    std::vector<std::size_t> aliases_of(std::size_t parameter) const;

    /// Returns a binding number above all those in `slots`.
    std::uint32_t free_slot() const { return slots.empty() ? 0 : slots.back().binding + 1; }

    /// The program's parameters, except that aliases count as read throughout, and as written
    /// throughout if any of them is written.
    std::vector<Parameter> parameters;
    NameTable names;
    /// The bindings of descriptor set 0.
    std::vector<vulkan::DescriptorSlot> slots;
    /// For each descriptor, the indices of its parameters: usually one, several if they are
    /// aliases, and none for an unused element of a descriptor array.
    std::vector<std::vector<std::size_t>> descriptors;
    /// For each descriptor, the name of its first parameter, if it has any.
    std::vector<std::string> descriptor_names;
    /// For each parameter, the index of its descriptor; none if it is unused or the push constants.
    std::vector<std::optional<std::size_t>> descriptor_of;
    /// The index of the parameter that is the push-constant block, if the program uses one.
    std::optional<std::size_t> push_constants;
    std::uint64_t push_constant_size = 0;
    vulkan::PointerUse pointers;
    /// Whether the code asks for the length of any run-time array.
    bool queries_array_length = false;
    /// Whether a dispatch may report to the host: the code calls printf, or its indices are
    /// checked.
    bool reports = false;
};

/// Returns the size of a block in bytes, including its presets but not its run-time array.
std::uint64_t fixed_block_size(const Parameter& parameter);

}  // namespace pumice::runtime
