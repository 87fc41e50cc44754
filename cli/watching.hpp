#pragma once

// Doing something again whenever a shader is saved, for `pumice apply --watch` and `pumice play`.

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "options.hpp"

namespace pumice::cli {

/// A Watcher detects that files were saved, by polling their modification times.
class Watcher {
public:
    /// Starts watching a file. Adding it again does not hide a change since the last poll.
    void add(const std::filesystem::path& path);
    /// Starts watching the files that a shader was compiled from.
    void add(const Shader& shader);
    /// Returns whether any file has changed since the last call.
    bool changed();

private:
    std::map<std::filesystem::path, std::filesystem::file_time_type> times_;
};

struct WatchLoop {
    /// Compiles the shaders, adds them to the Watcher, and uses them. An Error that it throws is
    /// printed, and the watching goes on.
    std::function<void(Watcher& watcher)> run;
    /// Passes about this many seconds between two polls. Returning false ends the loop.
    std::function<bool(double seconds)> wait;
    /// A line to print after each run, if any.
    std::string prompt{};
};

/// Calls `loop.run`, and again after each save of one of the shaders or of a file that it includes.
void watch(const std::vector<ShaderArguments>& shaders, const WatchLoop& loop);

}  // namespace pumice::cli
