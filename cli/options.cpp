#include "options.hpp"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "output.hpp"
#include "pumice/error.hpp"
#include "pumice/json.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// Parses the whole of `text` as a number, which may start with a plus sign.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
    if (text.starts_with('+')) text.remove_prefix(1);
    return text::parse_number<Number>(text, base...);
}

std::optional<Value> parse_scalar(std::string_view text) {
    const std::string word = text::lower(text);
    if (word == "true" || word == "false") return word == "true";
    if (const auto number = parse_number<std::int64_t>(word)) return *number;
    const bool hexadecimal = word.starts_with("0x");
    if (const auto number =
            parse_number<std::uint64_t>(text.substr(hexadecimal ? 2 : 0), hexadecimal ? 16 : 10)) {
        return *number;
    }
    if (const auto number = parse_number<double>(word)) return *number;
    return std::nullopt;
}

Value parse_value(std::string_view text, const std::string& what) {
    if (text.starts_with('[') || text.starts_with('{')) {
        try {
            return parse_json(text, what);
        } catch (const Error& error) {
            throw UsageError(error.what());
        }
    }
    List items;
    for (const std::string_view item : text::fields(text, ",")) {
        const std::optional<Value> scalar = parse_scalar(item);
        if (!scalar) {
            throw UsageError(text::cat(what, ": '", item,
                                       "' is not a number. Give a number, true or false, several "
                                       "of these with commas between, or JSON."));
        }
        items.push_back(*scalar);
    }
    return items.size() == 1 ? items.front() : Value(std::move(items));
}

}  // namespace

std::uint64_t parse_count(std::string_view text, std::string_view option) {
    if (const auto count = parse_number<std::uint64_t>(text)) return *count;
    throw UsageError(text::cat(option, ": '", text, "' is not a whole number from 0 to 2^64 - 1."));
}

double parse_real(std::string_view text, std::string_view option) {
    if (const auto number = parse_number<double>(text)) return *number;
    throw UsageError(text::cat(option, ": '", text, "' is not a number."));
}

Shape parse_counts(std::string_view text, std::string_view option) {
    Shape counts;
    // Refuse the hexadecimal "0x10", rather than read it as 0 by 10.
    for (const std::string_view item : text::fields(text, text.starts_with("0x") ? "," : ",x")) {
        counts.push_back(parse_count(item, option));
    }
    return counts;
}

std::vector<Assignment> parse_assignments(const std::vector<std::string>& items,
                                          std::string_view option) {
    std::vector<Assignment> assignments;
    std::unordered_set<std::string_view> names;
    for (const std::string_view item : items) {
        const std::size_t sign = item.find('=');
        if (sign == 0 || sign >= item.size() - 1) {
            throw UsageError(
                text::cat(option, " takes a name, '=' and a value, not '", item, "'."));
        }
        const std::string_view name = text::trim(item.substr(0, sign));
        if (!names.insert(name).second)
            throw UsageError(text::cat(option, " names '", name, "' twice."));
        assignments.emplace_back(name, item.substr(sign + 1));
    }
    return assignments;
}

Record parse_values(const std::vector<std::string>& items, std::string_view option) {
    Record values;
    for (const auto& [name, value] : parse_assignments(items, option)) {
        values.emplace_back(name, parse_value(text::trim(value), text::cat(option, " ", name)));
    }
    return values;
}

SamplerOptions parse_sampler(std::string_view words) {
    const std::size_t comma = words.find(',');
    return parse_or_usage_error("--sampler", [&] {
        return SamplerOptions{.filter = filter_named(words.substr(0, comma)),
                              .wrap = comma == std::string_view::npos
                                          ? Wrap::clamp
                                          : wrap_named(words.substr(comma + 1))};
    });
}

void ShaderArguments::declare(Arguments& arguments) {
    arguments.push_back({"shader", "FILE", &path, "WGSL, GLSL, Slang, HLSL or SPIR-V"});
    arguments.push_back({"--language", "NAME", &language, "If the file's extension does not say"});
    arguments.push_back(
        {"-D,--define", "NAME[=TEXT]", &defines, "Define a macro, by default as 1"});
    arguments.push_back({"-I,--include-dir", "DIR", &include_dirs, "Look for includes here too"});
    arguments.push_back({"--slang-arg", "ARG", &slang.arguments, "One argument as for slangc"});
    arguments.push_back({"--slang-entry", "NAME", &slang.entry_points,
                         "Compile only this function, such as 'scale<float, 4>'"});
    arguments.push_back({"--specialize", "TYPE", &slang.specialize,
                         "For Slang's next global type or interface parameter"});
    arguments.push_back({"--specialize-entry", "TYPE", &slang.specialize_entry,
                         "For the entry point's next generic or interface parameter"});
    arguments.push_back({"--conformance", "TYPE:INTERFACE[=ID]", &slang.conformances,
                         "Link a Slang type for dynamic dispatch"});
}

ShaderOptions ShaderArguments::options() const {
    ShaderOptions options{.include_dirs = {include_dirs.begin(), include_dirs.end()},
                          .slang = slang};
    for (const std::string& define : defines) {
        const std::size_t sign = define.find('=');
        if (define.empty() || sign == 0)
            throw UsageError(text::cat("--define takes NAME or NAME=TEXT, not '", define, "'."));
        options.defines[define.substr(0, sign)] =
            sign == std::string::npos ? "1" : define.substr(sign + 1);
    }
    if (!language.empty())
        options.language =
            parse_or_usage_error("--language", [&] { return language_named(language); });
    return options;
}

Shader ShaderArguments::load() const {
    Shader shader = Shader::load(path, options());
    if (!shader.interface().warnings.empty()) print_error(shader.interface().warnings);
    return shader;
}

void EntryArguments::declare(Arguments& arguments) {
    arguments.push_back({"--entry", "NAME", &name, "The entry point, if there are several"});
    arguments.push_back(
        {"--constant", "NAME=VALUE", &constant_items, "Set a specialization or override constant"});
}

void DeviceArgument::declare(Arguments& arguments) {
    arguments.push_back({"--device", "DEVICE", &selector, "An index, gpu, cpu, or part of a name"});
}

Argument check_argument(bool& checks) {
    return {"--check", "", &checks, "Fail if the shader reaches out of bounds, and say where"};
}

void KernelArguments::declare(Arguments& arguments) {
    shader.declare(arguments);
    entry.declare(arguments);
    device.declare(arguments);
    arguments.push_back({"--set", "NAME=VALUE", &set_items,
                         "Bind a number, a list such as 1,2,3, or JSON. NAME may be a path"});
    arguments.push_back(check_argument(checks));
}

void KernelArguments::check() const {
    shader.options();
    entry.constants();
    values();
}

Kernel KernelArguments::build() const {
    const Record constants = entry.constants();
    const Shader loaded = shader.load();
    return Kernel(
        loaded,
        {.entry = entry.name, .constants = constants, .device = device.open(), .checked = checks});
}

}  // namespace pumice::cli
