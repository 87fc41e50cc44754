#pragma once

// Words and numbers in text.

#include <charconv>
#include <optional>
#include <string_view>

namespace pumice::text {

/// An ASCII letter, a digit or an underscore.
constexpr bool is_word_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_';
}

/// The number that the whole of `text` spells.
template <class Number, class... Base>
std::optional<Number> number_in(std::string_view text, Base... base) {
    Number number{};
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, base...);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return number;
}

}  // namespace pumice::text
