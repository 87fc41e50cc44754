#pragma once

// String helpers, mostly for building error messages.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::text {

/// A Piece is one argument of `cat`: text, or a number converted to text.
class Piece {
public:
    // NOLINTBEGIN(google-explicit-constructor)
    Piece(const char* text) : view_(text) {}
    Piece(std::string_view text) : view_(text) {}
    Piece(const std::string& text) : view_(text) {}
    Piece(char letter) : number_(1, letter) {}
    Piece(double number);
    template <std::integral T>
    Piece(T number) : number_(std::to_string(number)) {}
    // NOLINTEND(google-explicit-constructor)

    std::string_view view() const { return number_.empty() ? view_ : number_; }

private:
    std::string_view view_;
    std::string number_;
};

std::string join_pieces(std::initializer_list<Piece> pieces);

/// Concatenates its arguments, which may be strings, characters and numbers.
template <class... Pieces>
std::string cat(const Pieces&... pieces) {
    return join_pieces({Piece(pieces)...});
}

std::string join(std::span<const std::string> items, std::string_view separator = ", ");
/// Returns `text` without leading and trailing white space.
std::string_view trim(std::string_view text);
/// Splits `text` at any character of `separators`, and trims each part. Empty parts are kept.
std::vector<std::string_view> fields(std::string_view text, std::string_view separators);
/// Splits `text` as `fields` does, but drops the empty parts.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// Formats a size for a message: "12 bytes", "140 MiB", "1.5 GiB".
std::string byte_count(std::uint64_t bytes);
/// Returns a sentence such as " Did you mean 'radius'?" if one of `known` is close to `name`, and
/// an empty string otherwise.
std::string suggestion(std::string_view name, std::span<const std::string> known);
/// Returns `text` with its ASCII letters in lower case.
std::string lower(std::string_view text);
/// Returns `text` without a leading UTF-8 byte order mark.
std::string_view without_bom(std::string_view text);
void replace_all(std::string& text, std::string_view old, std::string_view replacement);

}  // namespace pumice::text
