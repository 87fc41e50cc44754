#include "layout/types/host_extent.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#include "support/shapes.hpp"

namespace pumice {
namespace {

/// Decides whether a sum of steps, each taken a limited number of times, can equal a distance.
class StepSearch {
public:
    /// Those of both arrays' axes, and single bytes to move about within an element of each.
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

    bool reaches(std::int64_t distance) {
        // The small steps alone must make up what the large ones' common divisor leaves. That tells
        // the channels of an image apart without going through its pixels.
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
        /// How far the smaller steps go together, and what divides this one and them.
        std::int64_t rest, divisor;
    };

    /// With the `count` smallest steps.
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
    // A shared byte is some steps up from one array's first, and the rest down from the other's
    // last.
    return StepSearch(a, b).reaches(std::min(first.end - second.begin, second.end - first.begin) -
                                    1);
}

}  // namespace pumice
