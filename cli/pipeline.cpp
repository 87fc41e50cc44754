#include "pipeline.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "inputs.hpp"
#include "platform/filesystem.hpp"
#include "pumice/image_files.hpp"
#include "saving.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// A StepItem is the value of an option that may start with the number of a step, as in
/// "2=640,480".
struct StepItem {
    /// The position of the step, from 0, or nothing for the whole pipeline.
    std::optional<std::size_t> step;
    Shape counts;
};

std::vector<StepItem> parse_step_items(const std::vector<std::string>& items,
                                       std::string_view option, std::size_t steps) {
    std::vector<StepItem> parsed;
    for (const std::string_view item : items) {
        const std::size_t equals = item.find('=');
        StepItem& next =
            parsed.emplace_back(std::nullopt, parse_counts(item.substr(equals + 1), option));
        if (std::ranges::count(next.counts, 0U) != 0)
            throw UsageError(text::cat(option, " must be at least 1."));
        if (equals == std::string_view::npos) continue;
        const std::uint64_t number = parse_count(item.substr(0, equals), option);
        if (number == 0 || number > steps) {
            throw UsageError(
                text::cat(option, " names step ", number, ", but the steps are 1 to ", steps, "."));
        }
        next.step = number - 1;
    }
    return parsed;
}

/// Splits "FILE[:ENTRY]". A file whose own name has a colon is taken whole.
std::pair<std::string, std::string> file_and_entry(const std::string& item) {
    const std::size_t colon = item.rfind(':');
    std::error_code absent;
    if (colon == std::string::npos || item.find_first_of("./\\", colon) != std::string::npos ||
        fs::exists(item, absent)) {
        return {item, ""};
    }
    return {item.substr(0, colon), item.substr(colon + 1)};
}

bool has_constant(const Shader& shader, const std::string& name) {
    return std::ranges::count(shader.interface().constants, name, &Constant::name) != 0;
}

/// Returns the step whose Collector sees to a name: the first that writes it, or else the first
/// that declares it. An unknown name is left to the first step to refuse.
std::size_t owner_of(const ApplyPipeline& pipeline, const std::string& name) {
    std::optional<std::size_t> reader;
    for (std::size_t index = 0; index < pipeline.steps.size(); ++index) {
        const Parameter* parameter = parameter_for(pipeline.steps[index].kernel, name);
        if (parameter != nullptr && !parameter->writes.empty()) return index;
        if (parameter != nullptr && !reader) reader = index;
    }
    return reader.value_or(0);
}

/// Returns the parameter if the name is that of a whole 2D or 3D texture, and else null.
const Parameter* texture_for(const Kernel& kernel, const std::string& name) {
    const Parameter* it = parameter_for(kernel, name);
    const bool is_texture =
        it != nullptr && it->name == name && !it->type && it->kind != ParameterKind::sampler;
    const bool is_plain =
        is_texture && !it->image.arrayed && !it->image.multisampled &&
        (it->image.dimension == Dimension::d2 || it->image.dimension == Dimension::d3);
    return is_plain ? it : nullptr;
}

/// Whether a file is for `open_image` and `write_image`, and not for a loader of data.
bool is_picture(const std::string& file) {
    const std::optional<DataFormat> format = data_format_of(file);
    return file != "-" && (!format || format == DataFormat::npy);
}

}  // namespace

void PipelineArguments::declare(Arguments& arguments) {
    arguments.insert(
        arguments.end(),
        {{"--then", "SHADER[:ENTRY]", &later, "Run another shader on the result"},
         {"--passes", "[STEP=]N", &pass_items, "Run all shaders, or one, this many times"},
         {"--size", "[STEP=]W,H[,D]", &size_items, "The size of the result, or of one shader's"},
         {"--in", "NAME=FILE", &input_items, "Bind another picture, or a data file"},
         {"--sampler", "NAME=FILTER[,WRAP]", &sampler_items,
          "Such as nearest,repeat; by default linear,clamp"}});
    outputs.declare(arguments);
    outputs.takes_pictures = true;
}

void PipelineArguments::check() const {
    for (const StepItem& item : parse_step_items(pass_items, "--passes", 1 + later.size())) {
        if (item.counts.size() != 1) throw UsageError("--passes takes one number.");
    }
    for (const StepItem& item : parse_step_items(size_items, "--size", 1 + later.size())) {
        if (item.counts.size() != 2 && item.counts.size() != 3)
            throw UsageError("--size is a width and a height, and for a volume a depth.");
    }
    first.check();
    parse_assignments(input_items, "--in");
    for (const auto& [name, words] : parse_assignments(sampler_items, "--sampler"))
        parse_sampler(words);
    std::vector<std::string> bound = first.set_items;
    bound.insert(bound.end(), input_items.begin(), input_items.end());
    bound.insert(bound.end(), sampler_items.begin(), sampler_items.end());
    parse_assignments(bound, "--set, --in or --sampler");
}

