#pragma once

// POSIX extended regular expressions, on bytes, matched in one pass over the text.
//
// The usual libraries do not fit. A dozen characters can make the C library's engine overflow the
// stack, take gigabytes or never end. RE2 is safe, but has no backreferences, which a pattern such
// as `[[N:[0-9]+]] [[N]]` needs, and no `\<` or `\>`.

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace pumice::testfile {

constexpr std::size_t max_regex_length = 1024;
/// The most steps in a pattern, once its repeats are expanded: about one for each character.
constexpr std::size_t max_steps = 16384;
/// The most threads that a search follows at once, for a pattern that has a backreference.
constexpr std::size_t max_threads = 2048;

/// A Span is a half-open range of byte offsets in a text.
struct Span {
    std::size_t begin = 0, end = 0;
};

/// A Step is one instruction of a compiled expression. Execution continues at the next step, unless
/// the kind says otherwise.
struct Step {
    enum class Kind : std::uint8_t {
        byte,           ///< Consumes one byte, which must be in `bytes`.
        jump,           ///< Continues `value` steps from here, which may be backwards.
        split,          ///< Tries both the next step, which is preferred, and a jump by `value`.
        anchor,         ///< Requires the anchor or word boundary `value`, one of ^ $ b B < >.
        save,           ///< Records the position in slot `value`: 2n and 2n + 1 for group n. Slots
                        ///< must be saved in rising order.
        backreference,  ///< Consumes the text that group `value` captured.
    };

    Kind kind = Kind::byte;
    std::ptrdiff_t value = 0;
    std::bitset<256> bytes{};
};
using Steps = std::vector<Step>;

/// Compiles an expression. Throws an Error if it is malformed or too long.
Steps compile_regex(std::string_view source);
/// Appends `more` to `steps`. Throws an Error if that makes more than `max_steps`.
void append(Steps& steps, const Steps& more);
/// Appends steps that match `text` literally, under the same limit.
void append_text(Steps& steps, std::string_view text);

struct Match {
    Span whole;
    /// The offsets that the `save` steps recorded: where each group starts and ends.
    std::vector<std::size_t> captures;
};

/// Finds the leftmost-longest match. '.' and negated bracket expressions do not match a newline,
/// and '^' and '$' match at the ends of every line.
std::optional<Match> find_match(const Steps& steps, std::string_view text);

}  // namespace pumice::testfile
