#pragma once

// The array at the end of a block, whose length is that of the data bound to it.

#include <cstdint>
#include <optional>

#include "pumice/type.hpp"

namespace pumice {

struct OpenEnd {
    std::uint64_t offset = 0, stride = 0;
};

/// Where the run-time array starts, if `type` is one or is a struct that ends in one.
inline std::optional<OpenEnd> open_end(const Type& type, std::uint64_t start = 0) {
    if (type.runtime_length) return OpenEnd{start, type.stride};
    if (type.members.empty()) return {};
    return open_end(*type.members.back().type, start + type.members.back().offset);
}

inline bool runs_on(const Type& type) { return open_end(type).has_value(); }

}  // namespace pumice
