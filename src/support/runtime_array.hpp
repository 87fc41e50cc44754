#pragma once

// Finds the run-time array that a block may end in, whose length is that of the bound data.

#include <cstdint>
#include <optional>

#include "pumice/type.hpp"

namespace pumice {

/// An OpenEnd gives the offset and the element stride of a block's run-time array, in bytes.
struct OpenEnd {
    std::uint64_t offset = 0, stride = 0;
};

/// Returns where the run-time array lies, if `type` is one or is a struct that ends in one. `start`
/// is the offset of `type` itself.
inline std::optional<OpenEnd> open_end(const Type& type, std::uint64_t start = 0) {
    if (type.runtime_length) return OpenEnd{start, type.stride};
    if (type.members.empty()) return {};
    return open_end(*type.members.back().type, start + type.members.back().offset);
}

/// Returns whether `type` is a run-time array or a struct that ends in one.
inline bool runs_on(const Type& type) { return open_end(type).has_value(); }

}  // namespace pumice
