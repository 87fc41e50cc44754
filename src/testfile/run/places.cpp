#include "testfile/run/places.hpp"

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

bool narrow_to_member(Place& place, std::string_view name) {
    const std::vector<Member>& members = place.type->members;
    const auto member = std::ranges::find(members, name, &Member::name);
    if (member == members.end()) return false;
    place.offset += member->offset;
    place.type = TypePtr(member->type);
    return true;
}

/// Whether a place is all that a storage block holds, as GLSL needs a block around any array.
/// What can hold an address takes a buffer in that way instead.
bool fills_buffer(const Place& place, const Parameter& block) {
    const Type& type = *place.type;
    const bool address = type.kind == Type::Kind::scalar &&
                         (type.scalar == Scalar::pointer || type.scalar == Scalar::u64);
    return !address && block.kind == ParameterKind::storage_buffer && place.offset == 0 &&
           block.type->members.size() == 1 && block.type->members[0].type == place.type;
}

}  // namespace

Places::Places(const std::vector<Parameter>& parameters, std::vector<std::string> declaration_order)
    : parameters_(&parameters), order_(std::move(declaration_order)) {
    if (!order_.empty()) return;
    for (const Parameter& parameter : parameters) order_.push_back(display_name(parameter));
}

std::optional<std::size_t> Places::parameter_named(std::string_view name) const {
    auto found = std::ranges::find(*parameters_, name, display_name);
    if (found == parameters_->end()) {
        found = std::ranges::find(*parameters_, name, &Parameter::block_name);
    }
    if (found == parameters_->end()) return std::nullopt;
    return static_cast<std::size_t>(found - parameters_->begin());
}

std::optional<Place> Places::resolved(Place place) const {
    place.parameter = parameter_named(place.path);
    if (place.parameter) {
        place.block = *place.parameter;
        place.offset = 0;
        place.type = (*parameters_)[place.block].type;
    } else if (place.type && fills_buffer(place, (*parameters_)[place.block])) {
        place.parameter = place.block;
    }
    const auto within = [&](const std::string& path) { return is_within(path, place.path); };
    if (place.parameter || place.type || std::ranges::any_of(order_, within)) return place;
    return std::nullopt;
}

std::vector<std::string> Places::fields_of(const Place& place) const {
    std::vector<std::string> names;
    const std::string prefix = place.path.empty() ? "" : place.path + ".";
    for (std::string_view path : order_) {
        if (!take(path, prefix)) continue;
        const std::string_view name = path.substr(0, path.find_first_of(".["));
        if (std::ranges::find(names, name) == names.end()) names.emplace_back(name);
    }
    if (names.empty() && place.type) {
        for (const Member& member : place.type->members) names.push_back(member.name);
    }
    return names;
}

Place Places::field(const Place& from, std::string_view name) const {
    Place place = from;
    place.path = from.path.empty() ? std::string(name) : cat(from.path, ".", name);
    if (place.type && !narrow_to_member(place, name)) place.type = nullptr;
    for (std::size_t i = 0; from.path.empty() && !place.type && i < parameters_->size(); ++i) {
        const Parameter& block = (*parameters_)[i];
        if (!block.name.empty() || !block.type) continue;
        place = {.path = std::move(place.path), .block = i, .type = block.type};
        if (!narrow_to_member(place, name)) place.type = nullptr;
    }
    if (std::optional<Place> found = resolved(place)) return *found;
    const std::vector<std::string> known = fields_of(from);
    throw Error(cat("the shader has no '", excerpt(place.path), "'.", text::suggestion(name, known),
                    known.empty() ? "" : cat(" It has: ", text::join(known), ".")));
}

Place Places::element(const Place& from, std::uint64_t index) const {
    Place place{.path = cat(from.path, "[", index, "]"), .block = from.block};
    const Type* type = from.type.get();
    if (type != nullptr && type->kind != Type::Kind::structure &&
        type->kind != Type::Kind::scalar && (type->runtime_length || index < type->count)) {
        const Layout layout = Layout(from.type, from.path, from.offset)[index];
        place.offset = layout.offset();
        place.type = layout.type();
    }
    if (std::optional<Place> found = resolved(place)) return *found;
    throw Error(cat("the shader has no '", excerpt(place.path), "'."));
}

Place Places::at_path(Place from, std::string_view path) const {
    while (!path.empty()) {
        if (take(path, "[")) {
            from = element(from, number_in<std::uint64_t>(take_word(path)).value_or(0));
            take(path, "]");
        } else {
            take(path, ".");
            from = field(from, take_word(path));
        }
    }
    return from;
}

Place Places::find(const Place& from, std::string_view path, std::uint64_t position) const {
    if (!path.empty()) return at_path(from, path);
    const std::vector<std::string> names = fields_of(from);
    if (names.empty() && !from.path.empty()) return element(from, position);
    if (position < names.size()) return field(from, names[position]);
    throw Error(cat(from.path.empty() ? "the shader" : cat("'", from.path, "'"), " has only ",
                    names.size(), " things to bind (", text::join(names), "), but this is number ",
                    position + 1, "."));
}

}  // namespace pumice::testfile
