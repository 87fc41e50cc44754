// `pumice apply`: runs image shaders on image files.

#include "pumice/apply.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include "command.hpp"
#include "interrupt.hpp"
#include "output.hpp"
#include "pipeline.hpp"
#include "platform/filesystem.hpp"
#include "profiling.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/window.hpp"
#include "saving.hpp"
#include "support/terminal/progress.hpp"
#include "support/text.hpp"
#include "watching.hpp"

namespace pumice::cli {
namespace {

/// A Task is one run of the pipeline. Either file may be missing.
struct Task {
    fs::path input, output;
};

/// Returns a copy of each array that a shader may write to, beside the array itself.
std::vector<std::pair<Array, Array>> copies_of_results(const Record& bindings) {
    std::vector<std::pair<Array, Array>> copies;
    for (const auto& [name, value] : bindings) {
        if (const auto* array = value.get_if<Array>(); array != nullptr && array->writable)
            copies.emplace_back(array->copy(), *array);
    }
    return copies;
}

/// Returns whether one step writes to a binding that a later one only reads.
bool is_passed_on(const ApplyPipeline& pipeline, const std::string& name) {
    bool is_written = false;
    for (const ApplyStep& step : pipeline.steps) {
        const Parameter* it = parameter_for(step.kernel, name);
        if (it == nullptr || !it->used) continue;
        if (is_written && it->writes.empty()) return true;
        is_written |= !it->writes.empty();
    }
    return false;
}

class Apply : public Command {
public:
    void declare(Arguments& arguments) override {
        pipeline_.first.declare(arguments);
        arguments.push_back({"[files]", "FILE", &files_,
                             "The input and the output; with --out-dir, any number of inputs"});
        pipeline_.declare(arguments);
        arguments.insert(
            arguments.end(),
            {{"--out-dir", "FILE", &out_dir_,
              "Write each result to this folder, under its input's name"},
             {"--to", "EXTENSION", &extension_, "The type of the files in --out-dir, such as png"},
             {"--strip", "", &options_.strip,
              "Leave out the input's colour profile and other metadata"},
             {"--halo", "PIXELS", &options_.halo, "How far one pass reads; found if not given"},
             {"--tile", "W[,H[,D]]", &tile_, "Work in tiles of this size"},
             {"--memory", "MIB", &memory_, "Device memory for the image; by default 1024"},
             {"--source", "NAME", &options_.source, "The texture to read, if there are several"},
             {"--target", "NAME", &options_.target, "The texture to write, if there are several"},
             {"--format", "NAME", &options_.format, "The format of a target that declares none"},
             {"--premultiply", "", &options_.premultiply,
              "Weigh colours by alpha while the shader runs"},
             {"--page", "N", &reading_.page, "Read only this page of a TIFF file, counted from 0"},
             {"--channels", "A,B,...", &channels_, "Read these channels of an EXR file"},
             {"--max-bytes", "N", &options_.max_bytes,
              "Let a small file declare a picture this large"},
             {"--show", "", &shows_, "Show the result in a window"},
             {"--watch", "", &watches_, "Run again whenever a shader is saved"}});
        profile_.declare(arguments);
    }

