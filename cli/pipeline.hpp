#pragma once

// The kernels of `pumice apply`, and what the command line binds to them.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collector.hpp"
#include "options.hpp"
#include "pumice/apply.hpp"

namespace pumice::cli {

/// PipelineArguments holds the options that choose the kernels and their values.
struct PipelineArguments {
    KernelArguments first;
    std::vector<std::string> later, pass_items, size_items, input_items, sampler_items;
    OutputArguments outputs;

    void declare(Arguments& arguments);
    /// Parses the options' values without opening a file.
    void check() const;
    /// Returns the arguments of each shader, in order.
    std::vector<ShaderArguments> shaders() const;
    /// Compiles the shaders as they are at this moment. What --passes and --size say of the whole
    /// pipeline goes to `options`.
    ApplyPipeline build(ApplyOptions& options) const;
};

/// PipelineValues binds --set, --in, --sampler and --out, each to the kernels that declare its
/// name.
class PipelineValues {
public:
    /// Fills in the `bind`, `images` and `outputs` of `options`. `shape_of_result` is called if a
    /// texture of that size is to be saved as data, and gives nothing for a stack.
    PipelineValues(const PipelineArguments& arguments, const ApplyPipeline& pipeline,
                   const std::function<std::optional<Shape>()>& shape_of_result,
                   ApplyOptions& options);

    /// Saves what --out names, beside the textures that `apply` writes to files.
    void save() const;
    void show_unsaved(bool only_result) const;

private:
    std::vector<Collector> collectors_;
};

}  // namespace pumice::cli
