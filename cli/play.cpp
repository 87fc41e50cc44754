// `pumice play`: plays a shader in a window, or saves its frames.

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "command.hpp"
#include "interrupt.hpp"
#include "options.hpp"
#include "output.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/json.hpp"
#include "pumice/player.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "watching.hpp"

namespace pumice::cli {
namespace {

/// A file has fewer frames than a window, since a GIF cannot have more than 50 in a second.
constexpr double default_file_fps = 30;

class Play : public Command {
public:
    void declare(Arguments& arguments) override {
        kernel_.declare(arguments);
        arguments.insert(
            arguments.end(),
            {{"--size", "W,H", &size_, "By default 800,450, and then the window's size"},
             {"--fps", "F", &fps_, "Frames a second; by default 60, or 30 with --out"},
             {"--out", "FILE", &output_,
              "Write a picture, an animation or a video, with no window"},
             {"--frames", "N", &frames_, "How many frames to write; by default 1"},
             {"--skip", "N", &skipped_, "Run this many frames before the first that is written"},
             {"--in", "NAME=FILE", &inputs_, "Bind a picture, or a .npy or .json file"},
             {"--sampler", "NAME=FILTER[,WRAP]", &samplers_, "Such as nearest,repeat"},
             {"--target", "NAME", &target_, "The texture to show, if there are several"},
             {"--y-up", "", &y_up_, "Put the origin at the bottom left, as OpenGL does"},
             {"--max-bytes", "N", &reading_.max_bytes,
              "Let a small file declare a picture this large"}});
    }

    int run() override {
        check_arguments();
        if (output_.empty()) {
            play();
        } else {
            save();
        }
        return 0;
    }

private:
    void check_arguments() {
        if (!size_.empty()) {
            sides_ = parse_counts(size_, "--size");
            if (sides_.size() != 2 || std::ranges::count(sides_, 0U) != 0)
                throw UsageError("--size is a width and a height of at least 1, such as 640,360.");
        }
        if (fps_ && !(*fps_ > 0)) throw UsageError("--fps must be more than 0.");
        if (frames_ == 0U) throw UsageError("--frames must be at least 1.");
        if (output_.empty() && (frames_ || skipped_))
            throw UsageError("--frames and --skip need a file to write. Give it with --out.");
        kernel_.check();
        std::vector<std::string> bound = kernel_.set_items;
        bound.insert(bound.end(), inputs_.begin(), inputs_.end());
        parse_assignments(bound, "--set or --in");
        for (const auto& [name, words] : parse_assignments(samplers_, "--sampler"))
            parse_sampler(words);
    }

    Player make_player(const Shader& shader) const {
        PlayerOptions options{.size = sides_,
                              .bind = kernel_.values(),
                              .entry = kernel_.entry.name,
                              .constants = kernel_.entry.constants(),
                              .target = target_,
                              .y_up = y_up_,
                              .device = kernel_.device.open(),
                              .checked = kernel_.checks};
        options.fps = fps_.value_or(output_.empty() ? options.fps : default_file_fps);
        for (const auto& [name, path] : parse_assignments(inputs_, "--in")) {
            options.bind.emplace_back(name, extension_of(path) == ".json"
                                                ? load_json(path)
                                                : Value(read_image(path, reading_)));
        }
        for (const auto& [name, words] : parse_assignments(samplers_, "--sampler")) {
            SamplerOptions sampler = parse_sampler(words);
            sampler.device = options.device;
            options.bind.emplace_back(name, Sampler(sampler));
        }
        return Player(shader, options);
    }

    void save() const {
        const Player player = make_player(kernel_.shader.load());
        for (std::uint64_t frame = 0; frame < skipped_.value_or(0); ++frame) player.step();
        const InterruptGuard interrupt_guard;
        try {
            player.save(output_, frames_.value_or(1));
        } catch (const Error&) {
            check_interrupt();  // Ctrl-C reaches ffmpeg too, which then fails.
            throw;
        }
    }

    void play() const {
        const Window window(kernel_.shader.path);
        std::optional<Player> player;
        const auto load = [&](Watcher& watcher) {
            const Shader shader = kernel_.shader.load();
            watcher.add(shader);
            if (player) {
                player->reload(shader);
                print_error(text::cat("Reloaded ", shader.name(), "."));
                return;
            }
            const Player first = make_player(shader);
            first.step();
            player = first;
            print_error(
                "Space pauses, Right steps, R restarts, S saves a picture and Q quits. Save the "
                "shader to reload it.");
        };
        const auto run = [&](Watcher& watcher) {
            try {
                load(watcher);
            } catch (const Error& error) {
                // With no earlier shader to go on with, the error ends the command.
                if (!player) throw std::runtime_error(error.what());
                throw;
            }
        };
        watch({kernel_.shader},
              {.run = run, .wait = [&](double seconds) { return player->play(window, seconds); }});
    }

    KernelArguments kernel_;
    std::string size_, output_, target_;
    std::optional<double> fps_;
    std::optional<std::uint64_t> frames_, skipped_;
    std::vector<std::string> inputs_, samplers_;
    Size sides_;
    bool y_up_ = false;
    ReadImageOptions reading_;
};

}  // namespace

std::unique_ptr<Command> play_command() { return std::make_unique<Play>(); }

}  // namespace pumice::cli
