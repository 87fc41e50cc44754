#include "pumice/type.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "pumice/host_type.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using text::cat;

struct ScalarFacts {
    std::string_view name;
    std::uint32_t size;
};
/// The name and size of each Scalar, in the order of the enumeration.
constexpr auto scalar_facts = std::to_array<ScalarFacts>({
    {"bool", 1},
    {"int8", 1},
    {"uint8", 1},
    {"int16", 2},
    {"uint16", 2},
    {"int32", 4},
    {"uint32", 4},
    {"int64", 8},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"float8_e4m3fn", 1},
    {"float8_e5m2", 1},
    {"pointer", 8},
    {"complex64", 8},
    {"complex128", 16},
});

[[noreturn]] void throw_too_large(const Type& type) {
    throw LimitError(cat("The type ", type.name, " is larger than the limit of ",
                         text::byte_count(max_type_size), ". Use a smaller shape or count."));
}

/// Checks `type` against the limits of size and depth, and moves it into a TypePtr.
TypePtr finish(Type type) {
    if (type.size > max_type_size) throw_too_large(type);
    if (type.depth > max_type_depth) {
        throw LimitError(cat("A type nests arrays and structs deeper than the limit of ",
                             max_type_depth, " levels. Flatten it."));
    }
    return std::make_shared<const Type>(std::move(type));
}

/// Returns the name of an array type: the element "float32[3]" and the length 2 give
/// "float32[2][3]".
std::string array_name(const std::string& element, const std::string& length) {
    std::size_t end = element.size();
    while (end > 0 && element[end - 1] == ']' && element.rfind('[', end - 1) != std::string::npos) {
        end = element.rfind('[', end - 1);
    }
    return cat(element.substr(0, end), "[", length, "]", element.substr(end));
}

std::string struct_name(const std::vector<Member>& members) {
    constexpr std::size_t longest = 120;
    std::string name;
    for (const Member& member : members) {
        if (!name.empty()) name += ", ";
        if (name.size() + member.type->name.size() > longest) return cat("{", name, "...}");
        name += cat(member.name, ": ", member.type->name);
    }
    return cat("{", name, "}");
}

/// Fills in the fields that vectors, matrices and arrays share, for `count` items of `extent` bytes
/// that are `stride` bytes apart.
Type repeated(Type::Kind kind, TypePtr element, std::uint64_t count, std::uint64_t stride,
              std::uint64_t extent, std::string name) {
    Type type;
    type.kind = kind;
    type.name = std::move(name);
    if (stride > max_type_size || count > max_type_size / std::max<std::uint64_t>(stride, 1)) {
        throw_too_large(type);
    }
    if (stride < extent) {
        throw BindingError(cat("The elements of ", type.name, " overlap: each takes ",
                               text::byte_count(extent), ", but the stride is ", stride, "."));
    }
    type.size = count * stride;
    type.extent = count == 0 || extent == 0 ? 0 : type.size - stride + extent;
    type.scalar = element->scalar;
    type.count = count;
    type.stride = stride;
    type.depth = element->depth + 1;
    type.total_members = element->total_members;
    type.element = std::move(element);
    return type;
}

TypePtr make_scalar(Scalar scalar, const ScalarOptions& options) {
    Type type;
    type.scalar = scalar;
    type.size = type.extent = options.size != 0 ? options.size : size_of(scalar);
    type.swapped = options.swapped && type.size > 1;
    type.name = options.name.empty() ? name_of(scalar) : options.name;
    if (type.size != size_of(scalar) &&
        (scalar != Scalar::boolean || type.size > 8 || !std::has_single_bit(type.size))) {
        throw BindingError(cat("A ", type.name, " cannot take ", text::byte_count(type.size), "."));
    }
    return finish(std::move(type));
}

}  // namespace

std::uint32_t size_of(Scalar scalar) {
    return scalar_facts.at(static_cast<std::size_t>(scalar)).size;
}

std::string_view name_of(Scalar scalar) {
    return scalar_facts.at(static_cast<std::size_t>(scalar)).name;
}

TypePtr scalar_type(Scalar scalar, const ScalarOptions& options) {
    if ((options.size != 0 && options.size != size_of(scalar)) || options.swapped ||
        !options.name.empty()) {
        return make_scalar(scalar, options);
    }
    // Never destroyed, so that the destructors of other static objects can still use types.
    static const auto* const plain = [] {
        auto* types = new std::array<TypePtr, scalar_facts.size()>;
        for (std::size_t i = 0; i < types->size(); ++i) {
            (*types)[i] = make_scalar(static_cast<Scalar>(i), {});
        }
        return types;
    }();
    return plain->at(static_cast<std::size_t>(scalar));
}

