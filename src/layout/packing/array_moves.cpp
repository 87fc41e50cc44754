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
        const auto known_length = length_;
        const auto axes = fit(place.axes, host.shape, length_);
        // Accept an empty array of any type: the dtype of `numpy.array([])` means nothing.
        if (axes && host.shape.size() == 1 && host.shape[0] == 0) return;
        if (!axes || place.type->kind != host.type.kind) {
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
