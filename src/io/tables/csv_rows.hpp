#pragma once

// Divides CSV text into a header and rows of cells: all that can be done without knowing what the
// numbers are for.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/bridge.hpp"

namespace pumice::io {

/// A CsvRow is a record with its cells, which have no quotes and no white space around them. Empty
/// cells at its end are left out.
struct CsvRow {
    std::uint64_t line = 0;
    std::vector<std::string_view> cells{};
    /// The number of cells, with the empty ones at the end.
    std::size_t length = 0;
    bool is_comment = false;
};

class CsvRows {
public:
    /// The first row is the header if it has a name and no number, or if `has_header`.
    CsvRows(std::string_view bytes, std::string_view file_name, bool has_header);

    char separator() const { return separator_; }
    /// Returns whether a first line such as "sep=;" gives the separator.
    bool separator_is_stated() const { return stated_; }
    /// Returns whether the text is taken as one column with decimal commas, for want of a separator
    /// in its header.
    bool assumes_decimal_commas() const { return assumes_decimal_commas_; }

    /// Returns the names of the columns, or nothing.
    const std::vector<std::string_view>& header() const { return header_; }
    std::uint64_t width() const { return width_; }
    std::uint64_t height() const { return height_; }

    /// Calls `visit` for each row below the header. No row has more cells than `width`.
    void for_each(const std::function<void(const CsvRow&)>& visit) const;

    /// Throws an Error that gives the file, the line unless that is 0, and the problem.
    [[noreturn]] void fail(std::uint64_t line, std::string_view problem) const;

private:
    void choose_separator();
    /// Calls `visit` for each record, with the header, the comments and those with only empty
    /// cells.
    void for_each_record(const std::function<void(const CsvRow&)>& visit) const;
    /// Returns whether a record that starts as a comment does is a row with a label such as
    /// "# of cats".
    bool is_labelled_row(const CsvRow& row) const;
    void find_table(bool has_header);

    std::string file_name_;
    BridgeBytes decoded_, records_;
    /// The text after any line that gives the separator.
    std::string_view text_;
    char separator_ = ',';
    bool stated_ = false, assumes_decimal_commas_ = false;
    /// The line of the header, or 0 if there is none or a comment has it.
    std::uint64_t header_line_ = 0;
    std::vector<std::string_view> header_;
    std::uint64_t width_ = 0, height_ = 0;
};

/// Returns a cell in quotes, shortened and made safe to print.
std::string quoted_cell(std::string_view cell);

}  // namespace pumice::io
