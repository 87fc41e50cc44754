#pragma once

// Reads and writes tables of numbers as CSV, in the forms in which spreadsheets, NumPy and pandas
// save them. docs/cli.md has the rules. What is ambiguous is an Error that gives the line, the
// value and a remedy.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/export.hpp"

namespace pumice {

struct CsvOptions {
    /// The type of the shader's value. Numbers are converted to its scalar. If it is a struct, or
    /// an array of structs, the header must name each member. Without a type, the numbers are
    /// int64, uint64 or float64, whichever is the first to hold them all.
    TypePtr type{};
    /// The name of the shader's value. Columns of this name are chosen, if the header has them.
    std::string name{};
    /// The names of the columns to choose, in order.
    std::vector<std::string> columns{};
};

struct CsvTable {
    /// An array of (rows, columns), or for structs one of (rows).
    Array values;
    /// The names of the columns that were not chosen.
    std::vector<std::string> other_columns{};
    /// A sentence for the user, if the text has a second, less likely reading.
    std::string warning{};
};

/// Parses text in UTF-8, or in UTF-16 with a byte order mark. `file_name` is for messages.
PUMICE_API CsvTable parse_csv(std::string_view text, std::string_view file_name,
                              const CsvOptions& options = {});
PUMICE_API CsvTable load_csv(const std::filesystem::path& path, const CsvOptions& options = {});

/// Writes an array through `replace_file`, with tabs if the extension is .tsv and otherwise with
/// commas. The last of several axes is the columns. Structs get a header, and a column for each of
/// their scalars. Every number reads back exactly.
PUMICE_API void save_csv(const std::filesystem::path& path, const Array& array);

}  // namespace pumice
