#pragma once

// The interface of a command of the `pumice` program, such as `pumice run`.
//
// To add a flag or an option to a command:
//   1. In the command's file (run.cpp for `pumice run`), add a member variable to its class.
//   2. Append an Argument for it in the class's `declare`, and read the variable in `run`:
//          arguments.push_back({"--json", "", &json_, "Print JSON instead of tables"});
//      An option that several commands share goes in one of the structs of options.hpp instead.
//   3. Describe it in docs/cli.md (docs/testing.md for `pumice test`), and test it in
//      tests/python/cli.
//
// To add a command:
//   1. Derive a class from Command in a new file here; CMake finds it. compile.cpp is a short
//      example.
//   2. Declare its factory function below, and add it to `commands()` in main.cpp.
//
// Only main.cpp includes the argument parser, CLI11, which is slow to compile.

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace pumice::cli {

/// A UsageError says that the command line itself is malformed, whatever its files hold. The
/// program then exits with status 2, whereas a pumice::Error gives status 1.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// An Argument describes one flag, option or positional argument, and the variable that receives
/// it.
struct Argument {
    /// An option's names, such as "-o,--output". A bare word names a positional argument, which is
    /// required unless the word is in brackets: "[output]".
    std::string names;
    /// What the help shows for the value, such as "NAME=FILE". With "FILE", an empty value is
    /// refused.
    std::string placeholder;
    /// The variable's type decides how the value is parsed. A bool makes a flag, and a vector makes
    /// an option that may be repeated. An optional string makes a flag that may name a file: after
    /// an equals sign, or as the next argument if that ends in ".json". Without one it is empty.
    std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<std::uint64_t>*,
                 std::optional<double>*, std::optional<std::string>*>
        target;
    std::string help;
};
using Arguments = std::vector<Argument>;

/// A Command is one subcommand. Its members hold the values of its arguments.
class Command {
public:
    virtual ~Command() = default;
    /// Appends the command's arguments. Positional ones are matched in this order.
    virtual void declare(Arguments& arguments) = 0;
    /// Does the work, once the arguments have been parsed, and returns the exit status.
    virtual int run() = 0;
};

std::unique_ptr<Command> run_command();
std::unique_ptr<Command> apply_command();
std::unique_ptr<Command> play_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> compile_command();
std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> test_command();

/// `pumice test` starts its worker processes by running this program with only this argument.
constexpr const char* test_worker_argument = "test-worker";

}  // namespace pumice::cli
