// `pumice apply`: runs an image shader on an image file.

#include "pumice/apply.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <thread>

#include "collector.hpp"
#include "command.hpp"
#include "interrupt.hpp"
#include "options.hpp"
#include "output.hpp"
#include "profiling.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/npy.hpp"
#include "pumice/window.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

constexpr double watch_interval = 0.1;
/// After a compile error, files with these extensions are watched, in so many subfolders at most.
constexpr std::array included_extensions{".wgsl", ".wesl",  ".glsl",  ".slang", ".slangh",
                                         ".hlsl", ".hlsli", ".cginc", ".h",     ".inc"};
constexpr std::size_t max_watched_folders = 200;

/// A Watcher detects that files were saved, by polling their modification times.
class Watcher {
public:
    /// Starts watching a file. Adding it again does not hide a change since the last poll.
    void add(const fs::path& path) { times_.emplace(path, time_of(path)); }

    bool changed() {
        bool any = false;
        for (auto& [path, seen] : times_) {
            const fs::file_time_type now = time_of(path);
            any |= now != seen;
            seen = now;
        }
        return any;
    }

private:
    static fs::file_time_type time_of(const fs::path& path) {
        std::error_code missing;  // Some editors briefly remove the file as they save.
        return fs::last_write_time(path, missing);
    }

    std::map<fs::path, fs::file_time_type> times_;
};

/// Parses "FILTER[,WRAP]", such as "linear" or "nearest,repeat".
SamplerOptions parse_sampler(std::string_view words) {
    const std::size_t comma = words.find(',');
    return parse_or_usage_error("--sampler", [&] {
        return SamplerOptions{.filter = filter_named(words.substr(0, comma)),
                              .wrap = comma == std::string_view::npos
                                          ? Wrap::clamp
                                          : wrap_named(words.substr(comma + 1))};
    });
}

class Apply : public Command {
public:
    void declare(Arguments& arguments) override {
        kernel_.declare(arguments);
        arguments.insert(
            arguments.end(),
            {{"input", "FILE", &input_, "PNG, JPEG, TIFF, EXR, WebP or .npy"},
             {"[output]", "FILE", &output_, "Likewise; may be left out with --show"},
             {"--passes", "N", &passes_, "Run this many times, each on the last result"},
             {"--halo", "PIXELS", &options_.halo, "How far one pass reads; found if not given"},
             {"--tile", "W[,H]", &tile_, "Work in tiles of this size"},
             {"--memory", "MIB", &memory_, "Device memory for the image; by default 1024"},
             {"--source", "NAME", &options_.source, "The texture to read, if there are several"},
             {"--target", "NAME", &options_.target, "The texture to write, if there are several"},
             {"--format", "NAME", &options_.format, "The format of a target that declares none"},
             {"--in", "NAME=FILE", &inputs_, "Bind another picture, or a .npy file"},
             {"--sampler", "NAME=FILTER[,WRAP]", &samplers_,
              "Such as nearest,repeat; by default linear,clamp"},
             {"--premultiply", "", &options_.premultiply,
              "Weigh colours by alpha while the shader runs"},
             {"--max-bytes", "N", &reading_.max_bytes,
              "Let a small file declare a picture this large"},
             {"--show", "", &shows_, "Show the result in a window"},
             {"--watch", "", &watches_, "Run again whenever the shader is saved"}});
        outputs_.declare(arguments);
        profile_.declare(arguments);
    }

    int run() override {
        check_arguments();
        if (shows_) window_.emplace(kernel_.shader.path);
        const Array image = read_image(input_, reading_);
        if (watches_) {
            watch(image);
        } else {
            process(kernel_.build(), image);
            if (window_) window_->wait();
        }
        return 0;
    }

private:
    void check_arguments() {
        if (output_.empty() && !shows_) throw UsageError("apply needs an output file, or --show.");
        if (passes_ == 0U) throw UsageError("--passes must be at least 1.");
        options_.passes = passes_.value_or(1);
        if (!tile_.empty()) options_.tile = parse_counts(tile_, "--tile");
        if (options_.tile.size() > 2 || std::ranges::count(options_.tile, 0U) != 0)
            throw UsageError("--tile is a side, or a width and a height, of at least 1.");
        if (memory_ == 0U) throw UsageError("--memory must be at least 1.");
        if (memory_) options_.memory = std::min(*memory_, UINT64_MAX >> 20) << 20;
        const std::vector<std::string> formats = texture_formats();
        if (!options_.format.empty() && std::ranges::count(formats, options_.format) == 0) {
            throw UsageError(text::cat("--format: there is no format '", options_.format, "'.",
                                       text::suggestion(options_.format, formats),
                                       "\n  There are: ", text::join(formats)));
        }
        kernel_.check();
        parse_assignments(inputs_, "--in");
        for (const auto& [name, words] : parse_assignments(samplers_, "--sampler"))
            parse_sampler(words);
        std::vector<std::string> bound = kernel_.set_items;
        bound.insert(bound.end(), inputs_.begin(), inputs_.end());
        bound.insert(bound.end(), samplers_.begin(), samplers_.end());
        parse_assignments(bound, "--set, --in or --sampler");
        outputs_.prepare(output_);
        profile_.prepare(outputs_);
        if (output_.empty()) return;
        parse_or_usage_error("output", [&] { check_image_extension(output_); });
        check_writable(output_);
    }

