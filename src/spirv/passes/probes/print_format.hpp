#pragma once

// The host's half of a shader's printf.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::spirv {

/// The most numbers in one printf, and the largest width or precision of one.
constexpr std::uint32_t max_print_numbers = 100, max_print_width = 1024;

/// What the code passes for one conversion.
struct PrintArgument {
    enum class Kind : std::uint8_t { boolean, sint, uint, real, pointer, string, other };
    Kind kind = Kind::other;
    std::uint32_t bits = 32;
    std::uint32_t components = 1;
    /// Of a string, which the device never sees.
    std::string text{};

    /// In a message, a component of up to 32 bits has been widened to one word.
    std::uint32_t words_each() const { return kind == Kind::string ? 0 : (bits + 31) / 32; }
};

/// A format, matched with the types of its arguments. It is they that give each number's size and
/// sign, so length modifiers are allowed and change nothing.
class PrintFormat {
public:
    /// A CompileError about `place` if the two do not match.
    PrintFormat(std::string_view format, std::span<const PrintArgument> arguments,
                std::string_view place);

    /// How many words the arguments take.
    std::size_t words() const { return words_; }
    /// The message, as UTF-8, from that many words.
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
