#pragma once

// Loads what `--in NAME=SOURCE` names. A source is a file, or "-" for standard input, and may go on
// with a colon and a choice: "data.npz:weights", "table.csv:x,y" or "scan.raw:uint16,512,512".

#include <span>
#include <string>
#include <string_view>

#include "options.hpp"
#include "pumice/function.hpp"
#include "pumice/image_files.hpp"
#include "pumice/kernel.hpp"

namespace pumice::cli {

struct InputOptions {
    /// How a picture is read. That is any file whose extension is not that of a data file.
    ReadImageOptions reading{};
    /// The items of --out. It is an error if one would replace the source with only a part of it.
    std::span<const Assignment> outputs{};
};

/// Throws a UsageError if the source is malformed, or has the extension of no data file or picture.
void check_source(std::string_view source);

/// Loads a source as the value of a kernel's parameter, or of a function's argument or resource.
/// Standard input is read once, and gives the same value at each call.
Value load_input(const Kernel& kernel, const Assignment& input, const InputOptions& options = {});
Value load_input(const Function& function, const Assignment& input,
                 const InputOptions& options = {});

}  // namespace pumice::cli
