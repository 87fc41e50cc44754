#include "layout/types/host_extent.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "platform/memory.hpp"
#include "support/shapes.hpp"

namespace pumice {
namespace {

/// A StepSearch decides whether two strided arrays can address the same byte. It treats each stride
/// as a step that can be taken a limited number of times, and searches for steps that add up to a
/// given distance.
class StepSearch {
public:
    /// Collects the steps of both arrays' axes. The bytes within an element of each array are
    /// slack: a remainder up to that size needs no step.
    StepSearch(const Array& a, const Array& b)
        : slack_(static_cast<std::int64_t>(a.element->size + b.element->size) - 2) {
        std::map<std::int64_t, std::int64_t> most;
        for (const Array* array : {&a, &b}) {
            for (std::size_t axis = 0; axis < array->shape.size(); ++axis) {
                if (array->strides[axis] == 0 || array->shape[axis] == 1) continue;
                most[std::abs(array->strides[axis])] +=
                    static_cast<std::int64_t>(array->shape[axis] - 1);
            }
        }
        std::int64_t reach = slack_, divisor = 0;
        for (const auto& [size, times] : most) {
            divisor = std::gcd(divisor, size);
            steps_.push_back({size, times, reach, divisor});
            reach += size * times;
        }
    }

    /// Returns whether some steps add up to `distance`, or if the search takes too long to tell.
    bool reaches(std::int64_t distance) {
        // First a quick test: the small steps alone must cover the distance modulo the large steps'
        // common divisor. That tells the channels of an image apart without visiting its pixels.
        std::int64_t divisor = 0;
        for (std::size_t small = steps_.size(); small-- > 0;) {
            divisor = std::gcd(divisor, steps_[small].size);
            if (steps_[small].rest < divisor && !reaches(distance % divisor, small)) return false;
        }
        return reaches(distance, steps_.size());
    }

private:
    struct Step {
        std::int64_t size, times;
        /// `rest` is the farthest that all smaller steps and the slack reach together. `divisor` is
        /// the greatest common divisor of this step and the smaller ones.
        std::int64_t rest, divisor;
    };

    /// Searches for `distance` using only the `count` smallest steps.
    bool reaches(std::int64_t distance, std::size_t count) {
        if (count == 0) return distance <= slack_;
        const Step& step = steps_[count - 1];
        if (distance % step.divisor > slack_) return false;
        for (std::int64_t times = std::min(step.times, distance / step.size);
             times >= 0 && distance - (times * step.size) <= step.rest; --times) {
            if (--tries_ < 0 || reaches(distance - (times * step.size), count - 1)) return true;
        }
        return false;
    }

    std::int64_t slack_;
    std::vector<Step> steps_;
    std::int64_t tries_ = 1 << 16;
};

}  // namespace

bool may_share_memory(const Array& a, const Array& b) {
    if (product(a.shape) == 0 || product(b.shape) == 0) return false;
    const HostExtent first(a), second(b);
    if (!std::less()(first.begin, second.end) || !std::less()(second.begin, first.end))
        return false;
    // A shared byte lies some steps above one array's first byte and some steps below the other's
    // last byte, so those steps together span the distance between the two.
    return StepSearch(a, b).reaches(std::min(first.end - second.begin, second.end - first.begin) -
                                    1);
}

bool map_the_same_file(const Array& a, const Array& b) {
    if (product(a.shape) == 0 || product(b.shape) == 0) return false;
    const HostExtent first(a), second(b);
    const std::set<std::string> files = platform::files_mapped_in(first.begin, first.end);
    return !files.empty() &&
           std::ranges::any_of(platform::files_mapped_in(second.begin, second.end),
                               [&](const std::string& file) { return files.contains(file); });
}

}  // namespace pumice
