#include "watching.hpp"

#include <algorithm>
#include <array>

#include "output.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

constexpr double watch_interval = 0.1;
/// After a compile error, files with these extensions are watched, in so many subfolders at most.
constexpr std::array included_extensions{".wgsl", ".wesl",  ".glsl",  ".slang", ".slangh",
                                         ".hlsl", ".hlsli", ".cginc", ".h",     ".inc"};
constexpr std::size_t max_watched_folders = 200;

fs::file_time_type time_of(const fs::path& path) {
    std::error_code missing;  // Some editors briefly remove the file as they save.
    return fs::last_write_time(path, missing);
}

/// Lists the files that the shader might include. They are watched when it fails to compile, since
/// its real includes are then unknown.
std::vector<fs::path> files_beside(const ShaderArguments& shader) {
    std::vector<fs::path> folders(shader.include_dirs.begin(), shader.include_dirs.end());
    folders.push_back(fs::absolute(shader.path).parent_path());
    std::vector<fs::path> files;
    std::error_code unreadable;
    for (const fs::path& folder : folders) {
        // Breadth first, so that a large subfolder cannot crowd out the nearer files.
        std::vector<fs::path> pending{folder};
        for (std::size_t at = 0; at < std::min(pending.size(), max_watched_folders); ++at) {
            for (const fs::path& name : fs::names_in(pending[at], unreadable)) {
                const fs::path entry = pending[at] / name;
                if (std::ranges::count(included_extensions, extension_of(name)) != 0) {
                    files.push_back(entry);
                } else if (!name.string().starts_with('.') && fs::is_directory(entry, unreadable)) {
                    pending.push_back(entry);
                }
            }
        }
    }
    return files;
}

}  // namespace

void Watcher::add(const fs::path& path) { times_.emplace(path, time_of(path)); }

void Watcher::add(const Shader& shader) {
    for (const fs::path& path : shader.dependencies()) add(path);
}

bool Watcher::changed() {
    bool any = false;
    for (auto& [path, seen] : times_) {
        const fs::file_time_type now = time_of(path);
        any |= now != seen;
        seen = now;
    }
    return any;
}

void watch(const std::vector<ShaderArguments>& shaders, const WatchLoop& loop) {
    Watcher watcher;
    for (const ShaderArguments& shader : shaders) watcher.add(fs::path(shader.path));
    for (;;) {
        try {
            loop.run(watcher);
        } catch (const Error& error) {
            print_error(text::cat("pumice: ", error.what()));
            for (const ShaderArguments& shader : shaders) {
                for (const fs::path& path : files_beside(shader)) watcher.add(path);
            }
        }
        if (!loop.prompt.empty()) print_error(loop.prompt);
        while (!watcher.changed()) {
            if (!loop.wait(watch_interval)) return;
        }
        // An editor may write a file in several steps.
        do {
            if (!loop.wait(watch_interval)) return;
        } while (watcher.changed());
    }
}

}  // namespace pumice::cli
