#include "layout/packing/packing.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "layout/packing/array_moves.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/shuffle.hpp"
#include "layout/packing/simd.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using Kind = Type::Kind;
using text::cat;

/// A SparseBytes is a sparse copy of the packed bytes, which holds the numbers that are packed
/// while a value is matched. Only blocks that hold numbers take memory, so numbers on both sides of
/// a large array cost nothing for the space between them.
class SparseBytes {
public:
    /// Allocates the bytes from `begin` to `end`, and calls `fill(offset, bytes)` for the part of
    /// them in each block.
    template <class Fill>
    void edit(std::uint64_t begin, std::uint64_t end, const Fill& fill) {
        while (begin < end) {
            const std::uint64_t start = begin % block_size;
            const std::uint64_t size = std::min(end - begin, block_size - start);
            Block& block = block_at(begin / block_size);
            if (block.size() < start + size) {
                block.resize(std::clamp<std::uint64_t>(2 * (start + size), 128, block_size));
            }
            fill(begin, std::span(block).subspan(start, size));
            begin += size;
        }
    }

    void put(std::uint64_t offset, std::span<const std::byte> bytes) {
        edit(offset, offset + bytes.size(), [&](std::uint64_t at, std::span<std::byte> out) {
            std::memcpy(out.data(), &bytes[at - offset], out.size());
        });
    }

    /// Copies the bytes from `offset` on to `out`, with zeros wherever nothing was put. The range
    /// must lie within one block.
    void get(std::uint64_t offset, std::span<std::byte> out) const {
        std::span<const std::byte> bytes;
        if (offset < block_size) {
            bytes = first_;
        } else if (const auto found = others_.find(offset / block_size); found != others_.end()) {
            bytes = found->second;
        }
        bytes = bytes.subspan(std::min<std::uint64_t>(offset % block_size, bytes.size()));
        bytes = bytes.first(std::min(bytes.size(), out.size()));
        std::fill(std::ranges::copy(bytes, out.begin()).out, out.end(), std::byte{});
    }

    /// Returns whether the range may hold any bytes that were put.
    bool touches(std::uint64_t begin, std::uint64_t end) const {
        const auto next = others_.lower_bound(begin / block_size);
        return begin < first_.size() || (next != others_.end() && next->first * block_size < end);
    }

private:
    using Block = std::vector<std::byte>;

    Block& block_at(std::uint64_t index) {
        if (index == 0) return first_;
        if (newest_ == nullptr || newest_->first != index)
            newest_ = &*others_.try_emplace(index).first;
        return newest_->second;
    }

    Block first_;
    std::map<std::uint64_t, Block> others_;
    std::pair<const std::uint64_t, Block>* newest_ = nullptr;
};

/// Returns whether `list`, or a list inside it, does not have the length that `shape` gives it.
bool is_ragged(const List& list, std::span<const std::uint64_t> shape) {
    if (shape.empty() || list.size() != shape.front()) return true;
    return std::ranges::any_of(list, [&](const Value& item) {
        const auto* nested = item.get_if<List>();
        return nested != nullptr && is_ragged(*nested, shape.subspan(1));
    });
}

/// Returns the most bytes that are accepted for `type`: a struct may be padded to a multiple of 16,
/// and a vec3 to four components.
std::uint64_t padded_size(const Type& type) {
    constexpr std::uint64_t block_alignment = 16;
    if (type.kind == Kind::structure) return round_up(type.size, block_alignment);
    return type.kind == Kind::vector ? round_up(type.count, 2) * type.stride : type.size;
}

/// Returns how many elements `size` bytes give the run-time array that `type` ends in. The bytes
/// may leave out the last element's padding, or end inside its last 32-bit word. Throws a Mismatch
/// if they end earlier in an element.
std::uint64_t elements_in(const Type& type, std::uint64_t size) {
    if (!type.runtime_length) return elements_in(*type.members.back().type, size);
    const std::uint64_t stride = std::max<std::uint64_t>(type.stride, 1);
    if (size % stride != 0 && round_up(size % stride, 4) < type.element->extent) {
        throw Mismatch(cat("expects ", text::byte_count(stride), " for each element of ", type.name,
                           ", but got ", text::byte_count(size), ", which end inside one."));
    }
    return divide_up(size, stride);
}

