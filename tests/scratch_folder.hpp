#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <random>
#include <span>
#include <string>

#include "pumice/files.hpp"

namespace pumice {

/// An empty folder that is removed with all that a test put there.
class ScratchFolder {
public:
    ScratchFolder() { std::filesystem::create_directory(path_); }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() { std::filesystem::remove_all(path_); }

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_ =
        testing::TempDir() + "pumice-test-" + std::to_string(std::random_device()());
};

inline void write_text(const std::filesystem::path& path, const std::string& text) {
    write_file(path, std::as_bytes(std::span(text)));
}

}  // namespace pumice
