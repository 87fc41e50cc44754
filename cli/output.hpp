#pragma once

// Printing to the terminal, and saving files, for all commands.

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::cli {

/// Prints a line on standard output. Throws an Error if it cannot be written.
void print(std::string_view line);
void print_error(std::string_view line);

using Row = std::vector<std::string>;
/// Prints an indented table whose first row is the heading. Columns of numbers align right.
void print_table(const std::vector<Row>& rows);

/// Calls `write` on a temporary file, and renames that to `path`. An error or Ctrl-C leaves `path`
/// as it was, and no temporary file.
void save_file(const std::filesystem::path& path,
               const std::function<void(const std::filesystem::path& temporary)>& write);
void save_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// Throws an Error if `path` cannot be written. Call it before long work, to fail early.
void check_writable(const std::filesystem::path& path);

}  // namespace pumice::cli
