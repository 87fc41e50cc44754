#pragma once

// Preprocessed GLSL as a list of tokens, which can be edited, and the outline of its declarations.
//
// glslang does not install the headers of its syntax tree, so this is how pumice finds and changes
// what a shader declares. It is no parser: it checks nothing, and knows no expression or statement.
// Whatever the text is, glslang is the one to judge the result.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::compile::glsl {

/// The tokens from `begin` up to, but not including, `end`.
struct Range {
    std::size_t begin = 0, end = 0;
    bool empty() const { return begin >= end; }
};

/// One name that a declaration introduces, as in `weights[3] = {1, 2, 1}`.
struct Declarator {
    std::size_t name = 0;
    Range lengths{};      ///< The brackets after the name.
    Range initializer{};  ///< Without the equals sign.
    std::size_t end = 0;  ///< The token after it, which is usually a comma or a semicolon.
};

/// A global declaration, or a function's parameter.
struct Declaration {
    Range whole{};
    Range qualifiers{};
    /// The type, with the members of a struct or a block that is defined here.
    Range type{};
    Range lengths{};  ///< The brackets after the type.
    /// The variables, or the function. A block or a parameter may have none.
    std::vector<Declarator> names{};
    /// For a function, what is between the parentheses.
    std::optional<Range> parameters{};
    /// For a function's definition, the body with its braces.
    Range body{};
};

/// A Code is a text split into words, string literals and single characters. Directives count as
/// white space. Queries always see the original tokens, and `edited` applies the edits, which leave
/// every other token on its line.
class Code {
public:
    /// `text` must outlive this object.
    explicit Code(std::string_view text);

    std::size_t size() const { return tokens_.size(); }
    /// Returns a token, which is empty for any position outside the text.
    std::string_view operator[](std::size_t at) const {
        return at < size() ? tokens_[at] : std::string_view();
    }
    bool is_identifier(std::size_t at) const;
    /// Returns the position after the token at `at`, or after its partner if it opens a bracket.
    std::size_t after(std::size_t at) const;
    /// Returns the position of `token` in `range`, outside any brackets.
    std::optional<std::size_t> find(Range range, std::string_view token) const;
    /// Returns whether `token` is anywhere in the text.
    bool has(std::string_view token) const;
    /// Returns the items of a list that is separated by commas.
    std::vector<Range> items(Range list) const;
    /// Returns the tokens of a range on one line.
    std::string text(Range range) const;

    std::vector<Declaration> declarations() const;
    /// Returns the parameters of a function, of which `void` is none.
    std::vector<Declaration> parameters_of(const Declaration& function) const;

    void replace(std::size_t at, std::string text);
    void replace(Range range, std::string text);
    /// These add text before and after a token, or what has replaced it.
    void prepend(std::size_t at, std::string_view text);
    void append(std::size_t at, std::string_view text);
    bool is_edited() const { return !edits_.empty(); }
    std::string edited() const;

    /// A place in the text, as its #line directives give it.
    struct Place {
        std::string_view file;
        std::uint32_t line = 1;
    };
    Place place_of(std::size_t at) const;

private:
    /// A word of a declaration with what belongs to it, such as `layout(...)` or `float[3]`.
    struct Part {
        Range tokens, lengths;
    };
    std::vector<Part> parts_from(std::size_t at, std::size_t end) const;
    Range lengths_at(std::size_t at) const;
    Declaration declaration_at(std::size_t at) const;

    std::string_view text_;
    std::vector<std::string_view> tokens_;
    /// For each token, the result of `after`.
    std::vector<std::size_t> after_;
    std::map<std::size_t, std::string> edits_;
};

/// A SourceFault is thrown for a construct that pumice cannot translate. The front end turns it
/// into a CompileError that shows the line.
struct SourceFault : std::runtime_error {
    SourceFault(const Code& code, std::size_t at, const std::string& message);
    std::string file;
    std::uint32_t line = 0;
};

}  // namespace pumice::compile::glsl
