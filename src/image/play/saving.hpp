#pragma once

// Writing a Player's frames to files.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "pumice/texture.hpp"

namespace pumice::play {

/// A Clip is a run of frames that have yet to be rendered.
struct Clip {
    Size size;
    double fps = 0;
    std::uint64_t frames = 0;
    std::function<Texture()> next;
};

/// Prints a line for the user on standard error.
void print_note(const std::string& line);

/// Renders the frames into a file of the type that the extension names.
void save_clip(const std::filesystem::path& path, const Clip& clip);

/// Saves a picture as STEM-NUMBER.png in the current folder, with the lowest number that is free,
/// and returns that name.
std::filesystem::path save_snapshot(const Texture& picture, const std::string& stem);

}  // namespace pumice::play
