#pragma once

// Finds the subscripts in an epilogue's GLSL expression, so that each one can be checked. Every
// subscript is found, whatever it indexes. What is known about its index only moves the check from
// the device to the host.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::ops {

/// Replaces each comment by a space, and joins the lines that end in a backslash.
std::string without_comments(std::string expression);

/// A Token is a word or an operator, as a view of the code. A float literal makes several.
using Token = std::string_view;

/// Splits code that has no comments into tokens.
std::vector<Token> tokens_of(std::string_view code);

/// A Subscript is one `array[index]` in a list of tokens.
struct Subscript {
    /// The positions of the array expression's first token, and of the two brackets.
    std::size_t start = 0, open = 0, close = 0;
    /// The name that the array expression starts from, if it is only a name and subscripts, and how
    /// many subscripts lie between.
    std::string_view name{};
    std::size_t axis = 0;
    /// Whether a `?:`, `&&` or `||` may keep it from being evaluated.
    bool conditional = false;
};

/// Lists the subscripts in the order of their closing brackets.
std::vector<Subscript> subscripts_of(std::span<const Token> tokens);

/// The names of an element's position in a product, and the length of each of those axes.
constexpr std::array<std::string_view, 3> position_names{"row", "column", "batch"};
using ProductLengths = std::array<std::uint64_t, 3>;

/// An IndexRange holds the least and the greatest value that an index takes in a product.
struct IndexRange {
    std::int64_t least = 0, greatest = 0;
};

/// Returns the range of an index that is a linear function of the position, such as
/// `row * columns + column - 1`, and nothing for any other.
std::optional<IndexRange> range_of(std::span<const Token> index, const ProductLengths& lengths);

}  // namespace pumice::ops
