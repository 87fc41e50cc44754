#include "layout/packing/moves.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "support/checked.hpp"
#include "support/parallel.hpp"

namespace pumice::layout {
namespace {

/// A loop of this many iterations is long enough to make up for the cost of the call that runs it.
constexpr std::uint64_t long_run = 32;

/// Returns the packed bytes that `loops` span, from the start of the first unit to the last's end.
std::uint64_t extent(std::span<const Loop> loops, std::uint64_t unit) {
    for (const Loop& loop : loops) unit += (loop.count - 1) * loop.packed_stride;
    return unit;
}

/// A Cursor is the position of one unit on both sides: in the packed bytes and in host memory.
struct Cursor {
    std::uint64_t offset;
    std::byte* host;

    Cursor step(const Loop& loop, std::uint64_t index) const {
        return {offset + (index * loop.packed_stride), Target{host, loop.host_stride}[index]};
    }
};

/// A Clipper visits the units of a move that lie between the packed offsets `begin` and `end`. It
/// calls `whole(cursor, loop)` for each run of complete units, and `part(cursor, skipped, size)`
/// for a unit that the range cuts, of which `size` bytes after the first `skipped` are inside.
template <class Whole, class Part>
class Clipper {
public:
    Clipper(const Move& move, std::uint64_t begin, std::uint64_t end, Whole whole, Part part)
        : unit_(move.unit), begin_(begin), end_(end), whole_(whole), part_(part) {}

    void clip(Cursor at, std::span<const Loop> loops) const {
        if (at.offset >= end_ || at.offset + extent(loops, unit_) <= begin_) return;
        if (loops.empty()) {
            const std::uint64_t first = std::max(at.offset, begin_);
            const std::uint64_t size = std::min(at.offset + unit_, end_) - first;
            if (size == unit_) {
                whole_(at, Loop{});
            } else {
                part_(at, first - at.offset, size);
            }
            return;
        }
        const Loop& outer = loops.front();
        const std::span<const Loop> inner = loops.subspan(1);
        const std::uint64_t stride = outer.packed_stride;
        const std::uint64_t first_end = at.offset + extent(inner, unit_);
        // Iterations `first` up to `last` lie wholly inside.
        const std::uint64_t first = at.offset < begin_ ? divide_up(begin_ - at.offset, stride) : 0;
        const std::uint64_t last = std::max(
            first, end_ < first_end ? 0 : std::min(outer.count, ((end_ - first_end) / stride) + 1));
        if (first > 0) clip(at.step(outer, first - 1), inner);
        if (first < last)
            run_box(at.step(outer, first), {last - first, stride, outer.host_stride}, inner);
        if (last < outer.count) clip(at.step(outer, last), inner);
    }

private:
    /// Visits nested loops that lie wholly inside the range. It makes the longest loop the
    /// innermost, unless an inner loop already has `long_run` iterations.
    void run_box(Cursor at, Loop longest, std::span<const Loop> rest) const {
        if (rest.empty()) {
            whole_(at, longest);
            return;
        }
        Loop other = rest.front();
        if (other.count > longest.count || other.count >= long_run) std::swap(other, longest);
        // Walk a transposed array in strips, so that each cache line of it is fetched only once.
        constexpr std::int64_t strip = 64;
        const bool across =
            std::abs(longest.host_stride) > std::max(16 * strip, std::abs(other.host_stride));
        for (std::uint64_t done = 0; done < longest.count;) {
            Loop part = longest;
            if (across) part.count = std::min<std::uint64_t>(strip, longest.count - done);
            for (std::uint64_t i = 0; i < other.count; ++i) {
                run_box(at.step(longest, done).step(other, i), part, rest.subspan(1));
            }
            done += part.count;
        }
    }

