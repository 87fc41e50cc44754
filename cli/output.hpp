#pragma once

// What commands print and write.

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::cli {

/// A line on standard output. An Error if it cannot be written.
void print(std::string_view line);
void print_error(std::string_view line);

using Row = std::vector<std::string>;
/// Indented and aligned, with the first row as the heading. Columns of numbers align right.
void print_table(const std::vector<Row>& rows);

/// `replace_file`, which Ctrl-C stops with `path` as it was and no temporary file left.
void save_file(const std::filesystem::path& path,
               const std::function<void(const std::filesystem::path& temporary)>& write);
void save_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// Throws now the Error that writing this file would give after the work is done.
void check_writable(const std::filesystem::path& path);

}  // namespace pumice::cli
