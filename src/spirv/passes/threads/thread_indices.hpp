#pragma once

// Finds the arrays that every thread certainly indexes by its own id, so that the host can refuse a
// run with more threads than such an array has room for.
//
// The search errs only one way: it may miss an access, but must never report one that a correct
// program makes. So it leaves out any access under a condition, in a loop or after a possible
// return, and any read whose value might be discarded.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spirv/link/program.hpp"
#include "spirv/passes/threads/affine.hpp"

namespace pumice::spirv {

/// An index that grows with the global id, and that every invocation applies to one array.
struct ThreadIndex {
    /// The array's name, which is empty if the compiler kept none.
    std::string array{};
    /// The index, less any constant by which the language lets it pass the end of the array.
    Affine index{};
    /// For a runtime array, the parameter that holds it, and its byte offset and stride there.
    std::optional<std::size_t> parameter{};
    std::uint32_t offset = 0, stride = 0;
    /// The length of any other array.
    std::uint32_t length = 0;

    auto operator<=>(const ThreadIndex&) const = default;
};

/// Returns the thread indices of a compute program, each once. `module` is its parsed code, which
/// the search may edit without changing its meaning.
std::vector<ThreadIndex> find_thread_indices(const Program& program, Module& module);

}  // namespace pumice::spirv
