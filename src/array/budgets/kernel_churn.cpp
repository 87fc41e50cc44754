#include "array/budgets/kernel_churn.hpp"

#include <algorithm>
#include <functional>

namespace pumice::array {
namespace {

/// There are few enough kernels of up to this many operations to compile all that a loop can give.
constexpr std::size_t short_kernel = 8;
constexpr std::uint32_t most_unrepaid = 24;

}  // namespace

void KernelChurn::note_launch(const Plan& plan, bool compiled) {
    if (plan.fused.size() <= short_kernel) return;
    // The count may pass the limit, so that an occasional reuse does not allow another compilation.
    if (compiled) {
        unrepaid_ = std::min(unrepaid_ + 1, 2 * most_unrepaid);
    } else if (unrepaid_ > 0) {
        --unrepaid_;
    }
}

bool KernelChurn::declines(const Plan& plan, const Grid& grid, const Launcher& launcher) {
    if (unrepaid_ < most_unrepaid || plan.fused.size() <= short_kernel ||
        grid.row_length > most_elements / grid.rows) {
        return false;
    }
    grid.write_key(plan, key_);
    const std::size_t hash = std::hash<std::string>()(key_);
    if (launcher.has_kernel(key_) || std::ranges::find(declined_, hash) != declined_.end())
        return false;
    declined_[next_++ % declined_.size()] = hash;
    unrepaid_ = std::min(unrepaid_ + 1, 2 * most_unrepaid);
    return true;
}

}  // namespace pumice::array
