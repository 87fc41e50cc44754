#pragma once

// The text of an HLSL file as tokens, and small edits to it. Nothing here preprocesses or parses:
// Slang's messages say where to look, and the tokens around that place say what to change.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pumice::compile::hlsl {

/// A name, a number, a string or an operator.
struct Token {
    std::string_view text;
    std::size_t offset = 0;
    /// If the token is part of a directive, the index of that directive's `#`.
    std::optional<std::size_t> directive{};

    bool is_name() const;
    bool is_number() const;
    bool operator==(std::string_view other) const { return text == other; }
};

/// One file of a shader. It keeps the text that the user wrote, and the edits that Slang sees. No
/// edit adds or removes a line, so lines keep their numbers.
class Text {
public:
    /// `original` must outlive this object.
    explicit Text(std::string_view original);

    std::string_view original() const { return original_; }
    std::string edited() const;

    std::size_t size() const { return tokens_.size(); }
    /// Returns a token of the original, or an empty one for any index that is out of range.
    const Token& operator[](std::size_t index) const;

    /// Returns the innermost bracket of any kind that is open at a token. A directive's brackets
    /// count only within it.
    std::optional<std::size_t> enclosing(std::size_t index) const { return enclosing_.at(index); }
    /// Returns the bracket that matches this one.
    std::optional<std::size_t> partner(std::size_t index) const;

    // Each edit of a token returns false if it was made before.

    /// Replaces a token that has no edit yet.
    bool replace(std::size_t index, std::string replacement);
    /// Adds text after a token.
    bool append(std::size_t index, std::string_view addition);
    /// Replaces a token with a space, whatever edit it has.
    bool remove(std::size_t index);

    /// A place in the original.
    struct Place {
        /// The token that is there, or else the one before it.
        std::size_t token = 0;
        /// In bytes, from 1.
        std::uint32_t column = 0;
        bool is_on_edited_line = false;
    };
    /// Finds a place of the edited text. Both numbers count from 1, and the column in characters.
    std::optional<Place> locate(std::uint32_t line, std::uint32_t column) const;
    /// Returns the line and the column of a token, in bytes from 1.
    std::pair<std::uint32_t, std::uint32_t> position_of(std::size_t index) const;

private:
    void match_brackets();

    std::string_view original_;
    std::vector<Token> tokens_;
    std::vector<std::optional<std::size_t>> enclosing_;
    std::map<std::size_t, std::size_t> partners_;
    /// The offset at which each line starts.
    std::vector<std::size_t> lines_{0};
    /// The new text of each token that was replaced.
    std::map<std::size_t, std::string> edits_;
};

/// Returns whether a word is one of those in a list that spaces separate.
bool is_one_of(std::string_view word, std::string_view list);

/// Returns the name of a vector or matrix type without its dimensions: "float" for "float4x3".
std::string_view scalar_name(std::string_view type);

}  // namespace pumice::compile::hlsl
