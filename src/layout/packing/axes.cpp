#include "layout/packing/axes.hpp"

#include <algorithm>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using Kind = Type::Kind;
using text::cat;

/// Returns whether the host's member `names` refer to the struct inside `wrapper`, which is a
/// struct of one member, rather than to `wrapper` itself.
bool names_refer_to_content(const Type& wrapper, std::span<const std::string_view> names) {
    const Member& only = wrapper.members.front();
    const Type& content = innermost(*only.type);
    const bool named = std::ranges::find(names, only.name) != names.end();
    if (content.kind != Kind::structure || (named && names.size() == 1)) return false;
    return std::ranges::any_of(names, [&](auto name) { return find_member(content, name); }) ||
           (!named && content.members.size() == 1 && names_refer_to_content(content, names));
}

bool same_counts(std::span<const Axis> axes, std::span<const std::uint64_t> shape) {
    return std::ranges::equal(axes, shape, {}, &Axis::count);
}

/// Returns whether byte `offset` falls within the data of `type`, which a run-time array extends.
bool holds(const Type& type, std::uint64_t offset) {
    return offset < type.extent || has_runtime_array(type);
}

}  // namespace

Elements open(Elements place, const HostNames& names) {
    for (;;) {
        const Type& type = *place.type;
        if (type.kind == Kind::scalar) return place;
        if (type.kind == Kind::structure) {
            if (type.members.size() != 1 || (names && !names_refer_to_content(type, *names)))
                return place;
            place.offset += type.members.front().offset;
            place.type = type.members.front().type.get();
            continue;
        }
        if (type.kind == Kind::matrix) {
            const std::uint64_t size = type.element->size;
            place.axes.push_back({type.count, type.row_major ? type.stride : size, type.kind});
            place.axes.push_back({type.columns, type.row_major ? size : type.stride, type.kind});
        } else {
            place.axes.push_back({type.count, type.stride, type.kind, type.runtime_length});
        }
        place.type = type.element.get();
    }
}

std::optional<Axes> fit(const Axes& axes, std::span<const std::uint64_t> shape,
                        std::optional<std::uint64_t>& length) {
    if (axes.empty()) {
        // NumPy users write one struct, or a counter, as an array of one.
        if (shape.size() > 1 || product(shape) != 1) return std::nullopt;
        return Axes(shape.size(), {.count = 1});
    }
    const Axis& first = axes.front();
    const auto rest = std::span(axes).subspan(1);
    if (first.kind != Kind::array) {
        return same_counts(axes, shape) ? std::optional(axes) : std::nullopt;
    }

    Axes result;
    std::uint64_t count = 0;
    if (shape.size() > rest.size() && same_counts(rest, shape.last(rest.size()))) {
        const auto leading = shape.first(shape.size() - rest.size());
        count = product(leading);
        result.resize(shape.size());
        std::ranges::copy_backward(rest, result.end());
        std::uint64_t stride = first.stride;
        for (std::size_t i = leading.size(); i-- > 0;) {
            result[i] = {leading[i], stride};
            stride = checked_multiply(stride, leading[i]);
        }
    } else if (shape.size() == 1 && shape[0] == 0) {
        result = {{0, first.stride}};
    } else if (shape.size() == 1 && rest.size() == 1 && rest[0].kind == Kind::vector &&
               first.stride == rest[0].count * rest[0].stride && shape[0] % rest[0].count == 0) {
        count = shape[0] / rest[0].count;
        result = {{shape[0], rest[0].stride}};
    } else {
        return std::nullopt;
    }
    if (count != (first.runtime_length ? length.value_or(count) : first.count)) return std::nullopt;
    if (first.runtime_length) length = count;
    return result;
}

std::vector<std::size_t> match_names(const Type& type, std::span<const std::string_view> names) {
    const std::size_t absent = names.size();
    std::vector<std::size_t> positions(type.members.size(), absent);
    const auto refuse = [&](const std::string& problem) {
        return Mismatch(cat(problem, "\n  The members of ", type.name,
                            " are: ", text::join(member_names(type))));
    };
    for (std::size_t i = 0; i < names.size(); ++i) {
        const bool in_order = i < type.members.size() && type.members[i].name == names[i];
        const Member* member = in_order ? &type.members[i] : find_member(type, names[i]);
        if (member == nullptr) {
            throw refuse(cat("has no member named '", names[i], "'.",
                             text::suggestion(names[i], member_names(type))));
        }
        std::size_t& position = positions[static_cast<std::size_t>(member - type.members.data())];
        if (position != absent) throw Mismatch(cat("got the member '", names[i], "' twice."));
        position = i;
    }
    const auto missing = std::ranges::find(positions, absent);
    if (missing == positions.end()) return positions;

    const Member& member = type.members[static_cast<std::size_t>(missing - positions.begin())];
    const std::vector<std::string> given(names.begin(), names.end());
    Mismatch mismatch =
        refuse(cat("is missing: it expects ", member.type->name, ", but the value has ",
                   given.empty() ? "no members" : "only ", text::join(given), "."));
    mismatch.path = "." + member.name;
    throw std::move(mismatch);
}

void throw_binding_error(std::string_view path, std::string_view problem) {
    if (path.starts_with('.')) path.remove_prefix(1);
    throw BindingError(path.empty() ? cat("The value ", problem) : cat("'", path, "' ", problem));
}

std::string path_at(const Type& type, std::uint64_t offset) {
    if (type.kind == Kind::scalar) return {};
    if (type.kind == Kind::structure) {
        for (const Member& member : type.members) {
            if (offset >= member.offset && holds(*member.type, offset - member.offset)) {
                return cat(".", member.name, path_at(*member.type, offset - member.offset));
            }
        }
        return {};
    }
    const std::uint64_t index = offset / type.stride;
    const std::uint64_t rest = offset % type.stride;
    if (type.kind != Kind::matrix) return cat("[", index, "]", path_at(*type.element, rest));
    const std::uint64_t across = rest / type.element->size;
    return cat("[", type.row_major ? index : across, "][", type.row_major ? across : index, "]");
}

}  // namespace pumice::layout
