// `pumice run`: runs a compute shader on .npy and JSON files.

#include <algorithm>
#include <filesystem>
#include <span>

#include "binding_paths.hpp"
#include "command.hpp"
#include "interrupt.hpp"
#include "options.hpp"
#include "output.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "pumice/json.hpp"
#include "pumice/npy.hpp"
#include "pumice/printing.hpp"
#include "result.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view standard_output = "-";

bool is_json(const fs::path& path) {
    const std::string extension = extension_of(path);
    if (extension != ".json" && extension != ".npy") {
        throw UsageError(text::cat("'", path.string(), "' must be a .npy or a .json file."));
    }
    return extension == ".json";
}

/// Returns a pointer to the value of the (name, value) pair with this name, or null.
template <class Pairs>
auto* find_named(Pairs& pairs, std::string_view name) {
    const auto found = std::find_if(pairs.begin(), pairs.end(),
                                    [&](const auto& pair) { return pair.first == name; });
    return found == pairs.end() ? nullptr : &found->second;
}

/// Binds an input. A mapped file is read-only, so if the shader writes to that binding, a writable
/// copy is bound instead.
void bind_input(const Kernel& kernel, const std::string& name, const Value& value) {
    try {
        kernel.set(name, value);
    } catch (const BindingError&) {
        if (value.get_if<Array>() == nullptr) throw;
        kernel.set(name, make_result(kernel, name, {.initial = &value}).bound);
    }
}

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

/// Returns the outermost name in `others` that contains `name`, or else `name`. An output is read
/// from that binding, since binding a whole replaces the bindings of its parts.
template <class Pairs>
std::string outermost_containing(const Kernel& kernel, std::string name, const Pairs& others) {
    for (const auto& other : others) {
        if (relative_path(kernel, other.first, name)) name = other.first;
    }
    return name;
}

/// Makes the host array that receives `name`. Inputs that lie within it are removed from `inputs`,
/// and become its initial contents.
Result make_receiver(const Kernel& kernel, const std::string& name, Record& inputs,
                     ResultSources sources) {
    std::optional<Value> initial;
    Record others;
    for (auto& [other, value] : inputs) {
        const std::optional<std::string> path = relative_path(kernel, name, other);
        if (!path) {
            others.emplace_back(other, std::move(value));
        } else if (path->empty()) {
            initial = std::move(value);
        } else {
            sources.parts.emplace_back(*path, std::move(value));
        }
    }
    inputs = std::move(others);
    if (initial) sources.initial = &*initial;
    const Result result = make_result(kernel, name, sources);
    if (!initial) check_written(kernel, name, result.bound);
    return result;
}

using Receivers = std::vector<std::pair<std::string, Result>>;

/// Throws if a later binding has replaced an output's. That happens when two paths overlap though
/// neither starts with the other, as "grid.id" and "grid[0].id" do.
void check_still_bound(const Kernel& kernel, const Receivers& receivers) {
    const Record bound = kernel.bindings();
    for (const auto& [name, result] : receivers) {
        if (find_named(bound, name) != nullptr) continue;
        throw BindingError(text::cat("'", name,
                                     "' is to be saved, but another option names the "
                                     "same bytes by another path. Save the whole block."));
    }
}

struct Output {
    fs::path path;
    Array array;
};

/// Saves all the outputs or none: the recursion writes every temporary file before it renames any.
void save(std::span<const Output> outputs) {
    check_interrupt();
    if (outputs.empty()) return;
    const auto& [path, array] = outputs.front();
    if (path == standard_output) {
        print(to_json(array));
        save(outputs.subspan(1));
        return;
    }
    replace_file(path, [&](const fs::path& temporary) {
        if (is_json(path)) {
            save_json(temporary, array);
        } else {
            save_npy(temporary, array);
        }
        save(outputs.subspan(1));
    });
}

void check_outputs(const std::vector<Assignment>& outputs) {
    std::vector<fs::path> seen;
    for (const auto& [name, path] : outputs) {
        if (path == standard_output) continue;
        is_json(path);
        check_writable(path);
        const fs::path file = fs::weakly_canonical(fs::absolute(path));
        if (std::find(seen.begin(), seen.end(), file) != seen.end()) {
            throw UsageError(text::cat("--out names the file '", path, "' twice."));
        }
        seen.push_back(file);
    }
}