TypePtr pointer_type(TypePtr pointee, std::string name) {
    Type type = *scalar_type(Scalar::pointer);
    if (!name.empty()) {
        type.name = std::move(name);
    } else if (pointee) {
        type.name = cat(pointee->name, "*");
    }
    type.element = std::move(pointee);
    return finish(std::move(type));
}

TypePtr vector_type(TypePtr scalar, std::uint32_t count, std::string name) {
    if (name.empty()) name = cat(scalar->name, "[", count, "]");
    const std::uint64_t size = scalar->size;
    return finish(
        repeated(Type::Kind::vector, std::move(scalar), count, size, size, std::move(name)));
}

TypePtr matrix_type(TypePtr scalar, std::uint32_t rows, std::uint32_t columns, std::uint64_t stride,
                    bool row_major, std::string name) {
    if (name.empty()) name = cat(scalar->name, "[", rows, "][", columns, "]");
    const std::uint64_t line = scalar->size * (row_major ? columns : rows);
    Type type = repeated(Type::Kind::matrix, std::move(scalar), row_major ? rows : columns, stride,
                         line, std::move(name));
    type.count = rows;
    type.columns = columns;
    type.row_major = row_major;
    return finish(std::move(type));
}

TypePtr array_type(TypePtr element, std::optional<std::uint64_t> count, std::uint64_t stride,
                   std::string name) {
    if (name.empty()) name = array_name(element->name, count ? std::to_string(*count) : "");
    const std::uint64_t extent = element->extent;
    Type type = repeated(Type::Kind::array, layout::trim_padding(element, stride),
                         count.value_or(0), stride, extent, std::move(name));
    type.runtime_length = !count;
    return finish(std::move(type));
}

TypePtr struct_type(std::vector<Member> members, std::uint64_t size, std::string name) {
    Type type;
    type.kind = Type::Kind::structure;
    type.name = name.empty() ? struct_name(members) : std::move(name);
    std::vector<std::uint64_t> offsets;
    std::uint64_t total_members = members.size();
    for (const Member& member : members) {
        if (member.offset > max_type_size) throw_too_large(type);
        offsets.push_back(member.offset);
        total_members += member.type->total_members;
    }
    if (total_members > max_type_members) {
        throw LimitError(cat("The type ", type.name, " has ", total_members,
                             " members, counting nested ones, but the limit is ", max_type_members,
                             ". Use arrays in place of repeated members."));
    }
    type.total_members = static_cast<std::uint32_t>(total_members);

    if (size != 0) offsets.push_back(size);
    std::ranges::sort(offsets);
    for (Member& member : members) {
        const auto next = std::ranges::upper_bound(offsets, member.offset);
        if (next != offsets.end())
            member.type = layout::trim_padding(member.type, *next - member.offset);
        type.size = std::max(type.size, member.offset + member.type->size);
        if (member.type->extent != 0) {
            type.extent = std::max(type.extent, member.offset + member.type->extent);
        }
        type.depth = std::max(type.depth, member.type->depth + 1);
    }
    if (size != 0 && size < type.extent) {
        throw BindingError(cat("The members of ", type.name, " end at byte ", type.extent,
                               ", beyond its size of ", size, "."));
    }
    type.size = std::max(type.size, size);
    type.members = std::move(members);
    return finish(std::move(type));
}

bool same_type(const Type& a, const Type& b) {
    if (&a == &b) return true;
    if (a.kind != b.kind || a.size != b.size) return false;
    if (a.kind == Type::Kind::scalar) return a.scalar == b.scalar && a.swapped == b.swapped;
    if (a.kind == Type::Kind::structure) {
        return std::ranges::equal(a.members, b.members, [](const Member& x, const Member& y) {
            return x.name == y.name && x.offset == y.offset && same_type(*x.type, *y.type);
        });
    }
    return a.count == b.count && a.columns == b.columns && a.stride == b.stride &&
           a.row_major == b.row_major && a.runtime_length == b.runtime_length &&
           same_type(*a.element, *b.element);
}

TypePtr detail::of_size(TypePtr type, std::size_t size) {
    if (type->size != size) {
        throw BindingError(cat("A HostType describes a C++ type of ", text::byte_count(size),
                               " as ", type->name, ", which takes ", text::byte_count(type->size),
                               "."));
    }
    return type;
}

}  // namespace pumice
