#pragma once

// The text that rules are checked against: a run's output buffers, one value a line.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/type.hpp"

namespace pumice::testfile {

constexpr std::uint64_t max_dump_values = std::uint64_t{1} << 22;

class Dump {
public:
    Dump() = default;
    /// Text that holds no buffers, such as the compiler's messages.
    explicit Dump(std::string_view text);

    /// Adds a buffer as values of this scalar type under a header, or with none as hexadecimal
    /// words.
    void add(std::string name, std::vector<std::byte> bytes, const TypePtr& scalar);

    /// Each line ends with '\n', and runs of blanks are single ones.
    const std::string& text() const { return text_; }
    std::size_t line_count() const { return starts_.size(); }
    std::string_view line(std::size_t index) const;
    /// Where a line starts; the end of the text, for one past the last.
    std::size_t start_of(std::size_t index) const;
    std::size_t line_at(std::size_t offset) const;

    struct Number {
        long double value = 0;
        bool real = false;
    };
    /// The value on a line, unrounded; none for a header. A word that has no type is taken as one
    /// of `untyped`, which is a 32-bit type.
    std::optional<Number> number(std::size_t index, Scalar untyped) const;

    /// For a message: the lines around this one, each with its buffer and position.
    std::string around(std::size_t index) const;

private:
    struct Part {
        std::string name;
        std::vector<std::byte> bytes;
        std::optional<Scalar> scalar;
        /// The line of its first value, and the one after its last.
        std::size_t begin = 0, end = 0;
    };

    void add_line(std::string_view line);
    const Part* part_at(std::size_t index) const;

    std::string text_;
    std::vector<std::size_t> starts_;
    std::vector<Part> parts_;
};

/// `text` with each run of spaces and tabs as one space.
std::string with_single_blanks(std::string_view text);

}  // namespace pumice::testfile
