#include "io/tables/csv_numbers.hpp"

#include <algorithm>
#include <string>

#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::io {
namespace {

bool all_digits(std::string_view text) {
    return !text.empty() &&
           std::ranges::all_of(text, [](char letter) { return letter >= '0' && letter <= '9'; });
}

std::string_view without_sign(std::string_view cell) {
    return cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
}

}  // namespace

std::optional<Value> parse_cell(std::string_view cell) {
    if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
    if (is_integer_cell(cell)) {
        if (const auto number = text::parse_number<std::int64_t>(cell)) return *number;
        if (const auto number = text::parse_number<std::uint64_t>(cell)) return *number;
    }
    if (const auto number = text::parse_number<double>(cell)) return *number;
    std::string word = text::lower(cell);
    if (word == "true" || word == "false") return word == "true";
    std::ranges::replace(word, ',', '.');
    if (const auto number = text::parse_number<double>(word)) return *number;
    return std::nullopt;
}

bool is_number_cell(std::string_view cell) { return parse_cell(cell).has_value(); }

bool may_group_thousands(std::string_view cell) {
    cell = without_sign(cell);
    const std::size_t mark = cell.find_first_of(".,");
    return mark <= 3 && cell.size() == mark + 4 && cell[0] != '0' &&
           all_digits(cell.substr(0, mark)) && all_digits(cell.substr(mark + 1));
}

bool is_integer_cell(std::string_view cell) { return all_digits(without_sign(cell)); }

}  // namespace pumice::io
