#include "io/number_text.hpp"

#include <array>
#include <charconv>

#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

using text::cat;

template <class T>
std::string shortest_digits(T value) {
    std::array<char, 32> digits{};
    std::string text(digits.data(),
                     std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
    if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
    return text;
}

}  // namespace

std::string exact_digits(double value) { return shortest_digits(value); }

std::string exact_digits(float value) {
    // Readers parse a double and then round it to float, which changes a very few values. Those
    // are written with the digits of a double.
    const std::string digits = shortest_digits(value);
    const bool exact = static_cast<float>(text::parse_number<double>(digits).value_or(0)) == value;
    return exact ? digits : shortest_digits(double{value});
}

std::string quote_nonfinite_numbers(std::string_view text) {
    std::string result;
    bool in_string = false;
    while (!text.empty()) {
        std::size_t length = in_string && text[0] == '\\' ? 2 : 1;
        if (text[0] == '"') in_string = !in_string;
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
            if (!in_string && text.starts_with(word)) length = word.size();
        }
        const std::string_view piece = text.substr(0, length);
        result += !in_string && length > 1 ? cat('"', piece, '"') : piece;
        text.remove_prefix(piece.size());
    }
    return result;
}

}  // namespace pumice::io
