// Checks that a Buffer's layout agrees with the block that it is bound to. A Buffer is never
// converted, so it must hold each value exactly where the shader expects it.

#include <algorithm>

#include "layout/packing/array_moves.hpp"
#include "layout/packing/conversion.hpp"
#include "layout/packing/matching.hpp"
#include "layout/types/shapes.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using Kind = Type::Kind;
using text::cat;

Shape shape_of(const Axes& axes) {
    Shape shape;
    shape.reserve(axes.size());
    for (const Axis& axis : axes) shape.push_back(axis.count);
    return shape;
}

/// Returns whether the elements follow each other in row-major order, with no gaps.
bool dense(const Elements& place) {
    std::uint64_t stride = place.type->size;
    for (std::size_t i = place.axes.size(); i-- > 0;) {
        if (place.axes[i].stride != stride) return false;
        stride *= place.axes[i].count;
    }
    return true;
}

/// Returns whether both sides are gapless arrays of scalars, and the Buffer's scalars divide evenly
/// into the shader's vectors or rows, so that the two shapes need not be equal.
bool matches_as_flat_scalars(const Elements& declared, const Elements& actual, bool may_be_longer) {
    const Axes& axes = declared.axes;
    if (declared.type->kind != Kind::scalar || axes.empty() || actual.axes.empty() ||
        axes.back().kind == Kind::matrix || actual.axes.back().kind == Kind::matrix ||
        !dense(declared) || !dense(actual)) {
        return false;
    }
    const Shape shape = shape_of(axes);
    const std::uint64_t count = product(shape_of(actual.axes));
    const std::uint64_t item = product(std::span(shape).subspan(1));
    if (item == 0 || count % item != 0) return false;
    if (!axes[0].runtime_length &&
        (may_be_longer ? count / item < shape[0] : count / item != shape[0])) {
        return false;
    }
    if (axes.back().kind == Kind::vector && axes.size() <= 2) {
        return actual.axes.back().count % axes.back().count == 0;
    }
    return axes.size() == 1 || actual.axes.size() == 1;
}

/// Throws a Mismatch unless the Buffer's shape and strides fit the axes that the shader declares.
void compare_axes(const Elements& declared, const Elements& actual, bool may_be_longer) {
    if (matches_as_flat_scalars(declared, actual, may_be_longer)) return;
    Axes wanted = declared.axes;
    Shape shape = shape_of(actual.axes);
    if (may_be_longer && wanted.empty() && product(shape) > 0) return;
    // The fourth column of an (N, 4) array is the padding of a three-component vector.
    if (!wanted.empty() && !shape.empty() && wanted.back().kind == Kind::vector &&
        wanted.back().count == 3 && shape.back() == 4 && (wanted.size() == 1 || shape.size() > 1)) {
        shape.back() = 3;
    }
    const std::uint64_t least = wanted.empty() ? 0 : wanted[0].count;
    if (may_be_longer && !wanted.empty() && wanted[0].kind == Kind::array)
        wanted[0].runtime_length = true;

    std::optional<std::uint64_t> length;
    const auto axes = fit(wanted, shape, length);
    if (!axes || length.value_or(least) < least) {
        throw Mismatch(cat("expects ", describe(declared, {}), ", but the Buffer has shape ",
                           shape_text(shape_of(actual.axes)), "."));
    }
    for (std::size_t i = axes->size(); !wanted.empty() && i-- > 0;) {
        const Axis& axis = (*axes)[i];
        if (axis.stride == actual.axes[i].stride || (shape.size() == 1 && shape[0] == 0)) continue;
        if (axis.kind == Kind::matrix && axes->back().stride != declared.type->size &&
            actual.axes.back().stride == declared.type->size) {
            throw Mismatch(
                "stores its matrices column by column, but the Buffer holds them row by "
                "row, so the shader would see them transposed.");
        }
        throw Mismatch(cat("expects ", describe(declared, {}), " with a stride of ",
                           text::byte_count(axis.stride), ", but the Buffer's stride is ",
                           text::byte_count(actual.axes[i].stride), "."));
    }
}

