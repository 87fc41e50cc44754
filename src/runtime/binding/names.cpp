#include "runtime/binding/names.hpp"

#include <algorithm>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

enum Rank : std::uint8_t { variable, block_name, uniform_member };

constexpr std::string_view path_separators = ".[";

}  // namespace

NameTable::NameTable(std::string shader, std::span<const Parameter> parameters)
    : shader_(std::move(shader)) {
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Parameter& parameter = parameters[index];
        const std::string& name = parameter.name;
        parameter_names_.push_back(display_name(parameter));
        BindingTarget whole{index, {}};
        if (parameter.type) whole.place = Layout(parameter.type, display_name(parameter));
        add(name, variable, whole);
        add(parameter.block_name, block_name, whole);
        if (parameter.type) {
            add_members(parameter, whole);
            index_members(*parameter.type);
        }
        if (!name.empty() && !(parameter.optional && parameter.element > 0)) {
            declarations_.push_back(text::cat(name, " (", parameter.type_name, ")"));
        }
        for (std::size_t at = 0;
             (at = name.find_first_of(path_separators, at + 1)) != std::string::npos;) {
            (name[at] == '.' ? structs_ : arrays_).insert(name.substr(0, at));
        }
    }
}

void NameTable::add(const std::string& name, int rank, BindingTarget target) {
    if (name.empty()) return;
    Candidates& candidates = names_.try_emplace(name, Candidates{rank, {}}).first->second;
    if (rank < candidates.rank) candidates = {rank, {}};
    if (rank == candidates.rank) candidates.targets.push_back(std::move(target));
}

void NameTable::add_members(const Parameter& parameter, const BindingTarget& block) {
    const bool nameless = parameter.name.empty();
    if (!nameless && parameter.kind == ParameterKind::storage_buffer) return;
    for (const Member& member : parameter.type->members) {
        const std::string path =
            nameless ? member.name : text::cat(parameter.name, ".", member.name);
        add(member.name, nameless ? variable : uniform_member,
            {block.parameter, Layout(member.type, path, member.offset)});
        if (nameless) declarations_.push_back(text::cat(path, " (", member.type->name, ")"));
    }
}

void NameTable::index_members(const Type& type) {
    constexpr std::size_t most_searched = 64;
    if (type.total_members <= most_searched) return;
    for (const Member& member : type.members) {
        if (type.members.size() > most_searched) members_[&type].emplace(member.name, &member);
        index_members(*member.type);
    }
}

/// Returns `place[path]`. The first steps use `members_`, for as long as they lead to large
/// structs.
Layout NameTable::descend(Layout place, std::string_view path) const {
    while (place.type()->total_members > 0 && !members_.empty()) {
        const std::size_t end = std::min(path.find_first_of(path_separators), path.size());
        const auto index = members_.find(place.type().get());
        const Member* member = nullptr;
        if (index == members_.end()) {
            member = layout::find_member(*place.type(), path.substr(0, end));
        } else if (const auto found = index->second.find(path.substr(0, end));
                   found != index->second.end()) {
            member = found->second;
        }
        if (member == nullptr || path.substr(end) == ".") break;
        const std::uint64_t room = place.size() - std::min(place.size(), member->offset);
        place = Layout(layout::trim_padding(member->type, room),
                       text::cat(place.path(), ".", member->name), place.offset() + member->offset);
        if (end == path.size()) return place;
        path.remove_prefix(path[end] == '.' ? end + 1 : end);
    }
    return place[path];
}

BindingTarget NameTable::find(std::string_view path) const {
    // Find the longest prefix that is in the table. The rest is a path inside that block.
    std::size_t end = path.size();
    auto found = names_.find(path);
    while (found == names_.end()) {
        if (end > 0) end = path.find_last_of(path_separators, end - 1);
        if (end == 0 || end == std::string_view::npos) throw_unknown(path);
        found = names_.find(path.substr(0, end));
    }

    const std::vector<BindingTarget>& targets = found->second.targets;
    if (targets.size() > 1) {
        std::vector<std::string> choices;
        for (const BindingTarget& target : targets) {
            const std::string& owner = parameter_names_[target.parameter];
            const bool whole = !target.place || target.place->path() == owner;
            choices.push_back(whole ? owner : text::cat(owner, ".", found->first));
        }
        if (choices[0] == choices[1]) {
            throw BindingError(text::cat("'", found->first, "' is declared more than once in ",
                                         shader_, ", so no name tells them apart. Rename one."));
        }
        throw BindingError(text::cat("'", found->first, "' is ambiguous in ", shader_,
                                     ". Name one of: ", text::join(choices), "."));
    }
    const BindingTarget& target = targets.front();
    if (end == path.size()) return target;
    if (!target.place) throw_unknown(path);
    return {target.parameter,
            descend(*target.place, path.substr(path[end] == '.' ? end + 1 : end))};
}

Layout NameTable::layout(std::string_view path) const {
    const BindingTarget target = find(path);
    if (target.place) return *target.place;
    throw BindingError(text::cat("'", path, "' in ", shader_,
                                 " is a texture or a sampler. Only blocks have a layout."));
}

void NameTable::check_array_length(std::string_view path, std::size_t given) const {
    const auto has = [&](std::size_t index) {
        const std::string name = text::cat(path, "[", index, "]");
        return names_.contains(name) || structs_.contains(name) || arrays_.contains(name);
    };
    if (given == 0 || has(given - 1)) return;
    std::size_t length = 0;
    while (has(length)) ++length;
    throw BindingError(
        text::cat("'", path, "' takes at most ", length, " elements, but got ", given, "."));
}

bool NameTable::declares(std::string_view path) const {
    const std::string_view root = path.substr(0, path.find_first_of(path_separators));
    return names_.contains(root) || structs_.contains(root) || arrays_.contains(root);
}

bool NameTable::is_resource_group(std::string_view path, const Value& value) const {
    if (value.get_if<List>() != nullptr) return arrays_.contains(path);
    if (value.get_if<Record>() == nullptr || !structs_.contains(path)) return false;
    // A structured buffer with a counter looks like a struct of resources, since the counter is
    // named under it. A record for such a buffer is the buffer's own data.
    const auto found = names_.find(path);
    if (found == names_.end()) return true;
    const std::optional<Layout>& place = found->second.targets.front().place;
    return !place || place->type()->kind == Type::Kind::structure;
}

void NameTable::throw_unknown(std::string_view path) const {
    constexpr std::size_t most_listed = 64;
    std::vector<std::string> known;
    known.reserve(names_.size());
    for (const auto& entry : names_) known.push_back(entry.first);
    const std::string declared = text::cat(
        "\n  It declares: ",
        declarations_.empty()
            ? "nothing"
            : text::join(
                  std::span(declarations_).first(std::min(most_listed, declarations_.size()))),
        declarations_.size() > most_listed ? ", ..." : "");
    if (arrays_.contains(path) || structs_.contains(path)) {
        throw BindingError(text::cat("'", path, "' in ", shader_, " holds several resources. Give ",
                                     arrays_.contains(path) ? "a list of them." : "them by name.",
                                     declared));
    }
    throw BindingError(text::cat(shader_, " has no resource named '", path, "'.",
                                 text::suggestion(path, known), declared));
}

}  // namespace pumice::runtime
