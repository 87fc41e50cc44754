#pragma once

// The options that several commands share, and parsers for the values of options. A parser throws a
// UsageError that names `option` if the value is malformed.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "command.hpp"
#include "pumice/error.hpp"
#include "pumice/kernel.hpp"
#include "pumice/texture.hpp"

namespace pumice::cli {

/// Calls `parse`, and turns any Error into a UsageError that names `option`.
template <class Parse>
auto parse_or_usage_error(std::string_view option, const Parse& parse) {
    try {
        return parse();
    } catch (const Error& error) {
        throw UsageError(std::string(option) + ": " + error.what());
    }
}

std::uint64_t parse_count(std::string_view text, std::string_view option);
double parse_real(std::string_view text, std::string_view option);
/// Parses a list of counts, such as "3200,3200" or "3200x3200".
Shape parse_counts(std::string_view text, std::string_view option);

using Assignment = std::pair<std::string, std::string>;
/// Splits each "NAME=TEXT" into its name and text. A repeated name is a UsageError.
std::vector<Assignment> parse_assignments(const std::vector<std::string>& items,
                                          std::string_view option);
/// Parses each "NAME=VALUE". A value is a number, true or false, a comma-separated list of those,
/// or JSON.
Record parse_values(const std::vector<std::string>& items, std::string_view option);
/// Parses the "FILTER[,WRAP]" of --sampler, such as "linear" or "nearest,repeat".
SamplerOptions parse_sampler(std::string_view words);

/// ShaderArguments holds the shader's path, a positional argument, and the compiler's options.
struct ShaderArguments {
    std::string path;
    std::string language;
    std::vector<std::string> defines;
    std::vector<std::string> include_dirs;
    SlangOptions slang;

    void declare(Arguments& arguments);
    ShaderOptions options() const;
    /// Compiles the shader, and prints the compiler's warnings.
    Shader load() const;
};

/// EntryArguments holds --entry and --constant.
struct EntryArguments {
    std::string name;
    std::vector<std::string> constant_items;

    void declare(Arguments& arguments);
    Record constants() const { return parse_values(constant_items, "--constant"); }
};

/// DeviceArgument holds --device.
struct DeviceArgument {
    std::string selector;

    void declare(Arguments& arguments);
    Device open() const { return Device::shared(selector); }
};

/// Describes the --check flag, which sets `checks`.
Argument check_argument(bool& checks);

/// KernelArguments holds every option needed to make a Kernel, and the values of --set.
struct KernelArguments {
    ShaderArguments shader;
    EntryArguments entry;
    DeviceArgument device;
    std::vector<std::string> set_items;
    bool checks = false;

    void declare(Arguments& arguments);
    /// Parses the options' values without opening a file, so that a malformed command line is
    /// reported before any other error.
    void check() const;
    /// Compiles the shader's file as it is at this moment, and makes a kernel with no bindings.
    Kernel build() const;
    Record values() const { return parse_values(set_items, "--set"); }
};

}  // namespace pumice::cli
