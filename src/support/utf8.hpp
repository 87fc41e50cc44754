#pragma once

#include <string>
#include <string_view>

namespace pumice::text {

/// Returns `bytes` with '?' in place of each byte that is not part of a valid UTF-8 character.
std::string valid_utf8(std::string_view bytes);
/// Returns `text` with '?' in place of each control character except tab and newline, so that it is
/// safe to print to a terminal.
std::string printable(std::string_view text);

/// Returns whether `byte` is anything but a UTF-8 continuation byte.
constexpr bool starts_character(char byte) {
    return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80;
}

}  // namespace pumice::text
