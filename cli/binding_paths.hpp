#pragma once

// Compares the names that options bind, such as "scene" and "scene.lights[2]". One option may name
// a part of what another names, or the same bytes in another way.

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pumice/kernel.hpp"

namespace pumice::cli {

/// Returns the array's layout if `layout` is a block that holds only an array, as GLSL needs.
/// Returns any other layout as it is.
Layout unwrapped(const Layout& layout);

/// Returns the parameter that a name binds, or binds a part of. Returns null if there is none.
const Parameter* parameter_for(const Kernel& kernel, const std::string& name);

/// A PathSet holds names that a kernel binds, and finds those that overlap another name, in a time
/// that does not grow with their number.
class PathSet {
public:
    explicit PathSet(const Kernel& kernel);

    /// Adds a name. If an earlier one means the same thing, returns that instead.
    std::optional<std::string> add(const std::string& name);
    /// Returns the names in the set that contain `name` or mean the same, from the inside out.
    std::vector<std::string> containing(const std::string& name) const;
    /// Returns whether a name in the set contains `name`, means the same, or is a part of it.
    bool overlaps(const std::string& name) const;

    /// Returns the path of `inner` relative to `outer`: empty if both name the same thing, and
    /// nothing if `inner` is not within `outer`. Neither needs to be in the set.
    std::optional<std::string> relative(const std::string& outer, const std::string& inner) const;

private:
    /// Returns the same path for every name that binds the same bytes. It starts at the block, even
    /// if that has no instance name.
    std::string canonical(const std::string& name) const;
    /// Returns the canonical path of a name, and then those of all that it lies in.
    std::vector<std::string> ancestry(const std::string& name) const;

    Kernel kernel_;
    std::unordered_set<std::string> parameters_;
    /// The name of the block, for each member of a block that has no instance name.
    std::unordered_map<std::string, std::string> blocks_;
    /// The names in the set, by canonical path.
    std::unordered_map<std::string, std::string> names_;
    /// The ancestries of all the names.
    std::unordered_set<std::string> ancestors_;
};

/// Sorts bindings so that a whole comes before its parts, which then overwrite it. Throws a
/// BindingError if two names mean the same thing.
Record sort_wholes_before_parts(const Kernel& kernel, const Record& values);

}  // namespace pumice::cli
