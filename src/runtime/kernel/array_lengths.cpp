#include "runtime/kernel/array_lengths.hpp"

#include <cstddef>
#include <cstdint>
#include <string>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

using text::cat;

/// Returns the number of bytes that are bound from the start of a runtime array on.
std::uint64_t bound_bytes(const spirv::ThreadIndex& use, std::size_t descriptor,
                          const vulkan::Arguments& arguments) {
    const std::uint64_t size = vulkan::bound_size(arguments.descriptors[descriptor]);
    return size < use.offset ? 0 : size - use.offset;
}

[[noreturn]] void throw_too_short(const Executable& executable, const spirv::ThreadIndex& use,
                                  std::uint64_t length, const Threads& threads) {
    const std::string grid = threads.y == 1 && threads.z == 1
                                 ? cat(threads.x)
                                 : cat("(", threads.x, ", ", threads.y, ", ", threads.z, ")");
    throw BindingError(
        cat(use.array.empty() ? "An array" : cat("'", use.array, "'"), " has ", length,
            length == 1 ? " element" : " elements", ", but ", executable.shader.name(),
            " indexes it by the thread's id with no guard, and ", grid, " threads reach index ",
            use.index.maximum({threads.x, threads.y, threads.z}), ".\n  ",
            use.parameter ? "Bind a longer array" : "Declare a longer array",
            ", run fewer threads, or guard the index in the shader."));
}

}  // namespace

void check_array_lengths(const Executable& executable, const vulkan::Arguments& arguments,
                         const Threads& threads) {
    if (threads.x == 0 || threads.y == 0 || threads.z == 0) return;
    for (const spirv::ThreadIndex& use : executable.thread_use.indices) {
        const std::uint64_t last = use.index.maximum({threads.x, threads.y, threads.z});
        if (!use.parameter) {
            if (last >= use.length) throw_too_short(executable, use, use.length, threads);
        } else if (const auto descriptor = executable.signature->descriptor_of[*use.parameter]) {
            // The last element may lack its padding, so it is enough that it starts in the range.
            const std::uint64_t bytes = bound_bytes(use, *descriptor, arguments);
            if (last >= bytes || last * use.stride >= bytes)
                throw_too_short(executable, use, bytes / use.stride, threads);
        }
    }
}

}  // namespace pumice::runtime
