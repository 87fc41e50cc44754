#include "io/tables/csv_rows.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/bridge_spans.hpp"
#include "io/tables/csv_numbers.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::io {

extern "C" {
bool pumice_decode_text(BridgeSpan text, BridgeBytes* out);
bool pumice_csv_split(BridgeSpan text, char separator, BridgeBytes* out);
}

namespace {

using text::cat;

constexpr std::uint64_t max_csv_size = 1 << 30;
constexpr std::string_view line_ends = "\r\n";

/// Returns whether a line is a comment as NumPy writes one. A spreadsheet's "#N/A" is not.
bool is_comment(std::string_view text) { return text == "#" || text.starts_with("# "); }

/// Returns whether a cell reads as the name of a column, and not as a number that is missing or has
/// a unit or a mistake in it.
bool is_name(std::string_view cell) {
    constexpr std::array<std::string_view, 4> missing{"na", "n/a", "null", "none"};
    const auto is_letter = [](unsigned char code) {
        return (code | 32U) >= 'a' && (code | 32U) <= 'z';
    };
    const auto is_foreign = [](unsigned char code) { return code >= 0x80; };
    if (cell.empty() || std::string_view("0123456789+-.#").find(cell[0]) != cell.npos) return false;
    if (std::ranges::count(missing, text::lower(cell)) != 0) return false;
    return std::ranges::any_of(cell, is_letter) ||
           (std::ranges::any_of(cell, is_foreign) && cell.find_first_of("0123456789") == cell.npos);
}

bool is_header(const std::vector<std::string_view>& cells) {
    return std::ranges::any_of(cells, is_name) && std::ranges::none_of(cells, is_number_cell);
}

/// Removes the next line that is not blank or a comment from `text`, and returns it with a letter
/// in the place of all that is in quotes.
std::string take_unquoted_line(std::string_view& text) {
    while (!text.empty()) {
        std::string line;
        for (bool quoted = false; !text.empty(); text.remove_prefix(1)) {
            if (!quoted && line_ends.find(text[0]) != line_ends.npos) break;
            if (text[0] == '"' && !is_comment(line)) {
                quoted = !quoted;
                line += 'q';
            } else if (!quoted) {
                line += text[0];
            }
        }
        if (!text.empty()) text.remove_prefix(1);
        if (!text::trim(line).empty() && !is_comment(line)) return line;
    }
    return {};
}

/// Returns the names in a comment such as "# x,y", which is how NumPy writes a header.
std::vector<std::string_view> names_in_comment(std::vector<std::string_view> cells) {
    cells[0] = text::trim(cells[0].substr(1));
    if (cells[0].empty()) cells.erase(cells.begin());
    return cells;
}

}  // namespace

CsvRows::CsvRows(std::string_view bytes, std::string_view file_name, bool has_header)
    : file_name_(file_name) {
    if (bytes.size() > max_csv_size) {
        throw LimitError(cat("'", file_name_, "' takes ", text::byte_count(bytes.size()),
                             ", but the limit for CSV is ", text::byte_count(max_csv_size),
                             ". Use .npy for large arrays."));
    }
    const auto require = [&](bool succeeded, const BridgeBytes& message) {
        if (!succeeded) throw Error(cat("Cannot read '", file_name_, "': ", message.view(), "."));
    };
    require(pumice_decode_text({bytes.data(), bytes.size()}, &decoded_), decoded_);
    text_ = decoded_.view();
    if (text_.find('\0') != text_.npos)
        throw Error(
            cat("'", file_name_, "' is not text: it has zero bytes. Save it as UTF-8 CSV."));
    choose_separator();
    require(pumice_csv_split({text_.data(), text_.size()}, separator_, &records_), records_);
    find_table(has_header);
}

void CsvRows::choose_separator() {
    constexpr std::string_view hint = "sep=";
    const std::string_view top = text_.substr(0, text_.find_first_of(line_ends));
    if (top.size() == hint.size() + 1 && text::lower(top).starts_with(hint)) {
        separator_ = top.back();
        stated_ = true;
        text_.remove_prefix(top.size());
        return;
    }
    std::string_view rest = text_;
    const std::string first = take_unquoted_line(rest);
    // A comma comes last, since it may be a decimal mark or a part of a name.
    for (const char candidate : {'\t', ';', '|', ','}) {
        separator_ = candidate;
        if (first.find(candidate) != first.npos) return;
    }
    const bool named = is_name(text::trim(first)) && !is_number_cell(text::trim(first));
    const std::string numbers = named ? take_unquoted_line(rest) : first;
    if (text::trim(numbers).find(' ') != numbers.npos && numbers.find(',') == numbers.npos) {
        separator_ = ' ';
    } else if (named) {
        separator_ = ';';
        assumes_decimal_commas_ = numbers.find(',') != numbers.npos;
    }
}

