#include "binding_paths.hpp"

#include <map>
#include <vector>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// Returns the same path for every name that binds the same bytes. It starts at the block, even if
/// that has no instance name.
std::string canonical_path(const Kernel& kernel, const std::string& name) {
    std::string path = name;
    try {
        path = unwrapped(kernel.layout(name)).path();
    } catch (const BindingError&) {  // NOLINT(bugprone-empty-catch)
        // The name is not in a block, or lies in a run-time array. Binding it reports any mistake.
    }
    const std::string first = path.substr(0, path.find_first_of(".["));
    for (const Parameter& parameter : kernel.parameters()) {
        if (!parameter.name.empty() || !parameter.type) continue;
        for (const Member& member : parameter.type->members) {
            if (member.name == first) return text::cat(parameter.block_name, ".", path);
        }
    }
    return path;
}

}  // namespace

Layout unwrapped(const Layout& layout) {
    const std::vector<Member>& members = layout.type()->members;
    const bool wrapper = members.size() == 1 && members[0].type->kind == Type::Kind::array;
    return wrapper ? layout[members[0].name] : layout;
}

std::optional<std::string> relative_path(const Kernel& kernel, const std::string& outer,
                                         const std::string& inner) {
    const std::string start = canonical_path(kernel, outer);
    const std::string path = canonical_path(kernel, inner);
    if (!path.starts_with(start)) return std::nullopt;
    // A buffer's counter, or a resource in a struct, is a separate binding although its name
    // extends another's.
    for (const Parameter& parameter : kernel.parameters()) {
        if (parameter.name.size() > start.size() && path.starts_with(parameter.name))
            return std::nullopt;
    }
    std::string rest = path.substr(start.size());
    if (rest.empty() || rest[0] == '.' || rest[0] == '[') return rest;
    return std::nullopt;
}

Record sort_wholes_before_parts(const Kernel& kernel, const Record& values) {
    // Order the values by how many of the others contain each.
    std::multimap<std::size_t, const Record::value_type*> ranked;
    for (const auto& value : values) {
        std::size_t containers = 0;
        for (const auto& other : values) {
            if (&other == &value) continue;
            const std::optional<std::string> path = relative_path(kernel, other.first, value.first);
            if (path == "") {
                throw BindingError(text::cat("'", value.first, "' and '", other.first,
                                             "' name the same thing. Give only one a value."));
            }
            containers += path ? 1 : 0;
        }
        ranked.emplace(containers, &value);
    }
    Record sorted;
    for (const auto& [containers, value] : ranked) sorted.push_back(*value);
    return sorted;
}

}  // namespace pumice::cli
