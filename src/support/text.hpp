#pragma once

// The pieces that messages are made of.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::text {

/// One argument of `cat`: text or a number.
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

/// The arguments, one after another.
template <class... Pieces>
std::string cat(const Pieces&... pieces) {
    return join_pieces({Piece(pieces)...});
}

std::string join(std::span<const std::string> items, std::string_view separator = ", ");
/// Without the white space at its ends.
std::string_view trim(std::string_view text);
/// The parts between any of the separators, trimmed.
std::vector<std::string_view> fields(std::string_view text, std::string_view separators);
/// Those that are not empty.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// "12 bytes", "140 MiB", "1.5 GiB".
std::string byte_count(std::uint64_t bytes);
/// " Did you mean 'radius'?" if one of `known` is close to `name`, else nothing.
std::string suggestion(std::string_view name, std::span<const std::string> known);
/// ASCII letters only.
std::string lower(std::string_view text);
std::string_view without_bom(std::string_view text);
void replace_all(std::string& text, std::string_view old, std::string_view replacement);

}  // namespace pumice::text
