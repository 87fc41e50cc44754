#pragma once

// Finds the run-time array that a block may end in, whose length is that of the bound data.

#include <cstdint>
#include <optional>

#include "pumice/type.hpp"

namespace pumice {

/// A RuntimeArrayPlacement gives the offset and the element stride of a block's run-time array, in
/// bytes.
struct RuntimeArrayPlacement {
    std::uint64_t offset = 0, stride = 0;

    /// Returns the number of whole elements in a block of `size` bytes, or 0 if the stride is 0.
    std::uint64_t length_in(std::uint64_t size) const {
        return stride != 0 && size > offset ? (size - offset) / stride : 0;
    }
};

/// Returns where the run-time array lies, if `type` is one or is a struct that ends in one. `start`
/// is the offset of `type` itself.
inline std::optional<RuntimeArrayPlacement> find_runtime_array(const Type& type,
                                                               std::uint64_t start = 0) {
    if (type.runtime_length) return RuntimeArrayPlacement{start, type.stride};
    if (type.members.empty()) return {};
    return find_runtime_array(*type.members.back().type, start + type.members.back().offset);
}

/// Returns whether `type` is a run-time array or a struct that ends in one.
inline bool has_runtime_array(const Type& type) { return find_runtime_array(type).has_value(); }

}  // namespace pumice
