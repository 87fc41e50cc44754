#include "output.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "interrupt.hpp"
#include "platform/terminal.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::cli {
namespace {

bool write_line(std::FILE* stream, std::string_view line) {
    return platform::write_text(stream, std::string(line) + '\n') && std::fflush(stream) == 0;
}

/// Counts the characters of UTF-8 text.
std::size_t width_of(std::string_view cell) {
    return static_cast<std::size_t>(std::ranges::count_if(cell, text::starts_character));
}

}  // namespace

void print(std::string_view line) {
    if (write_line(stdout, line)) return;
    throw Error(text::cat(
        "Cannot write to standard output: ", std::generic_category().message(errno), "."));
}

void print_error(std::string_view line) { write_line(stderr, line); }

void print_table(const std::vector<Row>& rows) {
    std::vector<std::string> lines(rows.size());
    for (std::size_t column = 0; column < rows.front().size(); ++column) {
        std::size_t width = 0;
        for (const Row& row : rows) width = std::max(width, width_of(row[column]));
        const bool numbers = std::all_of(rows.begin() + 1, rows.end(), [&](const Row& row) {
            return row[column].find_first_not_of("0123456789-") == std::string::npos;
        });
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const std::string& cell = rows[i][column];
            const std::string gap(width - width_of(cell), ' ');
            lines[i] += "  " + (numbers ? gap + cell : cell + gap);
        }
    }
    for (const std::string& line : lines) print(line.substr(0, line.find_last_not_of(' ') + 1));
}

void save_file(const std::filesystem::path& path,
               const std::function<void(const std::filesystem::path&)>& write) {
    const InterruptGuard interrupt_guard;
    replace_file(path, [&](const std::filesystem::path& temporary) {
        write(temporary);
        check_interrupt();
    });
}

void save_file(const std::filesystem::path& path, std::span<const std::byte> bytes) {
    save_file(path, [&](const std::filesystem::path& temporary) { write_file(temporary, bytes); });
}

void check_writable(const std::filesystem::path& path) {
    struct Writable {};
    try {
        replace_file(path, [](const std::filesystem::path&) { throw Writable{}; });
    } catch (const Writable&) {  // NOLINT(bugprone-empty-catch): throwing left `path` alone.
    }
}

}  // namespace pumice::cli
