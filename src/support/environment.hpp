#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "support/text.hpp"

namespace pumice {

/// An environment variable; empty if it is not set.
inline std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// Whether it is set to anything but nothing, or a way to say no.
inline bool environment_flag(const char* name) {
    const std::string value = text::lower(environment(name));
    constexpr std::array noes{"", "0", "false", "no", "off"};
    return std::ranges::find(noes, value) == noes.end();
}

}  // namespace pumice
