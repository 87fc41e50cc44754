#pragma once

// A loop whose steps vary, by a branch on the host or by which elements it picks, fuses into
// another long kernel every time. Compiling one takes as long as many thousands of dispatches. So
// once most long kernels turn out to be new, a new one is compiled only when it is wanted a second
// time.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "array/launcher.hpp"

namespace pumice::array {

/// A KernelChurn decides whether the kernel for a Plan is likely to repay its compilation.
class KernelChurn {
public:
    /// A kernel for more elements than this is always compiled, since its parts would need memory.
    static constexpr std::uint64_t most_elements = std::uint64_t{1} << 22;

    /// Notes that a plan has been launched, and whether its kernel had to be compiled.
    void note_launch(const Plan& plan, bool compiled);
    /// Returns whether the plan's operations should run one by one instead.
    bool declines(const Plan& plan, const Grid& grid, const Launcher& launcher);

private:
    /// The number of long kernels that were compiled of late, less those that were reused.
    std::uint32_t unrepaid_ = 0;
    /// The hashes of the keys of the last kernels that were declined.
    std::array<std::size_t, 256> declined_{};
    std::size_t next_ = 0;
    std::string key_;
};

}  // namespace pumice::array
