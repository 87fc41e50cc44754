#include "spirv/passes/bounds/site.hpp"

#include "support/text.hpp"

namespace pumice::spirv {

std::string BoundsSite::name(std::span<const std::uint32_t, max_outer> outer) const {
    std::string result = path.front();
    for (std::size_t i = 0; i + 1 < path.size(); ++i) {
        if (i == 0 && outer[0] < resources.size()) {
            result = resources[outer[0]];
        } else if (!result.empty()) {
            result += i < max_outer ? text::cat("[", outer[i], "]") : "[]";
        }
        if (!result.empty()) result += path[i + 1];
    }
    return result.starts_with('[') ? "" : result;
}

}  // namespace pumice::spirv
