#include "collector.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string_view>

#include "output.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/json.hpp"
#include "pumice/printing.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

constexpr std::string_view standard_output = "-";
/// A result that nobody asked for is shown if it takes no more bytes than this.
constexpr std::uint64_t max_shown_size = 4096;

/// Throws if the shader never writes to `name`, since the output would be all zeros. A kernel
/// accepts a read-only array only where its shader does not write, so that is the test.
void check_written(const Kernel& kernel, const std::string& name, Array result) {
    result.writable = false;
    try {
        kernel.set(name, result);
    } catch (const BindingError&) {
        return;
    }
    throw BindingError(text::cat("--out names '", name, "', but the entry point '", kernel.entry(),
                                 "' never writes to it. To give it a value, use --in or --set."));
}

/// Returns whether the shader may write to a member of a block.
bool is_written(const Parameter& block, const Member& member) {
    const std::uint64_t end =
        has_runtime_array(*member.type) ? ByteRange::endless : member.offset + member.type->size;
    return std::ranges::any_of(block.writes, [&](const ByteRange& range) {
        return range.begin < end && member.offset < range.end;
    });
}

std::string how_to_save(const std::string& name) { return text::cat("add --out ", name, "=FILE"); }

void mention(const std::string& name) {
    print_error(text::cat("pumice: the shader also writes to '", name, "'. To save that, ",
                          how_to_save(name), "."));
}

}  // namespace

void show_unsaved(const std::string& name, const Array& array, bool only_result) {
    if (only_result) {
        print(text::cat(name, " = ", to_json(array)));
    } else if (array.count() * array.element->size <= max_shown_size) {
        print_error(text::cat(name, " = ", to_json(array)));
    } else {
        mention(name);
    }
}

void OutputArguments::declare(Arguments& arguments) {
    arguments.push_back({"--out", "NAME=FILE", &output_items,
                         "Save a result as .npy, .npz, .json, .csv, .tsv or .bin; - prints it"});
    arguments.push_back({"--shape", "NAME=A,B,...", &shape_items,
                         "The shape of a result, if the shader and the inputs leave it open"});
}

std::vector<std::pair<std::string, Shape>> OutputArguments::shapes() const {
    const std::vector<Assignment> named = outputs();
    std::vector<std::pair<std::string, Shape>> result;
    for (const auto& [name, counts] : parse_assignments(shape_items, "--shape")) {
        if (find_named(named, name) == nullptr)
            throw UsageError(text::cat("--shape names '", name, "', but no --out does."));
        result.emplace_back(name, parse_counts(counts, "--shape"));
    }
    return result;
}

void OutputArguments::prepare(const fs::path& other_file) const {
    shapes();
    std::set<fs::path> seen;
    if (!other_file.empty()) seen.insert(resolved(other_file));
    for (const auto& [name, path] : outputs()) {
        if (path == standard_output) {
            set_print_handler(print_error);
            continue;
        }
        const bool is_picture = takes_pictures && !data_format_of(path);
        if (is_picture) parse_or_usage_error("--out", [&] { check_image_extension(path); });
        const bool holds_several = !is_picture && output_format_of(path) == DataFormat::npz;
        check_writable(path);
        if (!seen.insert(resolved(path)).second && !holds_several)
            throw UsageError(text::cat("The file '", path, "' is named twice as an output."));
    }
}

Collector::Collector(const Kernel& kernel, const Record& inputs, const OutputArguments& arguments,
                     const DefaultShapes& defaults)
    : kernel_(kernel.clone()),
      paths_(kernel),
      inputs_(sort_wholes_before_parts(kernel, inputs)),
      shapes_(arguments.shapes()) {
    PathSet saved(kernel);
    for (const auto& [name, value] : inputs_) paths_.add(name);
    for (const auto& [name, file] : arguments.outputs()) {
        outputs_.push_back({name, file});
        paths_.add(name);
        saved.add(name);
    }
    for (const Parameter& parameter : kernel.parameters()) {
        if (!parameter.writes.empty()) add_unsaved(parameter, saved);
    }
    for (Output& output : outputs_) {
        // Binding a whole replaces the bindings of its parts, so a part is read from the outermost.
        output.container = paths_.containing(output.name).back();
        if (find_named(receivers_, output.container) == nullptr)
            receivers_.emplace_back(output.container, make_receiver(output.container, defaults));
        // Look up the output's path, so that a wrong one is refused before the dispatch.
        find_named(receivers_, output.container)
            ->layout[paths_.relative(output.container, output.name).value_or("")];
    }
}

