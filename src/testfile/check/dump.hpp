#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/type.hpp"
#include "support/numbers/double_double.hpp"

namespace pumice::testfile {

constexpr std::uint64_t max_dump_values = std::uint64_t{1} << 22;

/// A Dump is the text that rules are checked against: a test's output buffers, one value a line. It
/// keeps the buffers' bytes too, so that -NEAR can compare unrounded values.
class Dump {
public:
    Dump() = default;
    /// Makes a dump of plain text, such as the compiler's messages.
    explicit Dump(std::string_view text);

    /// Appends a buffer: a "type: ..." line and decimal values of type `scalar`, or hexadecimal
    /// words if `scalar` is null.
    void add(std::string name, std::vector<std::byte> bytes, const TypePtr& scalar);

    /// Returns the whole text. Each line ends with '\n', and has no two blanks in a row.
    const std::string& text() const { return text_; }
    std::size_t line_count() const { return starts_.size(); }
    std::string_view line(std::size_t index) const;
    /// Returns the offset at which a line starts, or the text's size if there is no such line.
    std::size_t start_of(std::size_t index) const;
    /// Returns the index of the line that holds this offset, or `line_count()` at the end.
    std::size_t line_at(std::size_t offset) const;

    struct Number {
        DoubleDouble value;
        bool is_float = false;
    };
    /// Returns the unrounded value on a line, or nothing for a line that is no buffer's value. A
    /// hexadecimal word is interpreted as the 32-bit type `untyped`.
    std::optional<Number> number(std::size_t index, Scalar untyped) const;

    /// Formats the lines around this one for an error message, each with its buffer and index.
    std::string context_around(std::size_t index) const;

private:
    /// A DumpedBuffer is one output buffer, with the lines that it takes.
    struct DumpedBuffer {
        std::string name;
        std::vector<std::byte> bytes;
        std::optional<Scalar> scalar;
        /// The line of its first value, and the line after its last.
        std::size_t begin = 0, end = 0;
    };

    void add_line(std::string_view line);
    const DumpedBuffer* buffer_at(std::size_t index) const;

    std::string text_;
    std::vector<std::size_t> starts_;
    std::vector<DumpedBuffer> buffers_;
};

/// Replaces each run of spaces and tabs with one space.
std::string collapse_blanks(std::string_view text);

}  // namespace pumice::testfile
