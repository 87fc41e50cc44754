#pragma once

// POSIX extended regular expressions, on bytes, matched in one pass over the text. The C library's
// are not used: a dozen characters can make them overflow the stack, take gigabytes or never end.

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace pumice::testfile {

constexpr std::size_t max_expression_length = 1024;
/// Of a whole pattern, with its repeats spelled out: about one for each character.
constexpr std::size_t max_steps = 16384;
/// The ways to match that are followed at once, for a pattern that repeats one of its own groups.
constexpr std::size_t max_candidates = 2048;

struct Span {
    std::size_t begin = 0, end = 0;
};

/// One step of an automaton. Each goes on to the next, unless it says otherwise.
struct Step {
    enum class Kind : std::uint8_t {
        letter,  ///< Takes one of `letters`.
        jump,    ///< Goes `value` steps on.
        fork,    ///< Goes both ways, and prefers the next step.
        anchor,  ///< Holds at a place of the kind `value`: ^ $ b B < >
        mark,    ///< Notes the position: group n starts at mark 2n and ends at 2n + 1. In order.
        again,   ///< Takes the text of group `value`.
    };

    Kind kind = Kind::letter;
    std::ptrdiff_t value = 0;
    std::bitset<256> letters{};
};
using Steps = std::vector<Step>;

/// A malformed expression is an Error.
Steps steps_of_expression(std::string_view source);
/// Appends `more`. An Error if that makes more than `max_steps`.
void append(Steps& steps, const Steps& more);
/// The same for text that stands for itself.
void append_text(Steps& steps, std::string_view text);

struct Match {
    Span whole;
    /// As the steps of kind `mark` have set them.
    std::vector<std::size_t> marks;
};

/// The longest of the matches that start first. '.' and negated lists do not match a line end, and
/// '^' and '$' hold at each line and at the ends of `text`.
std::optional<Match> find_match(const Steps& steps, std::string_view text);

}  // namespace pumice::testfile
