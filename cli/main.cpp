// Parses the command line with CLI11, runs the chosen Command, and turns errors into exit statuses.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <iterator>
#include <new>
#include <ranges>

#include "command.hpp"
#include "interrupt.hpp"
#include "options.hpp"
#include "output.hpp"
#include "platform/command_line.hpp"
#include "platform/terminal.hpp"
#include "pumice/testing.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

constexpr int error_status = 1;
constexpr int usage_status = 2;
constexpr std::string_view prefix = "pumice: ";

struct Entry {
    const char* name;
    const char* summary;
    std::unique_ptr<Command> command;
};

/// Lists every command, in the order of the help.
std::vector<Entry> commands() {
    std::vector<Entry> all;
    all.push_back({"run", "Run a compute shader on .npy and JSON files", run_command()});
    all.push_back({"test", "Run the //TEST lines of shader files", test_command()});
    all.push_back({"apply", "Run an image shader on a picture of any size", apply_command()});
    all.push_back({"play", "Play a shader in a window, or save its frames", play_command()});
    all.push_back(
        {"inspect", "Show a shader's entry points, resources and layouts", inspect_command()});
    all.push_back({"compile", "Check a shader, and write its SPIR-V", compile_command()});
    all.push_back(
        {"devices", "List the devices, with their limits and features", devices_command()});
    return all;
}

/// An OptionAdder registers one Argument with CLI11. It has an overload for each type of target.
struct OptionAdder {
    CLI::App& app;
    const Argument& argument;

    CLI::Option* operator()(bool* target) const {
        return app.add_flag(argument.names, *target, argument.help);
    }
    CLI::Option* operator()(std::vector<std::string>* target) const {
        // The lists that are no options are those of files.
        const bool has_files = !argument.names.starts_with('-');
        const auto keep = [target, has_files](const CLI::results_t& values) {
            for (const std::string& value : values) {
                std::ranges::copy(
                    has_files ? platform::expand_wildcards(value) : std::vector{value},
                    std::back_inserter(*target));
            }
            return true;
        };
        CLI::Option* option = app.add_option(argument.names, keep, argument.help)->take_all();
        return option->get_positional() ? option->expected(1, -1)->allow_extra_args() : option;
    }
    CLI::Option* operator()(std::optional<std::string>* target) const {
        return app.add_flag(argument.names)
            ->description(argument.help)
            ->option_text(argument.placeholder)
            ->each([target](const std::string& value) { *target = value == "true" ? "" : value; });
    }
    template <class T>
    CLI::Option* operator()(T* target) const {
        const std::string name = argument.names.substr(argument.names.rfind(',') + 1);
        // An empty name, as from an unset shell variable, would look like an omitted option.
        const bool needs_text = argument.placeholder == "FILE";
        const auto keep = [target, name, needs_text](const CLI::results_t& values) {
            if (needs_text && values.back().empty())
                throw UsageError(text::cat(name, ": the name of the file is empty."));
            if constexpr (std::is_same_v<T, std::string>) {
                *target = values.back();
            } else if constexpr (std::is_same_v<T, std::optional<double>>) {
                *target = parse_real(values.back(), name);
            } else {
                *target = parse_count(values.back(), name);
            }
            return true;
        };
        return app.add_option(argument.names, keep, argument.help);
    }
};

void declare(CLI::App& app, const Entry& entry) {
    CLI::App& subcommand = *app.add_subcommand(entry.name, entry.summary);
    Arguments arguments;
    entry.command->declare(arguments);
    for (Argument& argument : arguments) {
        const bool optional = argument.names.starts_with('[');
        if (optional) argument.names = argument.names.substr(1, argument.names.size() - 2);
        CLI::Option* option = std::visit(OptionAdder{subcommand, argument}, argument.target);
        option->type_name(argument.placeholder)->required(option->get_positional() && !optional);
    }
}

/// Returns the arguments in reverse, as CLI11 takes them, with a file that follows --profile joined
/// to it. The parser would otherwise have to take any next argument, such as the shader, for that.
std::vector<std::string> arguments_to_parse(const std::vector<std::string>& given) {
    std::vector<std::string> words;
    for (const std::string& word : std::views::reverse(given)) {
        if (word == "--profile" && !words.empty() && !words.back().starts_with('-') &&
            extension_of(words.back()) == ".json") {
            words.back().insert(0, "--profile=");
        } else {
            words.push_back(word);
        }
    }
    return words;
}

int dispatch(const std::vector<std::string>& words) {
    if (words.size() == 1 && words[0] == test_worker_argument) serve_tests();
    CLI::App app("Runs a compute shader on your data.", "pumice");
    app.set_version_flag("--version", "pumice " PUMICE_VERSION);
    app.require_subcommand(0, 1);
    const std::vector<Entry> entries = commands();
    for (const Entry& entry : entries) declare(app, entry);
    try {
        app.parse(arguments_to_parse(words));
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        std::string_view message = error.what();
        if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
        throw UsageError(std::string(message));
    }
    for (const Entry& entry : entries) {
        if (!app.got_subcommand(entry.name)) continue;
        const int status = entry.command->run();
        cli::check_interrupt();  // Ctrl-C may have come during the last rename.
        return status;
    }
    print_error(app.help());
    return usage_status;
}

}  // namespace
}  // namespace pumice::cli

int main(int argc, char** argv) {
    using namespace pumice;
    using namespace pumice::cli;
    try {
        return dispatch(platform::start_command(argc, argv));
    } catch (const Interrupted&) {
        platform::obey_stop_request();
    } catch (const UsageError& error) {
        print_error(text::cat(prefix, error.what(), "\nSee --help."));
        return usage_status;
    } catch (const std::bad_alloc&) {
        print_error(text::cat(prefix, "Out of host memory."));
    } catch (const std::exception& error) {
        print_error(text::cat(prefix, error.what()));
    }
    return error_status;
}
