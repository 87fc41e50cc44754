#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pumice::testfile {

/// Tokens is a lexer for the names, numbers and punctuation of one `//TEST_INPUT` line. A method
/// that meets the wrong kind of token throws an Error that says what it expected and what it found.
class Tokens {
public:
    explicit Tokens(std::string_view text) : rest_(text) { advance(); }

    bool done() const { return current_.empty(); }
    std::string_view peek() const { return current_; }
    std::string_view peek_second() const;
    bool at_word() const;
    bool at_number() const;

    /// Consumes the current token if it equals `token`, and returns whether it did.
    bool accept(std::string_view token);
    void expect(std::string_view token);
    std::string word();
    /// Consumes an integer from 0 to `limit`. `what` names it in an Error.
    std::uint64_t count(std::string_view what, std::uint64_t limit);
    /// Consumes a number and returns its 32 bits. Its spelling decides whether it is an integer, a
    /// float or a half ("1.0h").
    std::uint32_t bits();
    /// Returns the bits of the current number as a 64-bit integer or a double, without consuming
    /// it.
    std::uint64_t wide_bits() const;
    double real();

    [[noreturn]] void unexpected(std::string_view wanted) const;

private:
    std::string_view advance();

    std::string_view current_, rest_;
};

}  // namespace pumice::testfile
