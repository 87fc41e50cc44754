#include "array/index_width.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "platform/process.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::array {

std::uint64_t wide_from() {
    constexpr std::uint64_t least = 2, most = std::uint64_t{1} << 31U;
    const std::string given = platform::environment_variable("PUMICE_WIDE_FROM");
    std::uint64_t number = most;
    std::from_chars(given.data(), given.data() + given.size(), number);
    return std::clamp(number, least, most);
}

void require_wide_indices(const DeviceInfo& device) {
    if (device.has("shaderInt64")) return;
    throw LimitError(text::cat(
        "An array operation on 2^31 elements or more needs the feature shaderInt64, which ",
        device.name, " lacks.\n  Work in parts, or choose another device."));
}

bool needs_wide_indices(std::uint64_t count, const DeviceInfo& device) {
    if (count < wide_from()) return false;
    require_wide_indices(device);
    return true;
}

}  // namespace pumice::array