HostNames names_in(const Value& value) {
    if (const auto* array = value.get_if<Array>(); array != nullptr && array->element) {
        return layout::names_in(*array->element);
    }
    const auto* record = value.get_if<Record>();
    if (record == nullptr) return std::nullopt;
    std::vector<std::string_view> names;
    names.reserve(record->size());
    for (const auto& entry : *record) names.emplace_back(entry.first);
    return names;
}

}  // namespace

/// A Plan holds the numbers that are already packed, and the moves that pack the value's arrays.
struct Packing::Plan {
    TypePtr target;
    std::string path;
    std::optional<std::uint64_t> length;
    SparseBytes numbers;
    std::vector<Move> moves;
    std::optional<Shuffle> shuffle;
    std::vector<std::shared_ptr<void>> owners;

    void write(std::uint64_t offset, std::span<std::byte> out) const {
        if (out.empty()) return;
        const std::uint64_t end = offset + out.size();
        if (moves.empty() && end <= block_size) {
            numbers.get(offset, out);
        } else if (moves.size() == 1 && moves[0].dense() && moves[0].offset <= offset &&
                   moves[0].end() >= end) {
            pack(moves[0], offset, out);
        } else {
            for_each_block(
                moves, offset, end,
                [&](std::uint64_t begin, std::uint64_t stop, std::span<const Move* const> near) {
                    write_block(begin, out.subspan(begin - offset, stop - begin), near);
                });
        }
    }

    /// Assembles one block in scratch memory, then copies it to `out`. `out` may be write-combining
    /// memory, which is slow unless it is written once and in order.
    void write_block(std::uint64_t offset, std::span<std::byte> out,
                     std::span<const Move* const> near) const {
        constexpr std::size_t cache_line = 64;
        alignas(cache_line) std::array<std::byte, block_size> scratch;
        const auto block = std::span(scratch).first(out.size());
        numbers.get(offset, block);
        for (std::size_t i = 0, fetched = 0; i < near.size(); ++i) {
            // Prefetch a share of `out` before each move, to overlap memory latency with the work.
            for (; fetched < out.size() * (i + 1) / near.size(); fetched += cache_line) {
                simd::prefetch<simd::Prefetch::for_writing_later>(&out[fetched]);
            }
            pack(*near[i], offset, block);
        }
        std::memcpy(out.data(), block.data(), block.size());
    }

    /// Throws a BindingError if one of the move's host integers is out of range.
    void check(const Move& move) const {
        if (!move.conversion.narrows()) return;
        if (const auto rejected = find_out_of_range(move)) {
            throw_binding_error(path + path_at(*target, rejected->offset), rejected->problem + ".");
        }
    }
};

/// A Matcher walks a value and its target type together, and fills in a Plan.
class Packing::Matcher {
public:
    Matcher(Plan& plan, const AddressOf& address_of, std::vector<Leaf>* leaves)
        : plan_(plan), address_of_(address_of), leaves_(leaves) {}

    /// Matches `value` with `place`. If `place` already has axes, they come from an enclosing list,
    /// or from a record of arrays that is given for an array of structs.
    void match(Elements place, const Value& value) {
        if (place.axes.empty() && place.type->kind == Kind::scalar && is_number(value)) {
            put(*place.type, place.offset, value);
        } else if (const auto* array = value.get_if<Array>()) {
            if (leaves_ != nullptr) leaves_->push_back({&value, place});
            add_array(std::move(place), *array);
        } else if (const auto* bytes = value.get_if<Bytes>();
                   bytes != nullptr && place.axes.empty()) {
            if (leaves_ != nullptr) leaves_->push_back({&value, place});
            add_bytes(place, bytes->data);
        } else if (value.get_if<List>() != nullptr) {
            match_list(std::move(place), value);
        } else {
            const HostNames names = names_in(value);
            place = open(std::move(place), names);
            const auto* record = value.get_if<Record>();
            if (record != nullptr && names && place.type->kind == Kind::structure) {
                match_record(place, *record, *names);
            } else if (place.axes.empty() && place.type->kind == Kind::scalar) {
                put(*place.type, place.offset, value);
            } else {
                throw mismatch(place, describe(value));
            }
        }
    }

private:
    Mismatch mismatch(const Elements& place, const std::string& came,
                      bool lacks_names = false) const {
        std::string problem =
            cat("expects ", describe(place, plan_.length), ", but got ", came, ".");
        if ((place.axes.empty() || lacks_names) && place.type->kind == Kind::structure) {
            problem +=
                cat(" Give the members by name: ", text::join(member_names(*place.type)), ".");
        }
        return Mismatch(problem);
    }

