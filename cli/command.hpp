#pragma once

// What a command of the `pumice` program is made of. Only main.cpp sees the argument parser, which
// is slow to compile.

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace pumice::cli {

/// The command line is wrong, whatever the files hold. The exit status is 2; for an Error it is 1.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One argument of a command, and the variable that receives it.
struct Argument {
    /// "-o,--output" for an option. A bare word is a positional argument, which must be given
    /// unless it stands in brackets.
    std::string names;
    /// What the help shows for the value, such as "NAME=FILE".
    std::string placeholder;
    /// A bool makes a flag, and a vector an option that may be repeated.
    std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<std::uint64_t>*,
                 std::optional<double>*>
        target;
    std::string help;
};
using Arguments = std::vector<Argument>;

class Command {
public:
    virtual ~Command() = default;
    virtual void declare(Arguments& arguments) = 0;
    /// Returns the exit status.
    virtual int run() = 0;
};

std::unique_ptr<Command> run_command();
std::unique_ptr<Command> apply_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> compile_command();
std::unique_ptr<Command> devices_command();
std::unique_ptr<Command> test_command();

/// The only argument of the processes that `pumice test` starts.
constexpr const char* test_worker_word = "test-worker";

}  // namespace pumice::cli
