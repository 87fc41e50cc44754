#include "compile/wgsl/naga_errors.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "support/text.hpp"

namespace pumice::compile::wgsl {
namespace {

/// Removes naga's internal handle numbers, as in "Expression [7] is invalid".
void drop_handles(std::string& message) {
    for (std::size_t at = 0; (at = message.find(" [", at)) != std::string::npos;) {
        const std::size_t end = message.find_first_not_of("0123456789", at + 2);
        if (end != std::string::npos && end > at + 2 && message[end] == ']') {
            message.erase(at, end + 1 - at);
        } else {
            ++at;
        }
    }
}

/// Rewrites in WGSL syntax the types that naga's validator prints in Rust's debug format.
void spell_types(std::string& message) {
    using Spelling = std::pair<std::string_view, std::string_view>;
    constexpr auto scalars = std::to_array<Spelling>({{"Bool, width: 1", "bool"},
                                                      {"Sint, width: 4", "i32"},
                                                      {"Uint, width: 4", "u32"},
                                                      {"Sint, width: 8", "i64"},
                                                      {"Uint, width: 8", "u64"},
                                                      {"Float, width: 2", "f16"},
                                                      {"Float, width: 4", "f32"},
                                                      {"Float, width: 8", "f64"}});
    constexpr auto sizes = std::to_array<Spelling>({{"Bi", "2"}, {"Tri", "3"}, {"Quad", "4"}});
    for (const auto& [kind, name] : scalars) {
        const std::string scalar = text::cat("Scalar { kind: ", kind, " }");
        text::replace_all(message, text::cat("Scalar(", scalar, ")"), name);
        for (const auto& [size, count] : sizes) {
            text::replace_all(message,
                              text::cat("Vector { size: ", size, ", scalar: ", scalar, " }"),
                              text::cat("vec", count, "<", name, ">"));
        }
        text::replace_all(message, scalar, name);
    }
}

/// Rewords a message of naga's in terms of the user's source.
std::string readable(std::string message) {
    drop_handles(message);
    const std::size_t flags = message.find("Type flags "), required = message.find("required");
    if (flags != std::string::npos && required != std::string::npos &&
        message.find("HOST_SHAREABLE") > required &&
        message.find("HOST_SHAREABLE") != std::string::npos) {
        message.replace(flags, std::string::npos,
                        "its type is not host-shareable, so a buffer cannot hold it. For a bool, "
                        "use a u32");
    }
    spell_types(message);
    // Drop the outer causes, since the quoted line and the caret already show the context.
    constexpr std::string_view context = "Expression is invalid: ";
    if (const std::size_t at = message.find(context); at != std::string::npos) {
        message.erase(0, at + context.size());
    }
    if (const std::size_t at = message.find("The `return` expression None does not match");
        at != std::string::npos) {
        message.replace(at, std::string::npos,
                        "it has a result type, but can end without returning a value");
    }
    text::replace_all(message, "The type of doesn't match the type stored in",
                      "the value's type differs from that of what it is assigned to");
    text::replace_all(message, "with (of type", "with a value (of type");
    text::replace_all(message, "and (of type", "and a value (of type");
    return message;
}

}  // namespace

std::string describe(const NagaError& error, const Modules& modules) {
    const auto at = [&](const NagaError::Label& label, std::string message, std::string severity) {
        return modules.describe(label.file, {.line = label.line,
                                             .column = label.column,
                                             .message = std::move(message),
                                             .severity = std::move(severity)});
    };
    std::string message = readable(error.message);
    if (std::ranges::count(error.notes, "Parser recursion limit exceeded") != 0) {
        message = "statements and expressions nest more than 199 deep. Name the parts with 'let'";
    }
    if (error.labels.empty()) return modules.describe(main_file, {.message = message});

    const NagaError::Label& first = error.labels.front();
    if (message.find(first.text) == std::string::npos) message += text::cat(" (", first.text, ")");
    std::string result = at(first, message, "error");
    for (const NagaError::Label& label : std::span(error.labels).subspan(1)) {
        if (!label.text.empty()) result += text::cat("\n", at(label, label.text, "note"));
    }
    for (const std::string& note : error.notes) result += text::cat("\n  note: ", note);
    return result;
}

}  // namespace pumice::compile::wgsl
