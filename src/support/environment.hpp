#pragma once

#include <cstdlib>
#include <string_view>

namespace pumice {

/// An environment variable; empty if it is not set.
inline std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// Whether it is set to anything but nothing or 0.
inline bool environment_flag(const char* name) {
    const std::string_view value = environment(name);
    return !value.empty() && value != "0";
}

}  // namespace pumice
