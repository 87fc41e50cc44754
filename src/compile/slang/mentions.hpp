#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

namespace pumice::compile {

/// Mentions counts the identifiers in a shader's text, outside comments. It gives cautious answers
/// to questions that Slang's reflection cannot answer: it does not preprocess, so it also counts
/// what an #if leaves out.
class Mentions {
public:
    void add(std::string_view source);

    /// Returns whether the text may use the `precise` qualifier.
    bool may_be_precise() const { return count("precise") != 0; }
    /// Returns whether the text may call a function that it also defines.
    bool may_call(const std::string& function) const { return pastes_ || count(function) > 1; }

private:
    std::size_t count(const std::string& identifier) const;

    std::unordered_map<std::string, std::size_t> counts_;
    /// Whether a macro joins tokens, and so can make any identifier.
    bool pastes_ = false;
};

}  // namespace pumice::compile
