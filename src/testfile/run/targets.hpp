#pragma once

// Finds which part of a shader's parameters an input sets, by name or by position.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"

namespace pumice::testfile {

/// A Target is something that an input can set: a parameter, a member or element of a block, or a
/// group of these. A Slang struct can be both bytes in a block and a group of resources.
struct Target {
    /// A path such as "lights[2].color", or empty for the whole shader.
    std::string path{};
    /// The index of the parameter that the target is, if it is a whole parameter.
    std::optional<std::size_t> parameter{};

    /// If `type` is not null, the target has plain data of that type, at `offset` in the parameter
    /// whose index is `block`.
    std::size_t block = 0;
    std::uint64_t offset = 0;
    TypePtr type{};
};

/// A TargetFinder looks up Targets among a kernel's parameters. It throws an Error for a name or a
/// position that the shader does not have.
class TargetFinder {
public:
    TargetFinder(const std::vector<Parameter>& parameters,
                 std::vector<std::string> declaration_order);

    /// Follows a path such as "lights[2].color", starting at `from`.
    Target at_path(Target from, std::string_view path) const;
    /// Follows `path` from `from`. If the path is empty, returns the field, element, component or
    /// row of `from` at `position`.
    Target find(const Target& from, std::string_view path, std::uint64_t position) const;
    /// Returns the index of the parameter with exactly this name or block name.
    std::optional<std::size_t> parameter_named(std::string_view name) const;

private:
    Target field(const Target& from, std::string_view name) const;
    Target element(const Target& from, std::uint64_t index) const;
    /// Fills in the parameter of a target from its path. Returns nothing if the shader has no such
    /// path.
    std::optional<Target> resolved(Target target) const;
    std::vector<std::string> fields_of(const Target& target) const;

    const std::vector<Parameter>* parameters_;
    /// The paths that the shader declares, in the order by which unnamed inputs are matched.
    std::vector<std::string> order_;
};

}  // namespace pumice::testfile