    std::uint64_t unit_, begin_, end_;
    Whole whole_;
    Part part_;
};

template <class Whole, class Part>
void visit(const Move& move, std::uint64_t begin, std::uint64_t end, Whole whole, Part part) {
    Clipper(move, begin, end, whole, part).clip({move.offset, move.host}, move.loops);
}

void transfer(const Move& move, Target to, Source from, std::uint64_t count) {
    if (move.conversion.identity()) {
        copy_strided(to, from, count, move.unit);
    } else {
        move.conversion.run(to, from, count);
    }
}

/// These bytes are a NaN with a payload as a float32, and their first two as a float16 or bfloat16.
constexpr std::array unwritten{std::byte{0xA5}, std::byte{0xFF}, std::byte{0xA5}, std::byte{0xFF}};

/// Converts those packed floats, of `Size` bytes each, that differ from the baseline.
template <std::size_t Size>
void transfer_changed(const Move& move, const Baseline& baseline, Target host, Source packed,
                      std::uint64_t count) {
    constexpr std::uint64_t batch = 512;
    std::array<std::byte, batch * Size> repacked;  // NOLINT(*-member-init): filled before use.
    const Source before =
        baseline.marked ? Source{unwritten.data(), 0} : Source{repacked.data(), Size};
    for (std::uint64_t done = 0; done < count; done += batch) {
        const std::uint64_t size = std::min(batch, count - done);
        if (!baseline.marked)
            baseline.packing.run({repacked.data(), Size}, {host[done], host.stride}, size);
        for (std::uint64_t first = 0, end = 0; first < size; first = ++end) {
            while (end < size && std::memcmp(packed[done + end], before[end], Size) != 0) ++end;
            if (end == first) continue;
            move.conversion.run({host[done + first], host.stride},
                                {packed[done + first], packed.stride}, end - first);
        }
    }
}

void transfer_changed_floats(const Move& move, const Baseline& baseline, Target host, Source packed,
                             std::uint64_t count) {
    constexpr std::array by_size{&transfer_changed<1>, &transfer_changed<2>, &transfer_changed<4>,
                                 &transfer_changed<8>};
    by_size.at(std::countr_zero(move.unit))(move, baseline, host, packed, count);
}

std::optional<OutOfRange> out_of_range_in(const Move& move, Cursor at, const Loop& loop,
                                          Source values) {
    if (!move.conversion.narrows()) return std::nullopt;
    const auto index = move.conversion.find_out_of_range(values, loop.count);
    if (!index) return std::nullopt;
    return OutOfRange{at.step(loop, *index).offset,
                      move.conversion.describe_out_of_range(values[*index])};
}

/// Sorts a move's loops by packed stride, and joins those that are contiguous on both sides.
void merge_loops(Move& move) {
    std::vector<Loop>& loops = move.loops;
    std::erase_if(loops, [](const Loop& loop) { return loop.count == 1; });
    std::ranges::sort(loops, std::greater{}, &Loop::packed_stride);
    for (std::size_t i = loops.size(); i-- > 1;) {
        const Loop inner = loops[i];
        Loop& outer = loops[i - 1];
        if (outer.packed_stride == inner.count * inner.packed_stride &&
            outer.host_stride == static_cast<std::int64_t>(inner.count) * inner.host_stride) {
            outer = {outer.count * inner.count, inner.packed_stride, inner.host_stride};
            loops.erase(loops.begin() + static_cast<std::ptrdiff_t>(i));
        }
    }
    if (move.conversion.identity() && !loops.empty() && loops.back().packed_stride == move.unit &&
        std::cmp_equal(loops.back().host_stride, move.unit)) {
        move.unit *= loops.back().count;
        loops.pop_back();
    }
}

/// Returns whether both moves are plain copies with the same loops, and the unit of `second`
/// directly follows that of `first` on both sides.
bool continues(const Move& first, const Move& second) {
    return first.conversion.identity() && second.conversion.identity() &&
           first.offset + first.unit == second.offset && first.host + first.unit == second.host &&
           first.loops == second.loops;
}

}  // namespace

std::uint64_t Move::end() const { return offset + extent(loops, unit); }

bool Move::dense() const {
    std::uint64_t size = unit;
    for (const Loop& loop : loops) size *= loop.count;
    return offset + size == end() && (loops.size() <= 1 || loops.back().count >= long_run);
}

void merge(std::vector<Move>& moves) {
    std::size_t kept = 0;
    for (Move& move : moves) {
        merge_loops(move);
        if (kept > 0 && continues(moves[kept - 1], move)) {
            moves[kept - 1].unit += move.unit;
            merge_loops(moves[kept - 1]);
        } else {
            std::swap(moves[kept++], move);
        }
    }
    moves.resize(kept);
}

std::optional<OutOfRange> find_out_of_range(const Move& move) {
    // Skip broadcast dimensions, which may repeat a few values an enormous number of times.
    Move distinct = move;
    std::erase_if(distinct.loops, [](const Loop& loop) { return loop.host_stride == 0; });
    const std::uint64_t size = distinct.end() - move.offset;

    std::mutex mutex;
    std::optional<OutOfRange> first;
    const auto check = [&](Cursor at, const Loop& loop) {
        auto rejected = out_of_range_in(move, at, loop, {at.host, loop.host_stride});
        if (!rejected) return;
        const std::scoped_lock lock(mutex);
        if (!first || rejected->offset < first->offset) first = std::move(rejected);
    };
    constexpr std::uint64_t least_grain = 256 << 10;
    constexpr std::uint64_t most_pieces = 1 << 14;
    parallel_for(size, std::max(least_grain, size / most_pieces),
                 [&](std::uint64_t begin, std::uint64_t end) {
                     visit(distinct, move.offset + begin, move.offset + end, check,
                           [&](Cursor at, std::uint64_t, std::uint64_t) { check(at, Loop{}); });
                 });
    return first;
}

void pack(const Move& move, std::uint64_t offset, std::span<std::byte> out) {
    const auto whole = [&](Cursor at, const Loop& loop) {
        transfer(move, {&out[at.offset - offset], static_cast<std::int64_t>(loop.packed_stride)},
                 {at.host, loop.host_stride}, loop.count);
    };
    const auto part = [&](Cursor at, std::uint64_t skipped, std::uint64_t size) {
        std::array<std::byte, 8> scalar{};
        if (!move.conversion.identity()) {
            move.conversion.run({scalar.data(), 0}, {at.host, 0}, 1);
            at.host = scalar.data();
        }
        std::memcpy(&out[at.offset + skipped - offset], at.host + skipped, size);
    };
    visit(move, offset, offset + out.size(), whole, part);
}

void mark_unwritten(const Move& move, std::uint64_t offset, std::span<std::byte> out) {
    std::array bits = unwritten;
    Move marks{move.offset, bits.data(), move.unit, {}, move.loops};
    for (Loop& loop : marks.loops) loop.host_stride = 0;
    pack(marks, offset, out);
}

std::optional<OutOfRange> unpack(const Move& move, std::uint64_t offset,
                                 std::span<const std::byte> in, const JoinScalar& join,
                                 const std::optional<Baseline>& baseline) {
    std::optional<OutOfRange> rejected;
    const auto store = [&](Cursor at, const Loop& loop, const std::byte* from) {
        const Source values{from, static_cast<std::int64_t>(loop.packed_stride)};
        if (!rejected) rejected = out_of_range_in(move, at, loop, values);
        if (rejected) return;
        const Target host{at.host, loop.host_stride};
        if (baseline) return transfer_changed_floats(move, *baseline, host, values, loop.count);
        transfer(move, host, values, loop.count);
    };
    const auto whole = [&](Cursor at, const Loop& loop) {
        store(at, loop, &in[at.offset - offset]);
    };
    const auto part = [&](Cursor at, std::uint64_t skipped, std::uint64_t size) {
        const auto bytes = in.subspan(at.offset + skipped - offset, size);
        if (move.conversion.identity()) {
            std::memcpy(at.host + skipped, bytes.data(), size);
        } else if (const auto scalar = join(move, at.offset, skipped, bytes)) {
            store(at, Loop{}, scalar->data());
        }
    };
    visit(move, offset, offset + in.size(), whole, part);
    return rejected;
}

void for_each_block(
    std::span<const Move> moves, std::uint64_t begin, std::uint64_t end,
    const std::function<void(std::uint64_t, std::uint64_t, std::span<const Move* const>)>& body) {
    // A list of many arrays has a move for each, and most are far from any one block. So select the
    // moves that are near once for each stretch of blocks.
    constexpr std::uint64_t stretch = 128 * block_size;
    std::vector<const Move*> near;
    for (std::uint64_t at = begin; at < end;) {
        if (at == begin || at % stretch == 0) {
            near.clear();
            for (const Move& move : moves) {
                if (move.offset < at + stretch && move.end() > at) near.push_back(&move);
            }
        }
        const std::uint64_t next = std::min(end, ((at / block_size) + 1) * block_size);
        body(at, next, near);
        at = next;
    }
}

}  // namespace pumice::layout