/// Throws a Mismatch at the first difference between the shader's type and the Buffer's.
/// `may_be_longer` lets the Buffer's outer array have more elements than the shader declares.
void compare(Elements declared, Elements actual, bool may_be_longer) {
    // Descend into structs of one member, unless the other side has that member among several.
    declared = open(std::move(declared), names_in(*open(actual, std::nullopt).type));
    actual = open(std::move(actual), names_in(*declared.type));

    if (is_complex(actual.type->scalar) && ends_in_float_pair(declared)) {
        // The plain scalar types live as long as the program.
        actual.type = scalar_type(real_type_of(actual.type->scalar)).get();
        actual.axes.push_back({2, actual.type->size, Kind::vector});
    }

    const bool empty = actual.axes.size() == 1 && actual.axes[0].count == 0;
    if (empty && !declared.axes.empty() && declared.axes[0].runtime_length) return;
    const Type& wanted = *declared.type;
    const Type& held = *actual.type;
    if (wanted.kind != held.kind || (wanted.kind == Kind::scalar && !same_scalar(wanted, held))) {
        const bool sized = wanted.kind == held.kind && wanted.scalar == held.scalar;
        throw Mismatch(cat("expects ", describe(declared, {}),
                           sized ? cat(" in ", text::byte_count(wanted.size)) : "",
                           ", but the Buffer holds ", describe(actual, {}),
                           sized ? cat(" in ", text::byte_count(held.size)) : "", "."));
    }
    if (wanted.kind == Kind::scalar && declared.offset != actual.offset) {
        throw Mismatch(cat("is at offset ", declared.offset, " in the shader, but at ",
                           actual.offset, " in the Buffer."));
    }
    for (const Member& member : wanted.members) {
        within(member.name, [&] {
            const Member* other = find_member(held, member.name);
            if (other == nullptr) {
                throw Mismatch(cat("is missing from the Buffer, which has: ",
                                   text::join(member_names(held)), "."));
            }
            compare({member.type.get(), declared.offset + member.offset, {}},
                    {other->type.get(), actual.offset + other->offset, {}},
                    may_be_longer && declared.axes.empty() && &member == &wanted.members.back() &&
                        member.type->kind == Kind::array);
        });
    }
    compare_axes(declared, actual, may_be_longer);
}

}  // namespace

bool same_scalar(const Type& a, const Type& b) {
    // SPIR-V from other compilers declares a stored boolean as a 32-bit unsigned integer.
    const auto stored = [](Scalar scalar) {
        return scalar == Scalar::boolean ? Scalar::u32 : scalar;
    };
    const bool boolean = a.scalar == Scalar::boolean || b.scalar == Scalar::boolean;
    return a.size == b.size &&
           (stored(a.scalar) == stored(b.scalar) || same_bits(a.scalar, b.scalar) ||
            (!boolean && is_integer(a.scalar) && is_integer(b.scalar)));
}

void check_same_layout(const TypePtr& declared, const TypePtr& actual, std::string_view name) {
    if (actual->interleaved) {
        throw_binding_error(name,
                            "cannot be bound to a slice with a step, or to a row of a "
                            "column-major matrix. Copy it into a Buffer of its own.");
    }
    // Remember the pairs of types that passed lately, since a loop binds the same few Buffers again
    // and again.
    using Pair = std::pair<TypePtr, TypePtr>;
    thread_local std::array<Pair, 16> agreed;
    thread_local std::size_t oldest = 0;
    if (std::ranges::any_of(agreed, [&](const Pair& pair) {
            return pair.second == actual && pair.first == declared;
        })) {
        return;
    }
    try {
        compare({declared.get(), 0, {}}, {actual.get(), 0, {}}, true);
        agreed.at(oldest++ % agreed.size()) = {declared, actual};
    } catch (const Mismatch& mismatch) {
        throw_binding_error(
            cat(name, mismatch.path),
            cat(mismatch.problem, "\n  A Buffer is never converted. Make it with shader.buffer(\"",
                name, "\", value), which lays it out as ", declared->name, "."));
    }
}

}  // namespace pumice::layout
