#pragma once

// Sees to everything that a shader writes, for `run` and `apply`. What --out names is saved. The
// rest is shown or mentioned, so that no result is dropped in silence.

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "binding_paths.hpp"
#include "command.hpp"
#include "options.hpp"
#include "pumice/kernel.hpp"
#include "result.hpp"
#include "saving.hpp"

namespace pumice::cli {

/// Returns a pointer to the value of the (name, value) pair with this name, or null.
template <class Pairs>
auto* find_named(Pairs& pairs, std::string_view name) {
    const auto found = std::find_if(pairs.begin(), pairs.end(),
                                    [&](const auto& pair) { return pair.first == name; });
    return found == pairs.end() ? nullptr : &found->second;
}

/// Shows one result that --out does not name, as Collector::show_unsaved describes.
void show_unsaved(const std::string& name, const Array& array, bool only_result);

/// OutputArguments holds --out and --shape.
struct OutputArguments {
    std::vector<std::string> output_items, shape_items;
    /// Whether an output may be an image file.
    bool takes_pictures = false;

    void declare(Arguments& arguments);
    /// Checks the options, and that their files can be written and are not `other_file`. If one
    /// prints JSON, this also sends printf output to standard error.
    void prepare(const std::filesystem::path& other_file = {}) const;
    std::vector<Assignment> outputs() const { return parse_assignments(output_items, "--out"); }
    std::vector<std::pair<std::string, Shape>> shapes() const;
};

/// A Collector gives a host array to each output of one run, and delivers their contents after it.
class Collector {
public:
    Collector(const Kernel& kernel, const Record& inputs, const OutputArguments& arguments,
              const DefaultShapes& defaults);

    /// Returns all values to bind, in order: the arrays for results, and then the other inputs.
    Record bindings() const;
    /// Throws if another binding of `kernel` has replaced an output's. That happens when two paths
    /// overlap though neither starts with the other, as "grid.id" and "grid[0].id" do.
    void check_bound(const Kernel& kernel) const;
    /// Returns a sentence on --out for an error message, if the shader writes to something unbound.
    std::string advice() const;

    /// Returns the outputs of --out, for `save_all`.
    std::vector<SavedArray> saved() const;
    /// Shows what the shader wrote and --out does not name. If that is the `only_result`, all of it
    /// goes to standard output. Otherwise standard error gets small values, and the names of
    /// others.
    void show_unsaved(bool only_result) const;

private:
    /// An Output is a result, and the binding from which it is read.
    struct Output {
        std::string name;
        /// Empty if --out does not name it.
        std::string file;
        std::string container{};
    };

    /// Adds an output for each part of a written parameter that --out leaves out.
    void add_unsaved(const Parameter& parameter, const PathSet& saved);
    /// Makes the host array that receives `name`. Inputs that lie within it are removed from
    /// `inputs_`, and become its initial contents.
    Result make_receiver(const std::string& name, const DefaultShapes& defaults);
    Array read(const Output& output) const;

    /// A clone, on which bindings can be tried.
    Kernel kernel_;
    /// The names of all the inputs and outputs.
    PathSet paths_;
    Record inputs_;
    std::vector<std::pair<std::string, Shape>> shapes_;
    std::vector<Output> outputs_;
    std::vector<std::pair<std::string, Result>> receivers_;
    /// The written blocks that no option names.
    std::vector<std::string> unnamed_;
};

}  // namespace pumice::cli
