#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <vector>

namespace pumice::text {
namespace {

/// Returns the Levenshtein distance between two strings.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j) {
            const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
            diagonal = row[j];
            row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

Piece::Piece(double number) {
    std::array<char, 32> digits{};
    number_.assign(digits.data(),
                   std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

std::string join_pieces(std::initializer_list<Piece> pieces) {
    std::string text;
    for (const Piece& piece : pieces) text += piece.view();
    return text;
}

std::string join(std::span<const std::string> items, std::string_view separator) {
    std::string text;
    for (const std::string& item : items) {
        if (&item != items.data()) text += separator;
        text += item;
    }
    return text;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> fields(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> parts;
    for (;;) {
        const std::size_t end = text.find_first_of(separators);
        parts.push_back(trim(text.substr(0, end)));
        if (end == std::string_view::npos) return parts;
        text.remove_prefix(end + 1);
    }
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> parts;
    for (const std::string_view part : fields(text, separators)) {
        if (!part.empty()) parts.emplace_back(part);
    }
    return parts;
}

std::string byte_count(std::uint64_t bytes) {
    if (bytes < 1024) return cat(bytes, bytes == 1 ? " byte" : " bytes");
    auto amount = static_cast<double>(bytes);
    const char* unit = "";
    for (const char* next : {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}) {
        if (amount < 1024) break;
        amount /= 1024;
        unit = next;
    }
    const double rounded = std::round(amount * 100) / 100;
    // A size just past a limit must not read the same as the limit.
    if (rounded != amount) return cat(rounded, unit, " (", bytes, " bytes)");
    return cat(rounded, unit);
}

std::string suggestion(std::string_view name, std::span<const std::string> known) {
    constexpr std::size_t longest_compared = 256;
    if (name.size() > longest_compared) return {};
    const std::string* best = nullptr;
    std::size_t best_distance = ((name.size() + 1) / 3) + 1;
    for (const std::string& candidate : known) {
        if (candidate.size() > longest_compared) continue;
        const std::size_t distance = edit_distance(lower(name), lower(candidate));
        if (distance < best_distance) {
            best = &candidate;
            best_distance = distance;
        }
    }
    return best != nullptr ? cat(" Did you mean '", *best, "'?") : std::string();
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& letter : result) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
}

std::string_view without_bom(std::string_view text) {
    constexpr std::string_view bom = "\xEF\xBB\xBF";
    return text.starts_with(bom) ? text.substr(bom.size()) : text;
}

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
    for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos;) {
        text.replace(at, old.size(), replacement);
        at += replacement.size();
    }
}

}  // namespace pumice::text
