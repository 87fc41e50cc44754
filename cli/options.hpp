#pragma once

// The options that several commands share, and the forms of their values. A value that has the
// wrong form is a UsageError that names `option`.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "command.hpp"
#include "pumice/error.hpp"
#include "pumice/kernel.hpp"

namespace pumice::cli {

/// The result of `parse`, for which an Error is a fault of the command line.
template <class Parse>
auto as_usage(std::string_view option, const Parse& parse) {
    try {
        return parse();
    } catch (const Error& error) {
        throw UsageError(std::string(option) + ": " + error.what());
    }
}

std::uint64_t parse_count(std::string_view text, std::string_view option);
double parse_real(std::string_view text, std::string_view option);
/// "3200,3200" or "3200x3200".
Shape parse_counts(std::string_view text, std::string_view option);

using Assignment = std::pair<std::string, std::string>;
/// Splits each "NAME=TEXT". No name may come twice.
std::vector<Assignment> parse_assignments(const std::vector<std::string>& items,
                                          std::string_view option);
/// Each "NAME=VALUE", where a value is a number, true or false, several with commas, or JSON.
Record parse_values(const std::vector<std::string>& items, std::string_view option);

/// The shader's file, which is the next positional argument, with the compilers' options.
struct ShaderArguments {
    std::string path;
    std::string language;
    std::vector<std::string> defines;
    std::vector<std::string> include_dirs;
    SlangOptions slang;

    void declare(Arguments& arguments);
    ShaderOptions options() const;
    /// Also prints the compiler's warnings.
    Shader load() const;
};

/// --entry and --constant.
struct EntryArguments {
    std::string name;
    std::vector<std::string> constant_items;

    void declare(Arguments& arguments);
    Record constants() const { return parse_values(constant_items, "--constant"); }
};

/// --device.
struct DeviceArgument {
    std::string selector;

    void declare(Arguments& arguments);
    Device open() const { return Device::shared(selector); }
};

/// --check.
Argument check_argument(bool& checks);

/// All of the above, and --set.
struct KernelArguments {
    ShaderArguments shader;
    EntryArguments entry;
    DeviceArgument device;
    std::vector<std::string> set_items;
    bool checks = false;

    void declare(Arguments& arguments);
    /// Throws any UsageError now, before a file can give an Error.
    void check() const;
    /// Loads the shader anew. The kernel has no bindings yet.
    Kernel build() const;
    Record values() const { return parse_values(set_items, "--set"); }
};

}  // namespace pumice::cli
