#pragma once

// Takes apart the text of Slang's diagnostics, which its API gives in no other form.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::compile::hlsl {

/// The numbers of the diagnostics that pumice acts on.
enum class Code : std::uint16_t {
    none = 0,
    include_not_found = 15300,
    unknown_pragma = 15601,
    undefined_identifier = 30015,
    type_mismatch = 30019,
    assignment_to_constant = 30011,
    argument_not_writable = 30047,
    method_needs_writable = 30050,
    lossy_conversion = 30081,
    member_of_type = 30100,
    initializer_not_constant = 31226,
    /// Slang gives this to many errors, among them a call that fits no overload.
    general = 39999,
};

/// One error, warning or note, or any other text between them.
struct Message {
    /// All of its lines.
    std::string_view whole;
    /// "error", "warning" or "note", and else empty.
    std::string_view severity{};
    Code code = Code::none;
    /// The sentence under the quoted source line, or else the heading.
    std::string_view sentence{};
    std::string file{};
    /// Both count from 1, and are 0 if unknown. The column is in characters.
    std::uint32_t line = 0, column = 0;

    bool says(std::string_view words) const { return sentence.find(words) != std::string::npos; }
    /// Returns the text between the n-th pair of single quotes in the sentence.
    std::string_view quoted(std::size_t n) const;
};

/// Splits Slang's output into messages, which refer to `output`.
std::vector<Message> parse_messages(std::string_view output);

}  // namespace pumice::compile::hlsl
