// `pumice apply`: runs an image shader on an image file.

#include "pumice/apply.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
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
#include "watching.hpp"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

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
            process_at_each_save(image);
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

    /// Waits for this long. Returns false if the window has been closed.
    bool pause(double seconds) const {
        check_interrupt();
        if (window_ && window_->is_open()) return window_->poll(seconds);
        std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
        return true;
    }

    void process_at_each_save(const Array& image) {
        const auto run = [&](Watcher& watcher) {
            const Kernel kernel = kernel_.build();
            watcher.add(kernel.shader());
            process(kernel, image);
            print_error(output_.empty() ? "Done." : text::cat("Wrote ", output_, "."));
        };
        watch({kernel_.shader}, {.run = run,
                                 .wait = [&](double seconds) { return pause(seconds); },
                                 .prompt = "Waiting for the shader to be saved. Ctrl-C stops."});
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
