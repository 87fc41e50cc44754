#pragma once

#include <string>
#include <string_view>

namespace pumice::text {

/// The text, with '?' for each byte that is no part of a UTF-8 character.
std::string valid_utf8(std::string_view bytes);
/// With '?' for each control character but tab and newline, since a terminal would obey those.
std::string printable(std::string_view text);

constexpr bool starts_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80;
}

}  // namespace pumice::text