void CsvRows::for_each_record(const std::function<void(const CsvRow&)>& visit) const {
    const char line_end = text_.find('\n') != text_.npos ? '\n' : '\r';
    CsvRow row{.line = 1};
    std::size_t counted = 0;
    for (std::string_view rest = records_.view(); !rest.empty();) {
        const std::size_t start =
            std::min(text_.find_first_not_of(line_ends, take_number(rest)), text_.size());
        row.line += std::ranges::count(text_.substr(counted, start - counted), line_end);
        counted = start;
        row.cells.clear();
        std::string_view cell;
        for (std::uint64_t count = take_number(rest); count > 0; --count) {
            cell = take_text(rest);
            if (separator_ != ' ' || !cell.empty()) row.cells.push_back(text::trim(cell));
        }
        // A quote that is never closed makes one cell of all the lines after it.
        if (rest.empty() && text::trim(cell).find(line_end) != cell.npos &&
            !text::trim(text_).ends_with('"')) {
            fail(row.line, "a quote is never closed. Close it, or remove it.");
        }
        row.length = row.cells.size();
        while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
        // A header may name its first column "#".
        row.is_comment = !row.cells.empty() && is_comment(row.cells[0]) &&
                         (row.cells[0] != "#" || row.cells.size() == 1 || separator_ == ' ') &&
                         !is_labelled_row(row);
        visit(row);
    }
}

bool CsvRows::is_labelled_row(const CsvRow& row) const {
    return header_line_ != 0 && row.line > header_line_ && separator_ != ' ' &&
           row.length >= width_ && row.cells.size() <= width_ &&
           !is_number_cell(text::trim(row.cells[0].substr(1))) &&
           std::ranges::any_of(row.cells, is_number_cell);
}

void CsvRows::find_table(bool has_header) {
    std::vector<std::string_view> comment;
    // The lines of the row that sets the width, of the last row, and of a gap below that.
    std::uint64_t width_line = 0, previous_line = 0, empty_line = 0;
    for_each_record([&](const CsvRow& row) {
        if (row.cells.empty()) {
            // A line of only spaces is no row, unless one cell is all that a row has.
            const bool is_row = width_ == 1 || row.length > 1;
            if (empty_line == 0 && width_line != 0 && is_row) empty_line = row.line;
            return;
        }
        const bool blank_above = width_ == 1 && row.line > previous_line + 1;
        if (empty_line == 0 && blank_above) empty_line = previous_line + 1;
        previous_line = row.line;
        if (row.is_comment) {
            if (width_line == 0) comment = names_in_comment(row.cells);
            return;
        }
        if (width_line == 0) {
            width_line = row.line;
            width_ = row.cells.size();
            const bool named_by_comment = comment.size() == width_ && is_header(comment);
            if (is_header(row.cells) || (has_header && !named_by_comment)) {
                header_ = row.cells;
                header_line_ = row.line;
                return;
            }
            if (named_by_comment) header_ = comment;
        }
        if (empty_line != 0) {
            fail(empty_line, height_ == 0
                                 ? "the row is empty. Remove it, and any title above the table."
                                 : "the row is empty, but others follow. Remove it, or fill it "
                                   "with numbers or nan.");
        }
        if (row.cells.size() > width_ || row.length < width_) {
            fail(row.line,
                 cat("the row has ", row.cells.size(), row.cells.size() == 1 ? " cell" : " cells",
                     ", but line ", width_line, " has ", width_,
                     ". Give each row as many, and remove any title above the table.",
                     separator_ == ',' ? " If commas are decimal marks, add a first line 'sep=;'."
                                       : ""));
        }
        ++height_;
    });
    if (height_ == 0) throw Error(cat("'", file_name_, "' has no rows of numbers."));
}

void CsvRows::for_each(const std::function<void(const CsvRow&)>& visit) const {
    bool before_header = header_line_ != 0;
    for_each_record([&](const CsvRow& row) {
        if (row.cells.empty() || row.is_comment) return;
        if (!std::exchange(before_header, false)) visit(row);
    });
}

void CsvRows::fail(std::uint64_t line, std::string_view problem) const {
    throw Error(cat("'", file_name_, "'", line == 0 ? "" : cat(", line ", line), ": ", problem));
}

std::string quoted_cell(std::string_view cell) {
    constexpr std::size_t longest = 40;
    return cat("'", text::printable(text::valid_utf8(cell.substr(0, longest))),
               cell.size() > longest ? "...'" : "'");
}

}  // namespace pumice::io
