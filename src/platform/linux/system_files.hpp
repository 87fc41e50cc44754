#pragma once

// Reading what Linux publishes in /sys, /proc and /dev. A file that is missing, as some are in a
// sandbox, reads as empty.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "platform/process.hpp"

namespace pumice::platform {

/// Returns an absolute path as it is, or moved below `PUMICE_SYSTEM_ROOT` if that is set.
inline std::filesystem::path system_path(const std::string& path) {
    return environment_variable("PUMICE_SYSTEM_ROOT") + path;
}

inline bool is_present(const std::filesystem::path& path) {
    std::error_code absent;
    return std::filesystem::exists(path, absent);
}

inline std::string first_line_of(const std::filesystem::path& path) {
    std::ifstream file(path);
    std::string line;
    std::getline(file, line);
    return line;
}

/// Lists the entries of a folder whose names start with `prefix`, in order.
inline std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder,
                                                     std::string_view prefix = {}) {
    std::vector<std::filesystem::path> entries;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
        if (entry.path().filename().string().starts_with(prefix)) entries.push_back(entry.path());
    }
    std::ranges::sort(entries);
    return entries;
}

}  // namespace pumice::platform