    void put(const Type& type, std::uint64_t offset, const Value& value) {
        if (is_complex(type.scalar) && is_number(value)) {
            const TypePtr part = part_of(type);
            const auto real = encode(*part, value);
            plan_.numbers.put(offset, std::span(real).first(part->size));
            return;
        }
        const auto* resource = value.get_if<Resource>();
        const auto bytes =
            resource != nullptr && type.scalar == Scalar::pointer && address_of_
                ? encode(type,
                         address_of_(*resource, type, plan_.path + path_at(*plan_.target, offset)))
                : encode(type, value);
        plan_.numbers.put(offset, std::span(bytes).first(type.size));
        if (leaves_ != nullptr) leaves_->push_back({&value, {&type, offset, {}}});
    }

    void match_record(const Elements& place, const Record& record,
                      std::span<const std::string_view> names) {
        const auto positions = match_names(*place.type, names);
        for (std::size_t i = 0; i < positions.size(); ++i) {
            const Member& member = place.type->members[i];
            within(member.name, [&] {
                match({member.type.get(), place.offset + member.offset, place.axes},
                      record[positions[i]].second);
            });
        }
    }

    void match_list(Elements place, const Value& value) {
        const List& list = *value.get_if<List>();
        ListShape found = probe(value);
        // The elements of a list that are records or bytes may each fill several axes.
        const bool bytes = found.leaf->get_if<Bytes>() != nullptr;
        if (bytes && place.axes.empty() && place.type->kind == Kind::array) {
            const Type& outer = *place.type;
            place = {outer.element.get(),
                     place.offset,
                     {{outer.count, outer.stride, Kind::array, outer.runtime_length}}};
            found.shape.resize(1);
        } else {
            place = open(std::move(place), names_in(*found.leaf));
        }
        const bool record = found.leaf->get_if<Record>() != nullptr;
        while (record && found.shape.size() < place.axes.size()) {
            found.shape.push_back(place.axes[found.shape.size()].count);
        }

        const auto* array = found.leaf->get_if<Array>();
        if (array != nullptr && array->element && is_complex(array->element->scalar) &&
            ends_in_float_pair(place)) {
            found.shape.push_back(2);
        }

        const bool nameless = place.type->kind == Kind::structure && is_number(*found.leaf);
        auto axes = nameless ? std::nullopt : fit(place.axes, found.shape, plan_.length);
        if (!axes) {
            if (found.shape.size() == 1 || record || nameless)
                throw mismatch(place, describe(value), nameless);
            throw mismatch(place,
                           cat(is_ragged(list, found.shape) ? "ragged lists that start as shape "
                                                            : "nested lists of shape ",
                               shape_text(found.shape)),
                           !names_in(*found.leaf));
        }
        // The shape is settled, and every element must have the shape of the first. Marking the
        // axes as vectors makes `fit` demand an exact match.
        for (Axis& axis : *axes) axis.kind = Kind::vector;
        match_elements(*place.type, place.offset, *axes, list);
    }

    void match_elements(const Type& type, std::uint64_t offset, std::span<const Axis> axes,
                        const List& list) {
        const auto inner = axes.subspan(1);
        const bool outermost = !std::exchange(in_list_, true);
        for (std::size_t i = 0; i < list.size(); ++i, offset += axes[0].stride) {
            within(i, [&] {
                const auto* nested = list[i].get_if<List>();
                if (nested != nullptr && !inner.empty() && nested->size() == inner[0].count) {
                    match_elements(type, offset, inner, *nested);
                } else if (nested != nullptr && (!inner.empty() || type.kind == Kind::scalar)) {
                    throw Mismatch(
                        mismatch({&type, offset, {inner.begin(), inner.end()}}, describe(list[i]))
                            .problem +
                        " The list is ragged.");
                } else {
                    match({&type, offset, {inner.begin(), inner.end()}}, list[i]);
                }
            });
        }
        in_list_ = !outermost;
    }

