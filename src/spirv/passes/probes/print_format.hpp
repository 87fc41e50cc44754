#pragma once

// The host side of a shader's printf: checks a format against its arguments when the kernel is
// built, and turns the words that the device wrote into text. printing.cpp is the device side.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::spirv {

/// The most values that one printf may print, and the largest width or precision of a conversion.
constexpr std::uint32_t max_print_numbers = 100, max_print_width = 1024;

/// The type of one argument of a printf.
struct PrintArgument {
    enum class Kind : std::uint8_t { boolean, sint, uint, real, pointer, string, other };
    Kind kind = Kind::other;
    std::uint32_t bits = 32;
    std::uint32_t components = 1;
    /// The value of a string argument, which is a literal and stays on the host.
    std::string text{};

    /// Returns how many words each component takes in a message. Narrow types are widened to one.
    std::uint32_t words_each() const { return kind == Kind::string ? 0 : (bits + 31) / 32; }
};

/// A parsed format string, matched with the types of its arguments. The types decide each value's
/// size and signedness, so length modifiers such as `l` are accepted and ignored.
class PrintFormat {
public:
    /// Throws a CompileError that starts with `place` if the format does not match the arguments.
    PrintFormat(std::string_view format, std::span<const PrintArgument> arguments,
                std::string_view place);

    /// Returns how many words the arguments take in a message.
    std::size_t words() const { return words_; }
    /// Formats a message as UTF-8. `values` holds `words()` words.
    std::string text(std::span<const std::uint32_t> values) const;

    /// One conversion, and the text before it.
    struct Field {
        std::string before;
        /// The flags, the width and the precision.
        std::string style;
        char letter = 0;
        PrintArgument argument;
    };

private:
    std::vector<Field> fields_;
    std::string after_;
    std::size_t words_ = 0;
};

}  // namespace pumice::spirv
