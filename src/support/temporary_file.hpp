#pragma once

// Temporary files that do not stay for ever if their process is killed.
//
// They lie in a hidden subfolder, ".pumice-USER", which exists only while it has files. Each has a
// lock file there, which its process holds locked. Whoever finds the subfolder already there lists
// it, and removes the files whose lock is free. So no process id is trusted, and the user's folder,
// which may be huge, is never listed. The lock is a file of its own because a writer may replace
// the temporary file by renaming.

#include <filesystem>
#include <optional>
#include <string>

#include "platform/files.hpp"

namespace pumice {

/// A TemporaryFile reserves a path, and removes the file or folder there at the end of the scope.
class TemporaryFile {
public:
    /// Makes an empty file that can be renamed into `folder`. Throws a std::system_error.
    TemporaryFile(const std::filesystem::path& folder, const std::filesystem::path& extension);
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;
    ~TemporaryFile() { release(); }

    const std::filesystem::path& path() const { return path_; }

private:
    /// Creates and locks a lock file in `subfolder_`. Returns false if that is not this user's.
    bool claim();
    void release();

    std::filesystem::path subfolder_, path_;
    /// The random text with which the temporary file's name starts, and the lock file's ends.
    std::string id_;
    std::optional<platform::File> lock_;
};

}  // namespace pumice