    int run() override {
        check_arguments();
        if (shows_) window_.emplace(pipeline_.first.shader.path);
        if (watches_) {
            process_at_each_save();
            return 0;
        }
        ApplyOptions options = options_;
        const ApplyPipeline pipeline = pipeline_.build(options);
        if (!process(pipeline, options)) return 1;
        if (window_) window_->wait();
        return 0;
    }

private:
    void check_arguments() {
        if (std::ranges::count(files_, "") != 0)
            throw UsageError("files: the name of a file is empty.");
        if (files_.empty() && (pipeline_.size_items.empty() || !shows_))
            throw UsageError(
                "apply needs an input file, or --size to make a picture from nothing.");
        if (!extension_.empty() && out_dir_.empty()) throw UsageError("--to needs --out-dir.");
        if (shows_ && !out_dir_.empty())
            throw UsageError("--show takes one picture, not --out-dir.");
        if (!tile_.empty()) options_.tile = parse_counts(tile_, "--tile");
        if (options_.tile.size() > 3 || std::ranges::count(options_.tile, 0U) != 0)
            throw UsageError(
                "--tile is a side, or a width, a height and perhaps a depth, of at least 1.");
        if (memory_ == 0U) throw UsageError("--memory must be at least 1.");
        if (memory_) options_.memory = std::min(*memory_, UINT64_MAX >> 20) << 20;
        const std::vector<std::string> formats = texture_formats();
        if (!options_.format.empty() && std::ranges::count(formats, options_.format) == 0) {
            throw UsageError(text::cat("--format: there is no format '", options_.format, "'.",
                                       text::suggestion(options_.format, formats),
                                       "\n  There are: ", text::join(formats)));
        }
        reading_.max_bytes = options_.max_bytes;
        if (!channels_.empty()) reading_.channels = text::split(channels_, ",");
        pipeline_.check();
        const bool has_output = files_.size() == 2 && out_dir_.empty();
        pipeline_.outputs.prepare(has_output ? files_[1] : "");
        profile_.prepare(pipeline_.outputs);
        if (has_output) parse_or_usage_error("output", [&] { check_image_extension(files_[1]); });
        if (!extension_.empty())
            parse_or_usage_error("--to", [&] {
                check_image_extension(fs::path("a").replace_extension(extension_));
            });
        if (watches_ && (files_.size() > 1 || pipeline_.size_items.empty()) && !files_.empty())
            open_image(files_[0], reading_);
    }

    /// Returns the image in an input file, or none for an empty path.
    ImageRef image_in(const fs::path& input) const {
        if (input.empty()) return {};
        const bool is_part = reading_.page || !reading_.channels.empty();
        return is_part ? ImageRef(open_image(input, reading_)) : ImageRef(input);
    }

    /// Returns whether the pipeline can run on this input, or on none.
    bool takes(const ApplyPipeline& pipeline, const fs::path& input,
               const ApplyOptions& options) const {
        try {
            result_forms(pipeline, image_in(input), options);
        } catch (const Error&) {
            return false;
        }
        return true;
    }

    /// Pairs each input with a file in --out-dir.
    std::vector<Task> tasks_for_folder() const {
        std::vector<Task> tasks;
        std::map<fs::path, std::string> uses;
        for (const std::string& input : files_) uses.emplace(resolved(input), "is an input too");
        for (const std::string& input : files_) {
            const fs::path name =
                fs::path(input).has_filename() ? fs::path(input) : fs::path(input).parent_path();
            fs::path output = out_dir_ / name.filename();
            if (!extension_.empty()) output.replace_extension(extension_);
            const auto [use, is_new] =
                uses.emplace(resolved(output), text::cat("takes that of '", input, "'"));
            if (!is_new) {
                throw UsageError(text::cat("The result of '", input, "' would go to '",
                                           output.string(), "', which ", use->second,
                                           ". Use another --out-dir."));
            }
            tasks.push_back({input, output});
        }
        return tasks;
    }

    /// Returns whether the only file is an output, since the shaders need no image.
    bool makes_picture(const ApplyPipeline& pipeline, const ApplyOptions& options) {
        if (!takes(pipeline, {}, options)) return false;
        if (!std::exchange(has_made_picture_, true) && takes(pipeline, files_[0], options)) {
            throw UsageError(text::cat("'", files_[0],
                                       "' could be the input or the output. Name an output ",
                                       "after it, or remove it to make a picture from nothing."));
        }
        return true;
    }

