#include "layout/packing/array_moves.hpp"

#include <algorithm>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/runtime_array.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using Kind = Type::Kind;
using text::cat;

/// HostElements is the host's side of a match: scalars or structs with a shape and strides.
struct HostElements {
    const Type& type;
    std::byte* data;
    std::span<const std::uint64_t> shape;
    std::span<const std::int64_t> strides;
};

/// An ArrayMatcher walks a host array's element type and a device type together, and collects a
/// Move for each scalar member.
class ArrayMatcher {
public:
    ArrayMatcher(Direction direction, std::optional<std::uint64_t>& length)
        : direction_(direction), length_(length) {}

    /// Adds the moves between `place` and `host`, nested in the `loops` of the enclosing arrays.
    void match(Elements place, const HostElements& host, std::vector<Loop> loops) {
        place = open(std::move(place), names_in(host.type));
        std::optional<Axis> pair;
        if (is_complex(host.type.scalar) && ends_in_float_pair(place)) {
            pair = place.axes.back();
            place.axes.pop_back();
        }
        const auto known_length = length_;
        const auto axes = fit(place.axes, host.shape, length_);
        // Accept an empty array of any type: the dtype of `numpy.array([])` means nothing.
        if (axes && host.shape.size() == 1 && host.shape[0] == 0) return;
        if (!axes || place.type->kind != host.type.kind) {
            if (pair) place.axes.push_back(*pair);
            throw mismatch(
                place, host, known_length,
                axes && place.type->kind == Kind::structure
                    ? cat(" Give the members by name: ", text::join(member_names(*place.type)), ".")
                    : "");
        }
        for (std::size_t i = 0; i < axes->size(); ++i) {
            loops.push_back({host.shape[i], (*axes)[i].stride, host.strides[i]});
        }
        if (host.type.kind == Kind::structure) {
            match_structs(place, host, loops);
            return;
        }
        const bool packing = direction_ == Direction::pack;
        const Type& from = packing ? host.type : *place.type;
        const Type& to = packing ? *place.type : host.type;
        if (pair || is_complex(to.scalar)) {
            add_complex(place, host, std::move(loops), pair.has_value());
            return;
        }
        const auto conversion = Conversion::between(from, to);
        if (!conversion) {
            throw mismatch(
                place, host, known_length,
                cat(" Turning ", name_of(from.scalar), " into ", name_of(to.scalar),
                    " would lose information: use an array of ", name_of(place.type->scalar), "."));
        }
        add({place.offset, host.data, place.type->size, *conversion, std::move(loops)});
    }

    std::vector<Move> take() { return std::move(moves_); }

private:
    void add(Move move) {
        if (std::ranges::find(move.loops, 0U, &Loop::count) == move.loops.end() && move.unit > 0) {
            moves_.push_back(std::move(move));
        }
    }

    /// Adds the moves that fill complex numbers, or a shader's pairs of floats, part by part. A
    /// real source gives imaginary parts of zero.
    void add_complex(const Elements& place, const HostElements& host, std::vector<Loop> loops,
                     bool place_is_pair) {
        const bool packing = direction_ == Direction::pack;
        const bool complex_place = is_complex(place.type->scalar);
        const bool complex_host = is_complex(host.type.scalar);
        const Type place_part = complex_place ? *part_of(*place.type) : *place.type;
        const Type host_part = complex_host ? *part_of(host.type) : host.type;
        const Type& to = packing ? place_part : host_part;
        // Every real type converts to a float.
        const Conversion conversion =
            Conversion::between(packing ? host_part : place_part, to).value_or(Conversion());
        const bool both = complex_host && (complex_place || place_is_pair);
        if (both) loops.push_back({2, place_part.size, static_cast<std::int64_t>(host_part.size)});
        add({place.offset, host.data, place_part.size, conversion, loops});
        if (both) return;
        add({place.offset + (packing ? to.size : 0), host.data + (packing ? 0 : to.size),
             place_part.size, Conversion::to_zero(to.scalar), std::move(loops)});
    }

