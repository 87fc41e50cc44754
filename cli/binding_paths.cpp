#include "binding_paths.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::cli {

Layout unwrapped(const Layout& layout) {
    const std::vector<Member>& members = layout.type()->members;
    const bool wrapper = members.size() == 1 && members[0].type->kind == Type::Kind::array;
    return wrapper ? layout[members[0].name] : layout;
}

const Parameter* parameter_for(const Kernel& kernel, const std::string& name) {
    const auto root_of = [](const std::string& path) {
        return path.substr(0, path.find_first_of(".["));
    };
    const std::string root = root_of(name);
    const Parameter* found = nullptr;
    for (const Parameter& it : kernel.parameters()) {
        if (it.name == name) return &it;
        const bool shows_members =
            it.type && (it.name.empty() || it.kind != ParameterKind::storage_buffer);
        const bool has_member =
            shows_members && std::ranges::count(it.type->members, root, &Member::name) != 0;
        if (root_of(it.name) == root || it.block_name == root || (has_member && found == nullptr))
            found = &it;
    }
    return found;
}

PathSet::PathSet(const Kernel& kernel) : kernel_(kernel) {
    for (const Parameter& parameter : kernel.parameters()) {
        parameters_.insert(parameter.name);
        if (!parameter.name.empty() || !parameter.type) continue;
        for (const Member& member : parameter.type->members)
            blocks_.emplace(member.name, parameter.block_name);
    }
}

std::string PathSet::canonical(const std::string& name) const {
    std::string path = name;
    try {
        path = unwrapped(kernel_.layout(name)).path();
    } catch (const BindingError&) {  // NOLINT(bugprone-empty-catch)
        // The name is not in a block, or lies in a run-time array. Binding it reports any mistake.
    }
    const auto block = blocks_.find(path.substr(0, path.find_first_of(".[")));
    return block == blocks_.end() ? path : text::cat(block->second, ".", path);
}

std::vector<std::string> PathSet::ancestry(const std::string& name) const {
    std::vector<std::string> paths{canonical(name)};
    // A buffer's counter, or a resource in a struct, is a separate binding although its name
    // extends another's.
    while (!parameters_.contains(paths.back())) {
        const std::size_t end = paths.back().find_last_of(".[");
        if (end == 0 || end == std::string::npos) break;
        paths.push_back(paths.back().substr(0, end));
    }
    return paths;
}

std::optional<std::string> PathSet::add(const std::string& name) {
    const std::vector<std::string> paths = ancestry(name);
    ancestors_.insert(paths.begin(), paths.end());
    const auto [entry, added] = names_.emplace(paths.front(), name);
    return added ? std::nullopt : std::optional(entry->second);
}

std::vector<std::string> PathSet::containing(const std::string& name) const {
    std::vector<std::string> found;
    for (const std::string& path : ancestry(name)) {
        if (const auto entry = names_.find(path); entry != names_.end())
            found.push_back(entry->second);
    }
    return found;
}

bool PathSet::overlaps(const std::string& name) const {
    return ancestors_.contains(canonical(name)) || !containing(name).empty();
}

std::optional<std::string> PathSet::relative(const std::string& outer,
                                             const std::string& inner) const {
    const std::string start = canonical(outer);
    const std::vector<std::string> paths = ancestry(inner);
    if (std::ranges::count(paths, start) == 0) return std::nullopt;
    return paths.front().substr(start.size());
}

Record sort_wholes_before_parts(const Kernel& kernel, const Record& values) {
    PathSet names(kernel);
    for (const auto& [name, value] : values) {
        if (const std::optional<std::string> twin = names.add(name)) {
            throw BindingError(text::cat("'", *twin, "' and '", name,
                                         "' name the same thing. Give only one a value."));
        }
    }
    // Order the values by how many of the others contain each.
    std::multimap<std::size_t, const Record::value_type*> ranked;
    for (const auto& value : values) ranked.emplace(names.containing(value.first).size(), &value);
    Record sorted;
    for (const auto& [containers, value] : ranked) sorted.push_back(*value);
    return sorted;
}

}  // namespace pumice::cli
