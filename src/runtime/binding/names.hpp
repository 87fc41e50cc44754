#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"
#include "pumice/value.hpp"

namespace pumice::runtime {

/// What a name refers to: a parameter, and if that is a block, a place in it.
struct Target {
    std::size_t parameter = 0;
    std::optional<Layout> place;
};

/// What messages call a parameter. Inline, because the fuzzers link none of this layer.
inline const std::string& display_name(const Parameter& parameter) {
    if (!parameter.name.empty()) return parameter.name;
    return parameter.block_name.empty() ? parameter.type_name : parameter.block_name;
}

/// The names by which a shader's parameters are bound.
///
/// Where one word could mean several things, a variable of the source (a resource, or a member of
/// a nameless block) comes first, then a block's name, then a member of a named uniform or push
/// block. Two meanings of the same rank are an error.
class Names {
public:
    Names(std::string shader, std::span<const Parameter> parameters);

    /// A BindingError that lists the declared names if there is no such thing.
    Target find(std::string_view path) const;
    /// The same, for a name that must lie in a block.
    Layout layout(std::string_view path) const;

    /// Whether `value` is to be taken apart, because `path` is an array or struct of resources.
    bool splits(std::string_view path, const Value& value) const;
    /// A BindingError if that array has fewer elements.
    void check_length(std::string_view path, std::size_t given) const;

    const std::string& shader() const { return shader_; }

private:
    struct Meanings {
        int rank = 0;
        std::vector<Target> targets;
    };

    void add(const std::string& name, int rank, Target target);
    void add_members(const Parameter& parameter, const Target& block);
    [[noreturn]] void unknown(std::string_view path) const;

    std::string shader_;
    std::map<std::string, Meanings, std::less<>> names_;
    /// The paths that stand before a '.', and before a '[', in the names of parameters.
    std::set<std::string, std::less<>> structs_, arrays_;
    std::vector<std::string> parameter_names_, declarations_;
};

}  // namespace pumice::runtime
