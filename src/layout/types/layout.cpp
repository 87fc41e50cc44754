// Implements Layout: finding members, elements and slices of a type by path or index.

#include <algorithm>
#include <utility>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "pumice/type.hpp"
#include "support/checked.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using text::cat;

/// Returns the words by which an error message refers to `place`.
std::string subject(const Layout& place) {
    if (place.path().empty()) return place.type()->name;
    return cat("'", place.path(), "' (", place.type()->name, ")");
}

/// Returns the path of the member `name` of `place`.
std::string dotted(const Layout& place, std::string_view name) {
    return cat(place.path(), place.path().empty() ? "" : ".", name);
}

/// Returns the Layout of a `type` at `offset` within `parent`, without any trailing padding that
/// would reach beyond the parent.
Layout inside(const Layout& parent, const TypePtr& type, std::string path, std::uint64_t offset) {
    const bool bounded = offset < parent.size() && !parent.type()->runtime_length;
    return {bounded ? layout::trim_padding(type, parent.size() - offset) : type, std::move(path),
            checked_add(parent.offset(), offset)};
}

/// Makes an array or vector type of `count` elements that are `stride` bytes apart. If
/// `interleaved`, the gaps between them hold other data.
TypePtr sequence(Type::Kind kind, const TypePtr& element, std::uint64_t count, std::uint64_t stride,
                 bool interleaved) {
    auto type = std::make_shared<Type>(*array_type(element, count, stride));
    type->kind = kind;
    type->interleaved = (interleaved && count > 1) || element->interleaved;
    if (interleaved) type->size = type->extent;
    return type;
}

/// Parts describes what indexing a type yields (an element, a component or a matrix row), and the
/// stride from one to the next.
struct Parts {
    TypePtr type;
    std::uint64_t stride;
};

Parts parts_of(const Layout& place) {
    const Type& type = *place.type();
    if (type.kind == Type::Kind::scalar || type.kind == Type::Kind::structure) {
        std::string message = cat(subject(place), " is not an array, so it takes no index.");
        if (!type.members.empty()) {
            message += cat("\n  Its members are: ", text::join(layout::member_names(type)));
        }
        throw BindingError(message);
    }
    if (type.kind != Type::Kind::matrix) return {type.element, type.stride};
    if (type.row_major) return {vector_type(type.element, type.columns), type.stride};
    return {sequence(Type::Kind::vector, type.element, type.columns, type.stride, true),
            type.element->size};
}

void check_index(const Layout& place, std::uint64_t index) {
    const Type& type = *place.type();
    if (type.runtime_length || index < type.count) return;
    throw BindingError(cat("The index ", index, " is out of range for ", subject(place),
                           ", which has ", type.count,
                           type.kind == Type::Kind::matrix ? " rows." : " elements."));
}

Layout member_of(const Layout& place, std::string_view name) {
    const Type& type = *place.type();
    if (const Member* member = layout::find_member(type, name)) {
        return inside(place, member->type, dotted(place, name), member->offset);
    }
    std::vector<std::string> known = layout::member_names(layout::innermost(type));
    if (type.kind == Type::Kind::array && !type.runtime_length &&
        std::ranges::find(known, name) != known.end()) {
        // Select this member of every element, as NumPy selects a field of a structured array.
        const Layout first = member_of({type.element, place.path()}, name);
        return inside(place,
                      sequence(Type::Kind::array, first.type(), type.count, type.stride, true),
                      first.path(), type.count == 0 ? 0 : first.offset());
    }
    if (type.kind == Type::Kind::vector) {
        for (std::size_t i = 0; i < std::min<std::uint64_t>(type.count, 4); ++i) {
            known.emplace_back(1, "xyzw"[i]);
            if (name == known.back() || name == std::string_view("rgba").substr(i, 1)) {
                return inside(place, type.element, dotted(place, name), i * type.stride);
            }
        }
    }
    if (type.runtime_length) known.clear();
    std::string message =
        cat(subject(place), " has no member named '", name, "'.", text::suggestion(name, known));
    if (!known.empty()) {
        message += cat("\n  Its members are: ", text::join(known));
    } else if (type.kind == Type::Kind::array || type.kind == Type::Kind::matrix) {
        message += cat(" Give an index first, as in '", place.path(), "[0]'.");
    }
    throw BindingError(message);
}

