#include "testfile/parse/tokens.hpp"

#include <bit>
#include <utility>

#include "pumice/array.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using text::cat;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool starts_number(std::string_view text) {
    take(text, ".");
    return !text.empty() && is_digit(text[0]);
}

std::size_t token_length(std::string_view text) {
    if (!starts_number(text)) return std::max<std::size_t>(take_word(text).size(), 1);
    const bool hexadecimal = text::lower(text.substr(0, 2)) == "0x";
    std::size_t length = 1;
    for (; length < text.size(); ++length) {
        const char letter = text[length];
        const bool exponent_sign = !hexadecimal && (letter == '-' || letter == '+') &&
                                   (text[length - 1] == 'e' || text[length - 1] == 'E');
        if (!is_identifier_char(letter) && letter != '.' && !exponent_sign) break;
    }
    return length;
}

std::optional<std::uint64_t> parse_integer(std::string_view token) {
    const std::string lower = text::lower(token);
    std::string_view digits = lower;
    if (digits.ends_with('u')) digits.remove_suffix(1);
    const int base = take(digits, "0x") ? 16 : 10;
    return parse_number<std::uint64_t>(digits, base);
}

std::optional<double> parse_real(std::string_view token) {
    if (token.find_last_of("fFhH") == token.size() - 1) token.remove_suffix(1);
    return parse_number<double>(token);
}

std::uint32_t half_bits(double value) {
    std::uint16_t bits = 0;
    Array::view(&value, scalar_type(Scalar::f64), {})
        .copy_to(Array::view(&bits, scalar_type(Scalar::f16), {}));
    return bits;
}

}  // namespace

std::string_view Tokens::advance() {
    rest_ = trim(rest_);
    if (rest_.starts_with("//")) rest_ = {};
    const std::string_view token = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
    rest_.remove_prefix(token.size());
    return std::exchange(current_, token);
}

std::string_view Tokens::peek_second() const { return Tokens(rest_).peek(); }

bool Tokens::at_word() const { return !done() && is_identifier_char(current_[0]) && !at_number(); }

bool Tokens::at_number() const { return current_ == "-" || starts_number(current_); }

bool Tokens::accept(std::string_view token) {
    if (current_ != token) return false;
    advance();
    return true;
}

void Tokens::expect(std::string_view token) {
    if (!accept(token)) unexpected(cat("'", token, "'"));
}

std::string Tokens::word() {
    if (!at_word()) unexpected("a name");
    return std::string(advance());
}

std::uint64_t Tokens::count(std::string_view what, std::uint64_t limit) {
    const std::optional<std::uint64_t> number = parse_integer(current_);
    if (!number || *number > limit) unexpected(cat(what, " from 0 to the limit of ", limit));
    advance();
    return *number;
}

std::uint32_t Tokens::bits() {
    const bool negative = accept("-");
    if (const std::optional<std::uint64_t> whole = parse_integer(current_)) {
        if (*whole > (negative ? std::uint64_t{1} << 31 : UINT32_MAX))
            unexpected("a 32-bit number (a 64-bit one takes two items)");
        advance();
        return static_cast<std::uint32_t>(negative ? 0 - *whole : *whole);
    }
    if (current_.find_first_of(".eEfFhH") == std::string_view::npos) unexpected("a 32-bit number");
    const bool half = current_.ends_with('h') || current_.ends_with('H');
    // A number at or above these bounds would round to infinity.
    if (parse_real(current_) >= (half ? 0x1.ffep15 : 0x1.ffffffp127))
        unexpected(half ? "a half of at most 65504" : "a float of at most 3.4e38");
    const double value = negative ? -real() : real();
    return half ? half_bits(value) : std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

std::uint64_t Tokens::wide_bits() const {
    Tokens ahead = *this;
    const bool negative = ahead.accept("-");
    if (const auto whole = parse_integer(ahead.current_)) return negative ? 0 - *whole : *whole;
    return std::bit_cast<std::uint64_t>(negative ? -ahead.real() : ahead.real());
}

double Tokens::real() {
    const bool negative = accept("-");
    const std::optional<double> value =
        starts_number(current_) ? parse_real(current_) : std::nullopt;
    if (!value) unexpected("a number");
    advance();
    return negative ? -*value : *value;
}

void Tokens::unexpected(std::string_view wanted) const {
    throw Error(cat("expected ", wanted, ", but found ",
                    done() ? "the end of the line" : cat("'", excerpt(current_), "'"), "."));
}

}  // namespace pumice::testfile
