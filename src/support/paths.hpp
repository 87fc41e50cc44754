#pragma once

#include <filesystem>
#include <string>

#include "support/text.hpp"

namespace pumice {

/// ".png", in lower case.
inline std::string extension_of(const std::filesystem::path& path) {
    return text::lower(path.extension().string());
}

}  // namespace pumice