    /// Tells inputs from outputs by what the shaders read and write.
    std::vector<Task> tasks_for(const ApplyPipeline& pipeline, const ApplyOptions& options) {
        if (!out_dir_.empty()) return tasks_for_folder();
        if (files_.empty()) return {{}};
        if (files_.size() == 1 && shows_) return {{files_[0], {}}};
        if (files_.size() == 1 && makes_picture(pipeline, options)) return {{{}, files_[0]}};
        // A file that cannot be read is reported when its turn comes.
        const auto readable = std::ranges::find_if(
            files_.begin(), files_.end() - 1,
            [&](const std::string& it) { return takes(pipeline, it, options); });
        const bool is_last_usable =
            readable != files_.end() - 1 || takes(pipeline, *readable, options);
        const std::vector<ResultForm> forms =
            result_forms(pipeline, image_in(is_last_usable ? *readable : files_[0]), options);
        const bool needs_output = forms.size() > options.outputs.size();
        if (needs_output && files_.size() == 1)
            throw UsageError("apply needs an output file, or --show.");
        if (needs_output && files_.size() > 2)
            throw UsageError("apply takes several inputs only with --out-dir.");
        if (needs_output) return {{files_[0], files_[1]}};
        std::vector<Task> tasks;
        tasks.reserve(files_.size());
        for (const std::string& input : files_) tasks.push_back({input, {}});
        return tasks;
    }

    /// Returns the (height, width) of the result, unless that is a stack.
    std::optional<Shape> shape_of_result(const ApplyPipeline& pipeline,
                                         const ApplyOptions& options) const {
        Size size = options.size;
        for (auto step = pipeline.steps.rbegin(); size.empty() && step != pipeline.steps.rend();
             ++step)
            size = step->size;
        const bool has_input = files_.size() > 1 || (!files_.empty() && size.empty());
        Shape shape = has_input ? open_image(files_[0], reading_)->shape() : Shape(2);
        if (shape.size() == 4 || works_on_volumes(pipeline, options)) return {};
        shape.resize(2);
        return size.empty() ? shape : Shape(size.rbegin(), size.rend());
    }

    /// Returns whether all files were processed.
    bool process(const ApplyPipeline& pipeline, ApplyOptions options) {
        const PipelineValues values(
            pipeline_, pipeline, [&] { return shape_of_result(pipeline, options); }, options);
        const std::vector<Task> tasks = tasks_for(pipeline, options);
        const bool is_batch = tasks.size() > 1 || !out_dir_.empty();
        if (is_batch && !options.outputs.empty()) {
            throw UsageError(text::cat("--out ", options.outputs[0].first,
                                       " names one picture, but each input would give one."));
        }
        for (const auto& [name, file] : pipeline_.outputs.outputs()) {
            if (tasks.size() < 2 || !is_passed_on(pipeline, name)) continue;
            throw UsageError(
                text::cat("--out ", name, " names one result, but a later shader reads it, so it ",
                          "starts afresh for each file. Give its first value with --set or --in."));
        }
        profile_.start(pipeline.steps[0].kernel.device());
        std::size_t failures = 0;
        std::optional<Array> picture;
        if (is_batch) {
            failures = process_batch(pipeline, options, tasks);
            const InterruptGuard interrupt_guard;
            if (failures < tasks.size()) values.save();
        } else {
            picture = process_one(pipeline, options, tasks[0], values);
        }
        values.show_unsaved(tasks[0].output.empty() && !shows_ &&
                            pipeline_.outputs.output_items.empty());
        profile_.report();
        if (failures > 0)
            print_error(text::cat("pumice: ", failures, " of ", tasks.size(), " files failed."));
        if (picture && window_) window_->show(*picture, pipeline.steps[0].kernel.device());
        return failures == 0;
    }

    /// Reports a file that fails, and goes on. Returns how many did.
    std::size_t process_batch(const ApplyPipeline& pipeline, ApplyOptions options,
                              const std::vector<Task>& tasks) const {
        std::error_code fault;
        if (!out_dir_.empty()) fs::create_directories(out_dir_, fault);
        if (fault)
            throw Error(
                text::cat("Cannot make the folder '", out_dir_, "': ", fault.message(), "."));
        // What one shader measures for a later one belongs to one picture.
        Record passed_on = options.bind;
        std::erase_if(passed_on, [&](const auto& it) { return !is_passed_on(pipeline, it.first); });
        const auto initial = copies_of_results(passed_on);
        const InterruptGuard interrupt_guard;
        ProgressBar bar(true);
        std::size_t done = 0, failures = 0;
        options.progress = false;
        options.on_progress = [&](double share) {
            bar.update((static_cast<double>(done) + share) / static_cast<double>(tasks.size()));
        };
        const auto say = [&](const std::string& line) {
            bar.hide();
            print_error(text::cat("pumice: ", line));
        };
        for (const auto& [input, output] : tasks) {
            check_interrupt();
            for (const auto& [copy, array] : initial) copy.copy_to(array);
            // A file that fails halfway must leave no mark in a histogram.
            const auto copies = copies_of_results(options.bind);
            try {
                const ImageRef out = output.empty() ? ImageRef() : ImageRef(output);
                for (const std::string& loss :
                     apply_into(pipeline, image_in(input), out, options).losses)
                    say(loss);
            } catch (const Error& error) {
                for (const auto& [copy, array] : copies) copy.copy_to(array);
                say(text::cat(input.string(), ": ", error.what()));
                ++failures;
            }
            ++done;
            options.on_progress(0);
        }
        return failures;
    }

