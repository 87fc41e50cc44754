#pragma once

// Helpers for parsing identifiers and numbers in text.

#include <charconv>
#include <optional>
#include <string_view>

namespace pumice::text {

/// Returns whether `letter` is an ASCII letter, a digit or an underscore.
constexpr bool is_identifier_char(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
}

/// Parses the whole of `text` as a number, in an optional base. Returns nothing if the text is not
/// a number, or if the number does not fit.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
    Number number{};
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, base...);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return number;
}

}  // namespace pumice::text
