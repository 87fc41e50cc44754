#include "image/play/video.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <system_error>
#include <vector>

#include "platform/child_process.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/interrupt.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::play {
namespace {

using platform::ChildProcess;

constexpr std::array extensions{".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"};
constexpr std::size_t max_quoted_bytes = 2000;
constexpr std::chrono::milliseconds time_between_interrupt_checks(50);

std::vector<std::string> ffmpeg_command(const fs::path& file, const Size& size, double fps) {
    // Most players take only 4:2:0, which needs even sides. Without the tags, each would guess the
    // colour matrix from the size.
    const std::string filters =
        "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p,"
        "setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1";
    std::vector<std::string> words =
        text::split(text::cat("ffmpeg -loglevel error -y -f rawvideo -pix_fmt rgba -s ", size[0],
                              "x", size[1], " -framerate ", fps, " -i - -vf ", filters),
                    " ");
    // ffmpeg takes no absolute path for an option or for a URL.
    words.push_back(fs::absolute(file).string());
    return words;
}

}  // namespace

bool is_video(const fs::path& path) {
    return std::ranges::count(extensions, extension_of(path)) != 0;
}

std::string video_extensions() {
    return text::join(std::vector<std::string>(extensions.begin(), extensions.end()));
}

void write_video(const fs::path& path, const Size& size, double fps, std::uint64_t frames,
                 const std::function<Array()>& next) {
    replace_file(path, [&](const fs::path& temporary) {
        std::optional<ChildProcess> ffmpeg;
        try {
            ffmpeg.emplace(ffmpeg_command(temporary, size, fps),
                           ChildProcess::ChannelEnd::standard_input);
        } catch (const std::system_error& error) {
            throw Error(text::cat(
                "Cannot write '", path.string(),
                "': a video needs ffmpeg, which cannot be started (", error.code().message(),
                "). Put ffmpeg on the PATH, or write a .gif, .png or .webp file."));
        }
        const std::array channel{ffmpeg->channel()};
        std::uint64_t sent = 0;
        for (; sent < frames; ++sent) {
            const Array pixels = next();
            if (!channel[0].send({pixels.data, pixels.count()})) break;
        }
        channel[0].finish_sending();
        // The channel closes when ffmpeg ends.
        while (!platform::Channel::wait_for_any(channel, time_between_interrupt_checks)[0])
            check_interrupt();
        const std::optional<std::string> failure = ffmpeg->wait();
        std::error_code not_a_file;
        if (!failure && sent == frames && fs::file_size(temporary, not_a_file) != 0) return;
        const std::string said = text::valid_utf8(ffmpeg->output(max_quoted_bytes).tail);
        throw Error(text::cat(
            "Cannot write '", path.string(), "': ffmpeg ",
            failure ? text::cat("failed with ", *failure) : "ended without writing all the frames",
            said.empty() ? "." : ":\n", text::trim(said)));
    });
}

}  // namespace pumice::play
