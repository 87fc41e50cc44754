#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "platform/process.hpp"
#include "support/text.hpp"

namespace pumice {

/// Returns whether an on/off environment variable is on. It is off if it is unset, empty, "0",
/// "false", "no" or "off", ignoring case.
inline bool environment_flag(const char* name) {
    const std::string value = text::lower(platform::environment_variable(name));
    constexpr std::array noes{"", "0", "false", "no", "off"};
    return std::ranges::find(noes, value) == noes.end();
}

}  // namespace pumice