    void add_array(Elements place, const Array& array) {
        add(array_moves(std::move(place), array, Direction::pack, plan_.length), array);
    }

    void add_bytes(const Elements& place, const Array& bytes) {
        const Type& type = *place.type;
        const std::uint64_t size = bytes.count();
        const std::uint64_t fixed = size_with_length(type, 0);
        if (size < fixed) {
            throw Mismatch(cat("expects at least ", text::byte_count(fixed), " for ", type.name,
                               ", but got ", text::byte_count(size), "."));
        }
        if (has_runtime_array(type)) {
            plan_.length = elements_in(type, size - fixed);
        } else if (size > padded_size(type)) {
            throw Mismatch(cat("expects ", text::byte_count(fixed), " for ", type.name,
                               ", but got ", text::byte_count(size), "."));
        }
        const std::uint64_t unit = std::min(size, size_with_length(type, plan_.length));
        if (unit > 0) add({{place.offset, bytes.data, unit, {}, {}}}, bytes);
    }

    void add(std::vector<Move> moves, const Array& source) {
        // Pack small arrays in a list at once: a move for each would be slower to run than a copy.
        const bool copy_now = in_list_ && source.count() * source.element->size < block_size;
        for (Move& move : moves) {
            if (copy_now) {
                plan_.check(move);
                plan_.numbers.edit(move.offset, move.end(),
                                   [&](std::uint64_t offset, std::span<std::byte> out) {
                                       pack(move, offset, out);
                                   });
            } else {
                plan_.moves.push_back(std::move(move));
            }
        }
        if (!copy_now && source.owner) plan_.owners.push_back(source.owner);
    }

    Plan& plan_;
    const AddressOf& address_of_;
    std::vector<Leaf>* leaves_;
    bool in_list_ = false;
};

Packing::Packing(const TypePtr& target, const Value& value, std::string_view path,
                 const AddressOf& address_of, std::vector<Leaf>* leaves)
    : size_(target->size) {
    if (target->kind == Kind::scalar && !is_complex(target->scalar) && is_number(value)) {
        at_root(path, [&] { scalar_ = encode(*target, value); });
        if (leaves != nullptr) leaves->push_back({&value, {target.get(), 0, {}}});
        return;
    }
    auto plan = std::make_shared<Plan>();
    plan->target = target;
    plan->path = path;
    at_root(path, [&] { Matcher(*plan, address_of, leaves).match({target.get(), 0, {}}, value); });
    size_ = size_with_length(*target, plan->length);
    plan->shuffle = Shuffle::of(plan->moves);
    plan_ = std::move(plan);
    recheck();
}

std::optional<std::uint64_t> Packing::count() const { return plan_ ? plan_->length : std::nullopt; }

const std::byte* Packing::verbatim() const {
    if (!plan_ || plan_->moves.size() != 1) return nullptr;
    const Move& move = plan_->moves[0];
    return move.conversion.identity() && move.unit == size_ ? move.host : nullptr;
}

void Packing::recheck() const {
    if (!plan_) return;
    for (const Move& move : plan_->moves) plan_->check(move);
}

void Packing::write(std::uint64_t offset, std::span<std::byte> out) const {
    if (offset + out.size() > size_) {
        const std::uint64_t inside = offset < size_ ? size_ - offset : 0;
        std::ranges::fill(out.subspan(inside), std::byte{});
        out = out.first(inside);
    }
    if (out.empty()) return;
    if (!plan_) {
        std::memcpy(out.data(), &scalar_[offset], out.size());
        return;
    }
    const std::uint64_t end = offset + out.size();
    if (plan_->shuffle && !plan_->numbers.touches(offset, end)) {
        const Shuffle::Range range = plan_->shuffle->within(offset, end);
        plan_->write(offset, out.first(range.begin - offset));
        if (range.begin < range.end) plan_->shuffle->run(range, &out[range.begin - offset]);
        plan_->write(range.end, out.subspan(range.end - offset));
    } else {
        plan_->write(offset, out);
    }
}

}  // namespace pumice::layout
