#pragma once

// Video files, which the user's own ffmpeg encodes from raw frames on its standard input.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "pumice/array.hpp"
#include "pumice/texture.hpp"

namespace pumice::play {

/// Returns whether the extension is that of a video.
bool is_video(const std::filesystem::path& path);
/// Lists those extensions, for a message.
std::string video_extensions();

/// Writes the frames that `next` returns, as contiguous RGBA of 8 bits. An old file is replaced
/// only if all goes well.
void write_video(const std::filesystem::path& path, const Size& size, double fps,
                 std::uint64_t frames, const std::function<Array()>& next);

}  // namespace pumice::play
