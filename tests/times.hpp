#pragma once

#include <string>

namespace pumice {

inline std::string times(int count, const std::string& text) {
    std::string result;
    while (count-- > 0) result += text;
    return result;
}

}  // namespace pumice
