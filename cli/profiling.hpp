#pragma once

#include <optional>
#include <string>

#include "command.hpp"
#include "pumice/profile.hpp"

namespace pumice::cli {

struct OutputArguments;

/// ProfileArgument holds --profile, and measures the work of a command if that is given.
class ProfileArgument {
public:
    void declare(Arguments& arguments);
    /// Checks that the trace can be written, and that its file is not one of the `outputs`.
    void prepare(const OutputArguments& outputs) const;

    void start(const Device& device);
    /// Prints the table on standard error, and saves the trace if a file was named.
    void report();

private:
    std::optional<std::string> trace_;
    std::optional<Profile> profile_;
};

}  // namespace pumice::cli
