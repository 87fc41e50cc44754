#pragma once

// The words, numbers and signs of an input line.

#include <cstdint>
#include <string>
#include <string_view>

namespace pumice::testfile {

/// Whatever is not as asked is an Error that says what was expected and what came.
class Tokens {
public:
    explicit Tokens(std::string_view text) : rest_(text) { advance(); }

    bool done() const { return current_.empty(); }
    std::string_view peek() const { return current_; }
    std::string_view peek_second() const;
    bool at_word() const;
    bool at_number() const;

    /// Moves past the token if it is this one.
    bool accept(std::string_view token);
    void expect(std::string_view token);
    std::string word();
    /// A whole number from 0 to `limit`, as the value of `what`.
    std::uint64_t count(std::string_view what, std::uint64_t limit);
    /// A number as 32 bits, which its spelling decides: an integer, a float, or a half ("1.0h").
    std::uint32_t bits();
    /// The same number as a 64-bit integer or a double, without moving past it.
    std::uint64_t wide_bits() const;
    double real();

    [[noreturn]] void unexpected(std::string_view wanted) const;

private:
    std::string_view advance();

    std::string_view current_, rest_;
};

}  // namespace pumice::testfile