void Collector::add_unsaved(const Parameter& parameter, const PathSet& saved) {
    const auto add = [&](const std::string& name) {
        outputs_.push_back({paths_.add(name).value_or(name), ""});
    };
    const std::string& name = parameter.name.empty() ? parameter.block_name : parameter.name;
    const bool named = !name.empty();
    if (named && !paths_.overlaps(name)) {
        if (parameter.type && !parameter.optional)
            unnamed_.push_back(parameter.name.empty() && parameter.type->members.size() == 1
                                   ? parameter.type->members[0].name
                                   : name);
        return;
    }
    if (named && !saved.containing(name).empty()) return;
    const bool is_struct = parameter.type && parameter.type->kind == Type::Kind::structure;
    if (named && !saved.overlaps(name) && !(is_struct && has_runtime_array(*parameter.type))) {
        add(name);
        return;
    }
    if (!is_struct) return;
    for (const Member& member : parameter.type->members) {
        const std::string path =
            parameter.name.empty() ? member.name : text::cat(name, ".", member.name);
        if (!is_written(parameter, member) || saved.overlaps(path)) continue;
        if (paths_.overlaps(path) || !has_runtime_array(*member.type)) {
            add(path);
        } else {
            unnamed_.push_back(path);
        }
    }
}

Result Collector::make_receiver(const std::string& name, const DefaultShapes& defaults) {
    ResultSources sources{.defaults = defaults};
    for (const auto& [other, shape] : shapes_) {
        if (paths_.relative(name, other) == "") sources.shape = &shape;
    }
    std::optional<Value> initial;
    Record others;
    for (auto& [other, value] : inputs_) {
        const std::optional<std::string> path = paths_.relative(name, other);
        if (!path) {
            others.emplace_back(other, std::move(value));
        } else if (path->empty()) {
            initial = std::move(value);
        } else {
            sources.parts.emplace_back(*path, std::move(value));
        }
    }
    inputs_ = std::move(others);
    if (initial) sources.initial = &*initial;
    const Result result = make_result(kernel_, name, sources);
    if (!initial) check_written(kernel_, name, result.bound);
    return result;
}

Record Collector::bindings() const {
    Record all;
    for (const auto& [name, result] : receivers_) all.emplace_back(name, result.bound);
    all.insert(all.end(), inputs_.begin(), inputs_.end());
    return all;
}

void Collector::check_bound(const Kernel& kernel) const {
    const Record bound = kernel.bindings();
    for (const auto& [name, result] : receivers_) {
        if (find_named(bound, name) != nullptr) continue;
        throw BindingError(text::cat("'", name,
                                     "' is to be saved, but another option names the "
                                     "same bytes by another path. Save the whole block."));
    }
}

std::string Collector::advice() const {
    if (unnamed_.empty()) return {};
    return text::cat("\n  The shader writes to '", unnamed_.front(), "': to get that result, ",
                     how_to_save(unnamed_.front()), ".");
}

Array Collector::read(const Output& output) const {
    const Result& result = *find_named(receivers_, output.container);
    const std::string path = paths_.relative(output.container, output.name).value_or("");
    if (data_format_of(output.file) == DataFormat::raw) return bytes_of(kernel_, result, path);
    return part_of(kernel_, result, path, find_named(shapes_, output.name));
}

std::vector<SavedArray> Collector::saved() const {
    std::vector<SavedArray> arrays;
    for (const Output& output : outputs_) {
        if (!output.file.empty()) arrays.push_back({output.name, output.file, read(output)});
    }
    return arrays;
}

void Collector::show_unsaved(bool only_result) const {
    for (const Output& output : outputs_) {
        if (output.file.empty()) cli::show_unsaved(output.name, read(output), only_result);
    }
    for (const std::string& name : unnamed_) mention(name);
}

}  // namespace pumice::cli
