#pragma once

// Callers bind by name, and never by set and binding number. A name is a variable of the shader,
// such as "lights", or a path into one, such as "lights[2].color".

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

/// What a name refers to.
struct BindingTarget {
    /// The index of the parameter.
    std::size_t parameter = 0;
    /// The block or the member of it that is named. Empty for a texture or a sampler.
    std::optional<Layout> place;
};

/// Returns the name by which messages refer to a parameter. It is inline because the fuzzers use it
/// without linking this layer.
inline const std::string& display_name(const Parameter& parameter) {
    if (!parameter.name.empty()) return parameter.name;
    return parameter.block_name.empty() ? parameter.type_name : parameter.block_name;
}

/// The table of all names by which a shader's parameters can be bound.
///
/// Where one name could mean several things, a variable of the source (a resource, or a member of
/// a nameless block) wins over a block's name, and that over a member of a named uniform or
/// push-constant block. A name with two meanings of the same rank is an error to use.
class NameTable {
public:
    NameTable(std::string shader, std::span<const Parameter> parameters);

    /// Resolves a path. Throws a BindingError that lists the declared names if it is unknown.
    BindingTarget find(std::string_view path) const;
    /// Returns whether a path starts with a name that the shader declares.
    bool declares(std::string_view path) const;
    /// Resolves a path that must name a block or a member of one, and returns its layout.
    Layout layout(std::string_view path) const;

    /// Returns whether `path` is an array or a struct of resources, and `value` the list or the
    /// record for it. Each item is then bound separately, to a parameter of its own.
    bool is_resource_group(std::string_view path, const Value& value) const;
    /// Throws a BindingError if the array of resources at `path` has fewer than `given` elements.
    void check_array_length(std::string_view path, std::size_t given) const;

    /// Returns the shader's name, for messages.
    const std::string& shader() const { return shader_; }

private:
    /// The targets of the best rank that one name has. Lower ranks win.
    struct Candidates {
        int rank = 0;
        std::vector<BindingTarget> targets;
    };

    void add(const std::string& name, int rank, BindingTarget target);
    void add_members(const Parameter& parameter, const BindingTarget& block);
    void index_members(const Type& type);
    Layout descend(Layout place, std::string_view path) const;
    [[noreturn]] void throw_unknown(std::string_view path) const;

    std::string shader_;
    std::map<std::string, Candidates, std::less<>> names_;
    /// The paths of the structs of resources, and of the arrays of resources.
    std::set<std::string, std::less<>> structs_, arrays_;
    /// The members of each large struct by name, so that binding all of them is not quadratic.
    std::map<const Type*, std::map<std::string_view, const Member*>> members_;
    /// For messages: each parameter's display name, and "name (type)" for all that is declared.
    std::vector<std::string> parameter_names_, declarations_;
};

}  // namespace pumice::runtime
