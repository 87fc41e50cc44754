#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/runtime_array.hpp"

namespace pumice::spirv {

/// A MeasuredArray is the run-time array of one buffer, whose length the checks get from the host.
struct MeasuredArray {
    /// The buffer's index among the program's parameters.
    std::size_t parameter = 0;
    RuntimeArrayPlacement placement{};
};

/// The description of one checked index in the code, from which the host words an error.
struct BoundsSite {
    enum class Access : std::uint8_t { read, write, atomic };
    /// How many of the dynamic indices that lead up to this one are recorded in a fault.
    static constexpr std::size_t max_outer = 4;

    Access access = Access::read;
    /// The name of what is indexed, split at each dynamic index: `a.b[i].c` is {"a.b", ".c"}.
    std::vector<std::string> path{""};
    /// If the first dynamic index picks from an array of descriptors, the names of its elements.
    /// The chosen one then replaces the start of the path.
    std::vector<std::string> resources{};
    /// For a byte-address buffer, the number of bytes that one step of the index covers. Otherwise
    /// 0.
    std::uint32_t unit = 0;
    /// Whether this indexes a runtime array, whose length depends on the buffer that is bound.
    bool is_runtime_array = false;
    /// Whether the index is signed, and whether it has 64 bits.
    bool is_signed = false, is_wide = false;
    /// The source position of the access. `line` is 0 if the module has no line information.
    std::string file{};
    std::uint32_t line = 0;

    /// Returns the name of what is indexed, with the values of the dynamic indices filled in. It is
    /// empty if the compiler kept no name.
    std::string name(std::span<const std::uint32_t, max_outer> outer) const;
};

}  // namespace pumice::spirv
