#pragma once

// What commands print and write.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::cli {

/// A line on standard output. An Error if it cannot be written.
void print(std::string_view line = {});
void print_error(std::string_view line);

using Row = std::vector<std::string>;
/// Indented and aligned, with the first row as the heading. Columns of numbers align right.
void print_table(const std::vector<Row>& rows);

/// Throws now the Error that writing this file would give after the work is done.
void check_writable(const std::filesystem::path& path);

}  // namespace pumice::cli
