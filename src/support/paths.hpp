#pragma once

#include <filesystem>
#include <string>

#include "support/text.hpp"

namespace pumice {

/// Returns the extension of `path` in lower case, with its dot: ".png".
inline std::string extension_of(const std::filesystem::path& path) {
    return text::lower(path.extension().string());
}

}  // namespace pumice
