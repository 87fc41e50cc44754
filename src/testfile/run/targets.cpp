#include "testfile/run/targets.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "runtime/binding/names.hpp"
#include "support/text.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using runtime::display_name;
using text::cat;

bool is_within(std::string_view path, std::string_view prefix) {
    return take(path, prefix) && (path.empty() || path[0] == '.' || path[0] == '[');
}

bool narrow_to_member(Target& target, std::string_view name) {
    const std::vector<Member>& members = target.type->members;
    const auto member = std::ranges::find(members, name, &Member::name);
    if (member == members.end()) return false;
    target.offset += member->offset;
    target.type = TypePtr(member->type);
    return true;
}

/// Returns whether a target is the only member of a storage block. GLSL needs a block around any
/// array, so a buffer for that member binds to the block. Pointers and 64-bit integers are left
/// out: a buffer for one of those gives its address.
bool is_only_member_of_buffer(const Target& target, const Parameter& block) {
    const Type& type = *target.type;
    const bool address = type.kind == Type::Kind::scalar &&
                         (type.scalar == Scalar::pointer || type.scalar == Scalar::u64);
    return !address && block.kind == ParameterKind::storage_buffer && target.offset == 0 &&
           block.type->members.size() == 1 && block.type->members[0].type == target.type;
}

}  // namespace

TargetFinder::TargetFinder(const std::vector<Parameter>& parameters,
                           std::vector<std::string> declaration_order)
    : parameters_(&parameters), order_(std::move(declaration_order)) {
    if (!order_.empty()) return;
    for (const Parameter& parameter : parameters) order_.push_back(display_name(parameter));
}

std::optional<std::size_t> TargetFinder::parameter_named(std::string_view name) const {
    auto found = std::ranges::find(*parameters_, name, display_name);
    if (found == parameters_->end()) {
        found = std::ranges::find(*parameters_, name, &Parameter::block_name);
    }
    if (found == parameters_->end()) return std::nullopt;
    return static_cast<std::size_t>(found - parameters_->begin());
}

std::optional<Target> TargetFinder::resolved(Target target) const {
    target.parameter = parameter_named(target.path);
    if (target.parameter) {
        target.block = *target.parameter;
        target.offset = 0;
        target.type = (*parameters_)[target.block].type;
    } else if (target.type && is_only_member_of_buffer(target, (*parameters_)[target.block])) {
        target.parameter = target.block;
    }
    const auto within = [&](const std::string& path) { return is_within(path, target.path); };
    if (target.parameter || target.type || std::ranges::any_of(order_, within)) return target;
    return std::nullopt;
}

std::vector<std::string> TargetFinder::fields_of(const Target& target) const {
    std::vector<std::string> names;
    const std::string prefix = target.path.empty() ? "" : target.path + ".";
    for (std::string_view path : order_) {
        if (!take(path, prefix)) continue;
        const std::string_view name = path.substr(0, path.find_first_of(".["));
        if (std::ranges::find(names, name) == names.end()) names.emplace_back(name);
    }
    if (names.empty() && target.type) {
        for (const Member& member : target.type->members) names.push_back(member.name);
    }
    return names;
}

Target TargetFinder::field(const Target& from, std::string_view name) const {
    Target target = from;
    target.path = from.path.empty() ? std::string(name) : cat(from.path, ".", name);
    if (target.type && !narrow_to_member(target, name)) target.type = nullptr;
    for (std::size_t i = 0; from.path.empty() && !target.type && i < parameters_->size(); ++i) {
        const Parameter& block = (*parameters_)[i];
        if (!block.name.empty() || !block.type) continue;
        target = {.path = std::move(target.path), .block = i, .type = block.type};
        if (!narrow_to_member(target, name)) target.type = nullptr;
    }
    if (std::optional<Target> found = resolved(target)) return *found;
    const std::vector<std::string> known = fields_of(from);
    throw Error(cat("the shader has no '", excerpt(target.path), "'.",
                    text::suggestion(name, known),
                    known.empty() ? "" : cat(" It has: ", text::join(known), ".")));
}

Target TargetFinder::element(const Target& from, std::uint64_t index) const {
    Target target{.path = cat(from.path, "[", index, "]"), .block = from.block};
    const Type* type = from.type.get();
    if (type != nullptr && type->kind != Type::Kind::structure &&
        type->kind != Type::Kind::scalar && (type->runtime_length || index < type->count)) {
        const Layout layout = Layout(from.type, from.path, from.offset)[index];
        target.offset = layout.offset();
        target.type = layout.type();
    }
    if (std::optional<Target> found = resolved(target)) return *found;
    throw Error(cat("the shader has no '", excerpt(target.path), "'."));
}

Target TargetFinder::at_path(Target from, std::string_view path) const {
    while (!path.empty()) {
        if (take(path, "[")) {
            from = element(from, parse_number<std::uint64_t>(take_word(path)).value_or(0));
            take(path, "]");
        } else {
            take(path, ".");
            from = field(from, take_word(path));
        }
    }
    return from;
}

Target TargetFinder::find(const Target& from, std::string_view path, std::uint64_t position) const {
    if (!path.empty()) return at_path(from, path);
    const std::vector<std::string> names = fields_of(from);
    if (names.empty() && !from.path.empty()) return element(from, position);
    if (position < names.size()) return field(from, names[position]);
    throw Error(cat(from.path.empty() ? "the shader" : cat("'", from.path, "'"), " has only ",
                    names.size(), " things to bind (", text::join(names), "), but this is number ",
                    position + 1, "."));
}

}  // namespace pumice::testfile