    /// Returns the picture for the window, if there is one.
    std::optional<Array> process_one(const ApplyPipeline& pipeline, const ApplyOptions& options,
                                     const Task& task, const PipelineValues& values) const {
        std::optional<Array> picture;
        const auto compute_picture = [&] {
            const std::vector<ResultForm> forms =
                result_forms(pipeline, image_in(task.input), options);
            if (forms.empty()) throw UsageError("--show needs a shader that writes a picture.");
            picture = Array::empty(forms[0].picture_element, forms[0].shape);
            apply_into(pipeline, image_in(task.input), *picture, options);
        };
        if (task.output.empty()) {
            const InterruptGuard interrupt_guard;
            if (shows_) {
                compute_picture();
            } else {
                for (const std::string& loss :
                     apply_into(pipeline, image_in(task.input), {}, options).losses)
                    print_error(text::cat("pumice: ", loss));
            }
            values.save();
        } else {
            check_writable(task.output);
            std::vector<std::string> losses;
            save_file(task.output, [&](const fs::path& temporary) {
                losses = apply_into(pipeline, image_in(task.input), temporary, options).losses;
                for (std::string& loss : losses)
                    text::replace_all(loss, temporary.string(), task.output.string());
                values.save();
                if (!shows_) return;
                // The stored integers of a signed format are no picture.
                const ResultForm form = result_forms(pipeline, image_in(task.input), options).at(0);
                if (!same_type(*form.element, *form.picture_element)) return compute_picture();
                picture = read_image(temporary, {.max_bytes = UINT64_MAX});
            });
            for (const std::string& loss : losses) print_error(text::cat("pumice: ", loss));
        }
        if (picture && picture->shape.size() == 4) {
            print_error(text::cat("Showing the first of ", picture->shape[0], " pages."));
            picture->shape.erase(picture->shape.begin());
            picture->strides.erase(picture->strides.begin());
        }
        return picture;
    }

    /// Waits for this long. Returns false if the window has been closed.
    bool pause(double seconds) const {
        check_interrupt();
        if (window_ && window_->is_open()) return window_->poll(seconds);
        std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
        return true;
    }

    void process_at_each_save() {
        const auto run = [&](Watcher& watcher) {
            ApplyOptions options = options_;
            const ApplyPipeline pipeline = pipeline_.build(options);
            for (const ApplyStep& step : pipeline.steps) watcher.add(step.kernel.shader());
            process(pipeline, options);
            const bool has_output = files_.size() == 2 && out_dir_.empty();
            print_error(has_output ? text::cat("Wrote ", files_[1], ".") : "Done.");
        };
        watch(pipeline_.shaders(), {.run = run,
                                    .wait = [&](double seconds) { return pause(seconds); },
                                    .prompt = "Waiting for the shader to be saved. Ctrl-C stops."});
    }

    PipelineArguments pipeline_;
    ProfileArgument profile_;
    std::vector<std::string> files_;
    std::string out_dir_, extension_, tile_, channels_;
    std::optional<std::uint64_t> memory_;
    bool shows_ = false, watches_ = false, has_made_picture_ = false;
    ApplyOptions options_;
    ReadImageOptions reading_;
    std::optional<Window> window_;
};

}  // namespace

std::unique_ptr<Command> apply_command() { return std::make_unique<Apply>(); }

}  // namespace pumice::cli