class Run : public Command {
public:
    void declare(Arguments& arguments) override {
        kernel_.declare(arguments);
        arguments.insert(
            arguments.end(),
            {{"--threads", "X[,Y[,Z]]", &threads_, "Run this many threads, in whole workgroups"},
             {"--groups", "X[,Y[,Z]]", &groups_, "Or run this many workgroups"},
             {"--in", "NAME=FILE", &inputs_, "Bind a .npy or .json file, which is left as it is"},
             {"--out", "NAME=FILE", &outputs_, "Save a result as .npy or .json; - prints it"},
             {"--shape", "NAME=A,B,...", &shapes_,
              "The shape of a result, if not the shader's or that of the first input"}});
    }

    int run() override {
        const Shape grid = parse_grid();
        const auto inputs = parse_assignments(inputs_, "--in");
        const auto outputs = parse_assignments(outputs_, "--out");
        const auto shapes = parse_shapes(outputs);
        kernel_.check();
        const Record values = kernel_.values();
        for (const auto& [name, path] : inputs) {
            is_json(path);
            if (find_named(values, name) != nullptr) {
                throw UsageError(text::cat("'", name, "' is given by both --in and --set."));
            }
        }
        check_outputs(outputs);
        if (std::ranges::count(outputs, standard_output, &Assignment::second) != 0) {
            set_print_handler(print_error);  // Keep printf output out of the JSON.
        }

        const Kernel kernel = kernel_.build();
        Record bindings;
        for (const auto& [name, path] : inputs) {
            bindings.emplace_back(name, is_json(path) ? load_json(path) : Value(map_npy(path)));
        }
        const std::optional<Shape> fallback_shape = first_input_shape(kernel, bindings);
        bindings.insert(bindings.end(), values.begin(), values.end());
        bindings = sort_wholes_before_parts(kernel, bindings);

        Receivers receivers;
        std::vector<std::string> containers;
        containers.reserve(outputs.size());
        for (const auto& [name, path] : outputs) {
            containers.push_back(outermost_containing(
                kernel, outermost_containing(kernel, name, outputs), bindings));
        }
        for (const std::string& name : containers) {
            if (find_named(receivers, name) != nullptr) continue;
            const auto shape = std::ranges::find_if(shapes, [&](const auto& one) {
                return relative_path(kernel, name, one.first) == "";
            });
            const Shape* given = shape != shapes.end() ? &shape->second : nullptr;
            receivers.emplace_back(
                name, make_receiver(kernel, name, bindings,
                                    {.shape = given, .fallback_shape = fallback_shape}));
        }
        for (const auto& [name, result] : receivers) kernel.set(name, result.bound);
        for (const auto& [name, value] : bindings) bind_input(kernel, name, value);
        check_still_bound(kernel, receivers);

        const auto inner_path = [&](std::size_t i) {
            return relative_path(kernel, containers[i], outputs[i].first).value_or("");
        };
        // Look up each output's path, so that a wrong one is refused before the dispatch.
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            find_named(receivers, containers[i])->layout[inner_path(i)];
        }

        if (groups_.empty()) {
            kernel.run({grid[0], grid[1], grid[2]});
        } else {
            kernel.dispatch(grid[0], grid[1], grid[2]);
        }
        kernel.device().sync();
        std::vector<Output> results;
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const auto& [name, path] = outputs[i];
            results.push_back({path, part_of(kernel, *find_named(receivers, containers[i]),
                                             inner_path(i), find_named(shapes, name))});
        }
        const InterruptGuard interrupt_guard;
        save(results);
        return 0;
    }

private:
    Shape parse_grid() const {
        if (threads_.empty() == groups_.empty()) {
            throw UsageError("Say how much to run, with either --threads or --groups.");
        }
        const std::string_view option = groups_.empty() ? "--threads" : "--groups";
        Shape grid = parse_counts(threads_ + groups_, option);
        if (grid.size() > 3) {
            throw UsageError(text::cat(option, " takes 1 to 3 numbers, not ", grid.size(), "."));
        }
        grid.resize(3, 1);
        return grid;
    }

    std::vector<std::pair<std::string, Shape>> parse_shapes(
        const std::vector<Assignment>& outputs) const {
        std::vector<std::pair<std::string, Shape>> shapes;
        for (const auto& [name, counts] : parse_assignments(shapes_, "--shape")) {
            if (find_named(outputs, name) == nullptr) {
                throw UsageError(text::cat("--shape names '", name, "', but no --out does."));
            }
            shapes.emplace_back(name, parse_counts(counts, "--shape"));
        }
        return shapes;
    }

    KernelArguments kernel_;
    std::string threads_, groups_;
    std::vector<std::string> inputs_, outputs_, shapes_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace pumice::cli