    Record bindings(const Kernel& kernel) const {
        Record values = kernel_.values();
        for (const auto& [name, path] : parse_assignments(inputs_, "--in"))
            values.emplace_back(name, read_image(path, reading_));
        for (const auto& [name, words] : parse_assignments(samplers_, "--sampler")) {
            SamplerOptions sampler = parse_sampler(words);
            sampler.device = kernel.device();
            values.emplace_back(name, Sampler(sampler));
        }
        return values;
    }

    void process(const Kernel& kernel, const Array& image) {
        Shape size = image.shape;
        size.resize(2);
        const Collector others(kernel, bindings(kernel), outputs_, {.texture = size});
        options_.bind = others.bindings();
        const ResultForm form = result_form(kernel, ArrayStore(image), options_);
        const bool npy = extension_of(output_) == ".npy";
        const auto compute = [&](const Array& out) {
            apply_into(kernel, image, out, options_);
            return out;
        };
        Array result;
        profile_.start(kernel.device());
        // A .npy file is mapped and filled in place, unless it is a pipe or a device.
        if (npy && !fs::is_other(output_)) {
            save_file(output_, [&](const fs::path& temporary) {
                result = compute(create_npy(temporary, form.element, form.shape));
                others.save();
            });
        } else {
            result = compute(Array::empty(npy ? form.element : form.picture_element, form.shape));
            if (output_.empty()) {
                const InterruptGuard interrupt_guard;
                others.save();
            } else {
                save_file(output_, [&](const fs::path& temporary) {
                    write_image(temporary, result);
                    others.save();
                });
            }
        }
        others.show_unsaved(false);
        profile_.report();
        if (!window_) return;
        if (!same_type(*result.element, *form.picture_element))
            result = compute(Array::empty(form.picture_element, form.shape));
        window_->show(result, kernel.device());
    }

    /// Waits for one polling interval. Returns false if the window has been closed.
    bool pause() const {
        check_interrupt();
        if (window_ && window_->is_open()) return window_->poll(watch_interval);
        std::this_thread::sleep_for(std::chrono::duration<double>(watch_interval));
        return true;
    }

    void watch(const Array& image) {
        Watcher watcher;
        watcher.add(kernel_.shader.path);
        for (;;) {
            try {
                const Kernel kernel = kernel_.build();
                for (const fs::path& path : kernel.shader().dependencies()) watcher.add(path);
                process(kernel, image);
                print_error(output_.empty() ? "Done." : text::cat("Wrote ", output_, "."));
            } catch (const Error& error) {
                print_error(text::cat("pumice: ", error.what()));
                for (const fs::path& path : files_beside_shader()) watcher.add(path);
            }
            print_error("Waiting for the shader to be saved. Ctrl-C stops.");
            while (!watcher.changed()) {
                if (!pause()) return;
            }
            // An editor may write a file in several steps.
            while (pause() && watcher.changed()) {
            }
        }
    }

    /// Lists the files that the shader might include. They are watched when it fails to compile,
    /// since its real includes are then unknown.
    std::vector<fs::path> files_beside_shader() const {
        std::vector<fs::path> folders(kernel_.shader.include_dirs.begin(),
                                      kernel_.shader.include_dirs.end());
        folders.push_back(fs::absolute(kernel_.shader.path).parent_path());
        std::vector<fs::path> files;
        std::error_code unreadable;
        for (const fs::path& folder : folders) {
            // Breadth first, so that a large subfolder cannot crowd out the nearer files.
            std::vector<fs::path> pending{folder};
            for (std::size_t at = 0; at < std::min(pending.size(), max_watched_folders); ++at) {
                for (const auto& entry : fs::directory_iterator(pending[at], unreadable)) {
                    const std::string extension = extension_of(entry.path());
                    if (std::ranges::count(included_extensions, extension) != 0) {
                        files.push_back(entry.path());
                    } else if (entry.is_directory(unreadable) &&
                               !entry.path().filename().string().starts_with('.')) {
                        pending.push_back(entry.path());
                    }
                }
            }
        }
        return files;
    }

    KernelArguments kernel_;
    OutputArguments outputs_;
    ProfileArgument profile_;
    std::string input_, output_, tile_;
    std::optional<std::uint64_t> passes_, memory_;
    std::vector<std::string> inputs_, samplers_;
    bool shows_ = false, watches_ = false;
    ApplyOptions options_;
    ReadImageOptions reading_;
    std::optional<Window> window_;
};

}  // namespace

std::unique_ptr<Command> apply_command() { return std::make_unique<Apply>(); }

}  // namespace pumice::cli
