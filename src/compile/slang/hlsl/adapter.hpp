#pragma once

// Makes Slang take HLSL as it is written for Direct3D.
//
// Slang's language is close to HLSL, and pumice has no parser for either. So a shader is first
// compiled as it stands. If Slang's messages show a construct that it lacks, the Adapter edits a
// few tokens, defines a macro or imports a module from ../shaders, and the shader is compiled
// again. A shader that needs nothing is compiled once, from the user's own text.

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/slang/hlsl/messages.hpp"
#include "compile/slang/hlsl/text.hpp"
#include "compile/source.hpp"

namespace pumice::compile::hlsl {

/// The start of the error for an append or consume buffer that Slang has no binding for.
inline constexpr std::string_view unplaced_counter = "Slang cannot place the counter of '";

/// Returns whether a file that Slang names is one of the modules that an Adapter adds.
bool is_added_module(std::string_view file);

/// An Adapter holds the changes to one shader. Of those, Slang's own language gets only counters.
class Adapter {
public:
    /// `source` must outlive this object.
    explicit Adapter(const Source& source);

    /// The source for the next attempt.
    const Source& source() const { return adapted_; }
    /// The text for the next attempt of a file that Slang reads. `content` must outlive this
    /// object.
    const std::string* file(const std::string& path, const std::string* content);
    /// Whether one of `modules` adds conversions between Slang's own types.
    bool adds_conversions() const { return has_arithmetic_; }
    /// The text of each module that must be loaded before the source, by name.
    std::map<std::string, std::string> modules() const;

    /// Adapts the shader to the errors or the warnings of an attempt. Returns whether to try again.
    bool adapt(std::string_view output, bool failed);
    /// Throws CompileError if the warnings or the text of a shader that has compiled show that
    /// Slang has given it another meaning than HLSL does.
    void check(std::string_view warnings) const;
    /// Returns Slang's output in terms of the user's text, with advice on what stays refused.
    std::string explain(std::string_view output) const;

private:
    /// Where a message points to.
    struct Site {
        /// The key in `files_`.
        std::string path;
        Text::Place place;
    };

    bool is_hlsl() const { return original_->language == Language::hlsl; }
    std::optional<Site> site_of(const Message& message) const;
    std::string describe(const std::string& path, std::size_t token, std::string message) const;
    std::string advice_for(const Message& error, const Site& site) const;
    bool has_token(bool (*is_wanted)(const Text&, std::size_t)) const;
    bool define(const std::string& name, const std::string& value);

    bool add_counters(std::string_view errors);
    void add_arithmetic(const std::vector<Message>& messages);
    bool repair(const std::vector<Message>& messages);
    bool needs_arithmetic(const std::vector<Message>& messages) const;
    bool follow_pack_matrix(const std::vector<Message>& messages);
    std::string imports() const;

    const Source* original_;
    Source adapted_;
    /// The main file, whose path is empty, and those that Slang has read.
    std::map<std::string, Text> files_;
    std::deque<std::string> served_;
    /// The errors that made the shader import the module for arithmetic.
    std::vector<Site> mismatches_;
    bool has_counters_ = false, has_arithmetic_ = false, is_row_major_ = false;
};

}  // namespace pumice::compile::hlsl
