#include <algorithm>
#include <filesystem>
#include <span>

#include "command.hpp"
#include "interrupt.hpp"
#include "options.hpp"
#include "output.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "pumice/json.hpp"
#include "pumice/npy.hpp"
#include "result.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view standard_output = "-";

bool is_json(const fs::path& path) {
    const std::string extension = text::lower(path.extension().string());
    if (extension != ".json" && extension != ".npy") {
        throw UsageError(text::cat("'", path.string(), "' must be a .npy or a .json file."));
    }
    return extension == ".json";
}

/// The second of the pair that has this name, or null.
template <class Pairs>
auto* find_named(Pairs& pairs, std::string_view name) {
    const auto found = std::find_if(pairs.begin(), pairs.end(),
                                    [&](const auto& pair) { return pair.first == name; });
    return found == pairs.end() ? nullptr : &found->second;
}

/// A mapped file is read-only, so if the shader writes there, it gets a copy in its own type.
void bind_input(const Kernel& kernel, const std::string& name, const Value& value) {
    try {
        kernel.set(name, value);
    } catch (const BindingError&) {
        if (value.get_if<Array>() == nullptr) throw;
        kernel.set(name, make_result(kernel, name, {.initial = &value}).bound);
    }
}

/// Refuses a result that could only be the zeros that it starts as. A kernel takes a read-only
/// array just where its shader does not write.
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

struct Output {
    fs::path path;
    Array array;
};

/// Writes every file under a temporary name before any takes its own.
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
        const Record values = kernel_.values();
        for (const auto& [name, path] : inputs) {
            is_json(path);
            if (find_named(values, name) != nullptr) {
                throw UsageError(text::cat("'", name, "' is given by both --in and --set."));
            }
        }
        check_outputs(outputs);

        const Kernel kernel = kernel_.build();
        Record bindings;
        for (const auto& [name, path] : inputs) {
            bindings.emplace_back(name, is_json(path) ? load_json(path) : Value(map_npy(path)));
        }
        const std::optional<Shape> usual = first_input_shape(kernel, bindings);
        // After the files, so that --set can change one member of what a file gives.
        bindings.insert(bindings.end(), values.begin(), values.end());

        std::vector<Output> results;
        Record receivers;
        for (const auto& [name, path] : outputs) {
            const Result result = make_result(kernel, name,
                                              {.initial = find_named(bindings, name),
                                               .shape = find_named(shapes, name),
                                               .usual = usual});
            if (find_named(bindings, name) == nullptr) check_written(kernel, name, result.bound);
            std::erase_if(bindings, [&](const auto& binding) { return binding.first == name; });
            receivers.emplace_back(name, result.bound);
            results.push_back({path, result.shaped});
        }
        kernel.set(receivers);
        for (const auto& [name, value] : bindings) bind_input(kernel, name, value);

        if (groups_.empty()) {
            kernel.run({grid[0], grid[1], grid[2]});
        } else {
            kernel.dispatch(grid[0], grid[1], grid[2]);
        }
        kernel.device().sync();
        const CleanStop clean_stop;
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
