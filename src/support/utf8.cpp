#include "support/utf8.hpp"

#include <array>
#include <bit>
#include <cstdint>

namespace pumice::text {
namespace {

/// Returns the length in bytes of the UTF-8 character that `text` starts with, or 0 if it is
/// malformed.
std::size_t character_length(std::string_view text) {
    const auto first = static_cast<std::uint8_t>(text[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(first));
    if (length == 0) return 1;
    if (length == 1 || length > 4 || length > text.size()) return 0;
    std::uint32_t code = first & (0x7fU >> length);
    for (const char next : text.substr(1, length - 1)) {
        if (starts_character(next)) return 0;
        code = (code << 6U) | (static_cast<std::uint8_t>(next) & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least.at(length) && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
    std::string text(bytes);
    for (std::size_t at = 0; at < bytes.size();) {
        const std::size_t length = character_length(bytes.substr(at));
        if (length == 0) text[at++] = '?';
        at += length;
    }
    return text;
}

std::string printable(std::string_view text) {
    std::string result;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if (result.ends_with('\xC2') && (byte & 0xE0) == 0x80) {
            result.back() = '?';  // The control characters U+0080 to U+009F.
        } else {
            result += (byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7F ? '?' : letter;
        }
    }
    return result;
}

}  // namespace pumice::text
