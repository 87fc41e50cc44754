#include "image/play/saving.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <system_error>
#include <utility>

#include "image/play/pictures.hpp"
#include "image/play/video.hpp"
#include "layout/pixels/pixels.hpp"
#include "platform/files.hpp"
#include "platform/filesystem.hpp"
#include "platform/terminal.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "support/interrupt.hpp"
#include "support/paths.hpp"
#include "support/terminal/progress.hpp"
#include "support/text.hpp"

namespace pumice::play {
namespace {

/// This is more than three days at 60 frames a second.
constexpr std::uint64_t max_frames = std::uint64_t{1} << 24U;
constexpr double max_gif_fps = 50;
/// These types of file get the frames' own numbers. The others get what a window shows.
constexpr std::array data_extensions{".exr", ".npy", ".tif", ".tiff", ".zarr"};

/// Makes an empty file, and returns false if the name is taken.
bool claim(const fs::path& path) {
    try {
        const platform::File file(path, platform::File::Mode::create);
        return true;
    } catch (const std::system_error& error) {
        if (error.code() == std::errc::file_exists) return false;
        throw Error(text::cat("Cannot write '", path.string(), "': ", error.code().message(), "."));
    }
}

}  // namespace

void print_note(const std::string& line) { platform::write_text(stderr, line + '\n'); }

void save_clip(const fs::path& path, const Clip& clip) {
    if (clip.frames == 0 || clip.frames > max_frames) {
        throw LimitError(text::cat("Cannot write ", clip.frames, " frames to '", path.string(),
                                   "': a file takes 1 to ", max_frames, "."));
    }
    const bool is_data = std::ranges::count(data_extensions, extension_of(path)) != 0;
    ProgressBar bar(true);
    double done = 0;
    const auto next = [&] {
        check_interrupt();
        bar.update(done++ / static_cast<double>(clip.frames));
        const Texture picture = clip.next();
        return is_data ? layout::with_channels(picture.read_picture(), 2, "The frame")
                       : read_as_shown(picture);
    };
    if (is_video(path)) return write_video(path, clip.size, clip.fps, clip.frames, next);
    try {
        check_image_extension(path);
    } catch (const Error& error) {
        throw Error(text::cat(error.what(), " For a video, use one of ", video_extensions(), "."));
    }

    double fps = clip.fps;
    if (extension_of(path) == ".gif" && clip.frames > 1 && fps > max_gif_fps) {
        fps = max_gif_fps;
        print_note(text::cat("pumice: '", path.string(), "' will play too slowly: fps is ",
                             clip.fps, ", but a GIF shows at most ", max_gif_fps,
                             " frames a second. Lower it, or write a .webp file."));
    }

    // Only a frame that has been read shows its type and channels.
    Array pixels = next();
    ImageForm form{pixels.shape, pixels.element};
    if (clip.frames > 1) {
        form.shape.insert(form.shape.begin(), clip.frames);
        if (!is_data) form.metadata.durations.assign(clip.frames, 1 / fps);
    }
    write_image(path, form, [&](PixelStore& out) {
        Rect page{0, 0, static_cast<std::int64_t>(clip.size[0]),
                  static_cast<std::int64_t>(clip.size[1])};
        for (; std::cmp_less(page.z, clip.frames); ++page.z) {
            if (page.z > 0) pixels = next();
            if (clip.frames > 1) {
                pixels.shape.insert(pixels.shape.begin(), 1);
                pixels.strides.insert(pixels.strides.begin(), pixels.strides[0] * page.height);
            }
            out.write(page, pixels);
        }
    });
}

fs::path save_snapshot(const Texture& picture, const std::string& stem) {
    const Array pixels = read_as_shown(picture);
    for (std::uint64_t number = 1;; ++number) {
        const std::string digits =
            text::cat(number < 100 ? "0" : "", number < 10 ? "0" : "", number);
        fs::path path = text::cat(stem, "-", digits, ".png");
        if (!claim(path)) continue;
        try {
            write_image(path, pixels);
        } catch (...) {
            std::error_code ignored;
            fs::remove(path, ignored);
            throw;
        }
        return path;
    }
}

}  // namespace pumice::play