/// Descends through structs that have exactly one member, and returns what is inside.
Layout unwrapped(Layout place) {
    while (place.type()->members.size() == 1) {
        place = member_of(place, place.type()->members.front().name);
    }
    return place;
}

}  // namespace

Layout::Layout(TypePtr type, std::string path, std::uint64_t offset)
    : type_(std::move(type)), path_(std::move(path)), offset_(offset) {}

Layout Layout::operator[](std::string_view path) const {
    // Try the whole path as one name first: a NumPy field, or a member that a compiler generated,
    // may have any characters in its name.
    if (layout::find_member(*type_, path) != nullptr) return member_of(*this, path);

    const auto malformed = [&](std::size_t position, std::string_view expected) {
        return BindingError(cat("The path '", path, "' needs ", expected, " at character ",
                                position + 1, ". A path looks like 'lights[2].color'."));
    };
    Layout place = *this;
    for (std::size_t at = 0; at < path.size();) {
        if (path[at] == '[') {
            const std::size_t close = path.find(']', ++at);
            if (close == std::string_view::npos) throw malformed(path.size(), "a ']'");
            const auto index = text::parse_number<std::uint64_t>(path.substr(at, close - at));
            if (!index) throw malformed(at, "an index from 0 up");
            place = place[*index];
            at = close + 1;
            continue;
        }
        if (path[at] == '.') {
            ++at;
        } else if (at != 0) {
            throw malformed(at, "a '.' or a '['");
        }
        const std::size_t end = std::min(path.find_first_of(".[]", at), path.size());
        if (end == at) throw malformed(at, "a name");
        place = member_of(place, path.substr(at, end - at));
        at = end;
    }
    return place;
}

Layout Layout::operator[](std::uint64_t index) const {
    const Layout place = unwrapped(*this);
    const Parts parts = parts_of(place);
    check_index(place, index);
    return inside(place, parts.type, cat(place.path(), "[", index, "]"),
                  checked_multiply(index, parts.stride));
}

Layout Layout::slice(std::uint64_t first, std::uint64_t count, std::uint64_t step) const {
    const Layout place = unwrapped(*this);
    const Type& type = *place.type();
    const Parts parts = parts_of(place);
    if (step == 0)
        throw BindingError(cat("A slice of ", subject(place), " needs a step of 1 or more."));
    if (count <= 1) step = 1;
    if (count == 0 && !type.runtime_length) first = std::min(first, type.count);
    const std::uint64_t end =
        count == 0 ? first : checked_add(first, checked_add(checked_multiply(count - 1, step), 1));
    if (count != 0) check_index(place, end - 1);

    TypePtr result;
    const std::uint64_t stride = checked_multiply(parts.stride, step);
    if (type.kind == Type::Kind::matrix && !type.row_major) {
        // The rows of a column-major matrix interleave. `array_type` would refuse them as
        // overlapping, so their stride is set afterwards.
        auto rows = std::make_shared<Type>(*array_type(parts.type, count, parts.type->size));
        rows->stride = stride;
        rows->size = rows->extent = count == 0 ? 0 : ((count - 1) * stride) + parts.type->extent;
        rows->interleaved = true;
        result = std::move(rows);
    } else {
        result =
            sequence(Type::Kind::array, parts.type, count, stride, step > 1 || type.interleaved);
    }
    std::string path = cat(place.path(), "[", first, ":", end, step > 1 ? cat(":", step) : "", "]");
    return inside(place, result, std::move(path), checked_multiply(first, parts.stride));
}

}  // namespace pumice