std::vector<ShaderArguments> PipelineArguments::shaders() const {
    std::vector<ShaderArguments> all{first.shader};
    for (const std::string& item : later)
        all.emplace_back(first.shader).path = file_and_entry(item).first;
    return all;
}

ApplyPipeline PipelineArguments::build(ApplyOptions& options) const {
    std::vector<Shader> loaded;
    for (const ShaderArguments& shader : shaders()) loaded.push_back(shader.load());
    std::vector<ApplyStep> steps;
    for (const Shader& shader : loaded) {
        // A constant that no shader has is left to the first to refuse.
        Record constants = first.entry.constants();
        std::erase_if(constants, [&](const auto& named) {
            const auto has_it = [&](const Shader& it) { return has_constant(it, named.first); };
            return !has_it(shader) && (!steps.empty() || std::ranges::any_of(loaded, has_it));
        });
        steps.push_back({Kernel(
            shader, {.entry = steps.empty() ? first.entry.name
                                            : file_and_entry(later[steps.size() - 1]).second,
                     .constants = constants,
                     .device = first.device.open(),
                     .checked = first.checks})});
    }
    for (const auto& [step, counts] : parse_step_items(pass_items, "--passes", steps.size()))
        (step ? steps[*step].passes : options.passes) = counts[0];
    for (const auto& [step, counts] : parse_step_items(size_items, "--size", steps.size()))
        (step ? steps[*step].size : options.size) = counts;
    return steps;
}

PipelineValues::PipelineValues(const PipelineArguments& arguments, const ApplyPipeline& pipeline,
                               const std::function<std::optional<Shape>()>& shape_of_result,
                               ApplyOptions& options) {
    const std::size_t count = pipeline.steps.size();
    const std::vector<Assignment> saved = arguments.outputs.outputs();
    const std::vector<Assignment> given = parse_assignments(arguments.input_items, "--in");
    std::vector<Record> inputs(count);
    for (auto& [name, value] : arguments.first.values())
        inputs[owner_of(pipeline, name)].emplace_back(name, std::move(value));
    for (const Assignment& input : given) {
        const auto& [name, file] = input;
        const std::size_t owner = owner_of(pipeline, name);
        const Kernel& kernel = pipeline.steps[owner].kernel;
        const Parameter* texture = texture_for(kernel, name);
        std::error_code absent;
        if (texture != nullptr && texture->writes.empty() && is_picture(file) &&
            fs::exists(file, absent)) {
            options.images.emplace_back(name, file);
        } else {
            inputs[owner].emplace_back(
                name, load_input(kernel, input, {{.max_bytes = options.max_bytes}, saved}));
        }
    }
    for (const auto& [name, words] : parse_assignments(arguments.sampler_items, "--sampler")) {
        SamplerOptions sampler = parse_sampler(words);
        sampler.device = pipeline.steps[0].kernel.device();
        inputs[owner_of(pipeline, name)].emplace_back(name, Sampler(sampler));
    }

    std::vector<OutputArguments> outputs(count);
    const auto shapes = parse_assignments(arguments.outputs.shape_items, "--shape");
    DefaultShapes defaults;
    for (const auto& [name, file] : saved) {
        const std::size_t owner = owner_of(pipeline, name);
        const std::string* shape = find_named(shapes, name);
        const bool is_texture = texture_for(pipeline.steps[owner].kernel, name) != nullptr;
        if (is_texture && !defaults.texture) defaults.texture = shape_of_result();
        const bool is_result = is_texture && owner + 1 == count && shape == nullptr &&
                               find_named(given, name) == nullptr;
        if (is_result && is_picture(file) && (!data_format_of(file) || !defaults.texture)) {
            options.outputs.emplace_back(name, file);
            continue;
        }
        if (file != "-") output_format_of(file);
        outputs[owner].output_items.push_back(text::cat(name, "=", file));
        if (shape != nullptr) outputs[owner].shape_items.push_back(text::cat(name, "=", *shape));
    }
    for (std::size_t index = 0; index < count; ++index) {
        const Record bound =
            collectors_
                .emplace_back(pipeline.steps[index].kernel, inputs[index], outputs[index], defaults)
                .bindings();
        for (const auto& named : bound) {
            if (owner_of(pipeline, named.first) == index ||
                find_named(options.bind, named.first) == nullptr)
                options.bind.push_back(named);
        }
    }
}

void PipelineValues::save() const {
    std::vector<SavedArray> arrays;
    for (const Collector& collector : collectors_)
        std::ranges::copy(collector.saved(), std::back_inserter(arrays));
    save_all(arrays);
}

void PipelineValues::show_unsaved(bool only_result) const {
    for (const Collector& collector : collectors_) collector.show_unsaved(only_result);
}

}  // namespace pumice::cli