    void match_structs(const Elements& place, const HostElements& host,
                       const std::vector<Loop>& loops) {
        const Type& type = *place.type;
        const auto positions = match_names(type, *names_in(host.type));
        const std::size_t first = moves_.size();
        for (std::size_t i = 0; i < positions.size(); ++i) {
            const Member& member = type.members[i];
            const Member& field = host.type.members[positions[i]];
            const Dimensions inner = dimensions_of(field.type);
            within(member.name, [&] {
                match({member.type.get(), place.offset + member.offset, {}},
                      {*inner.element, host.data + field.offset, inner.shape, inner.strides},
                      loops);
            });
        }

        // If the struct has the same layout on both sides, pack it with one copy, padding included.
        // Unpacking must not do that, since the gaps in a host struct may hold fields that this
        // view of it leaves out.
        const auto in_place = [&](const Move& move) {
            return move.conversion.identity() &&
                   std::cmp_equal(move.host - host.data, move.offset - place.offset) &&
                   std::ranges::all_of(
                       std::span(move.loops).subspan(loops.size()), [](const Loop& loop) {
                           return loop.count == 1 ||
                                  std::cmp_equal(loop.host_stride, loop.packed_stride);
                       });
        };
        if (direction_ == Direction::pack && !has_runtime_array(type) && first < moves_.size() &&
            std::ranges::all_of(std::span(moves_).subspan(first), in_place)) {
            moves_.resize(first);
            add({place.offset, host.data, std::min(type.size, host.type.size), {}, loops});
        }
    }

    Mismatch mismatch(const Elements& place, const HostElements& host,
                      std::optional<std::uint64_t> length, const std::string& remedy) const {
        const bool packing = direction_ == Direction::pack;
        return Mismatch(cat(packing ? "expects " : "holds ", describe(place, length),
                            packing ? ", but got " : ", which cannot be read back into ",
                            describe(host.type, host.shape), ".", remedy));
    }

    Direction direction_;
    std::optional<std::uint64_t>& length_;
    std::vector<Move> moves_;
};

/// Formats axes as a shape, with "n" for a run-time length that is not known: "(n, 3)".
std::string axes_text(std::span<const Axis> axes, std::optional<std::uint64_t> length) {
    std::vector<std::string> counts;
    for (const Axis& axis : axes) {
        const auto count = axis.runtime_length ? length : axis.count;
        counts.push_back(count ? std::to_string(*count) : "n");
    }
    return cat("(", text::join(counts), axes.size() == 1 ? ",)" : ")");
}

}  // namespace

std::vector<Move> array_moves(Elements place, const Array& array, Direction direction,
                              std::optional<std::uint64_t>& length) {
    if (!array.element || &innermost(*array.element) != array.element.get() ||
        array.shape.size() != array.strides.size()) {
        throw Mismatch(
            "got an Array that lacks a scalar or struct element, or a stride for each "
            "dimension. Make it with Array::of or Array::view.");
    }
    ArrayMatcher matcher(direction, length);
    matcher.match(std::move(place), {*array.element, array.data, array.shape, array.strides}, {});
    std::vector<Move> moves = matcher.take();
    merge(moves);
    return moves;
}

bool ends_in_float_pair(const Elements& place) {
    return place.type->kind == Kind::scalar && is_float(place.type->scalar) &&
           !place.axes.empty() && place.axes.back().kind == Kind::vector &&
           place.axes.back().count == 2 && place.axes.back().stride == place.type->size;
}

HostNames names_in(const Type& element) {
    if (element.kind != Kind::structure) return std::nullopt;
    std::vector<std::string_view> names;
    names.reserve(element.members.size());
    for (const Member& member : element.members) names.emplace_back(member.name);
    return names;
}

std::uint64_t size_with_length(const Type& type, std::optional<std::uint64_t> length) {
    const std::optional<RuntimeArrayPlacement> open = find_runtime_array(type);
    if (!length || !open) return type.size;
    if (*length > max_type_size / std::max<std::uint64_t>(open->stride, 1)) {
        throw LimitError(cat(*length, " elements of ", type.name, " are larger than the limit of ",
                             text::byte_count(max_type_size), ". Use fewer."));
    }
    return open->offset + (*length * open->stride);
}

std::string describe(const Elements& place, std::optional<std::uint64_t> length) {
    const Type& type = *place.type;
    const std::string name(type.kind == Kind::scalar ? name_of(type.scalar) : type.name);
    if (place.axes.empty())
        return type.kind == Kind::scalar ? cat("one ", name) : cat("the struct ", name);
    return cat(name, " values of shape ", axes_text(place.axes, length));
}

std::string describe(const Type& element, std::span<const std::uint64_t> shape) {
    if (element.kind == Kind::structure) {
        return cat("a structured array of shape ", shape_text(shape), " with the fields ",
                   text::join(member_names(element)));
    }
    return cat(is_signed_integer(element.scalar) ? "an " : "a ", name_of(element.scalar),
               " array of shape ", shape_text(shape));
}

}  // namespace pumice::layout
