#include "layout/packing/shuffle.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "layout/packing/simd.hpp"
#include "support/checked.hpp"

namespace pumice::layout {
namespace {

using Lane = Shuffle::Lane;
constexpr std::size_t width = Shuffle::width;
constexpr std::size_t lanes_in_line = 4;
constexpr std::uint64_t cache_line = lanes_in_line * width;

/// Below this many packed bytes, working out the pattern takes longer than it saves.
constexpr std::uint64_t least_size = 128 << 10;
/// The largest element stride to shuffle. Larger elements have runs that are long enough to copy
/// one by one. The limit is less than a page, which also makes it safe to load the bytes between
/// two host elements.
constexpr std::int64_t largest_element = 512;

/// An Origin is the host offset that one packed byte comes from. Padding has none.
struct Origin {
    std::optional<std::int64_t> host;
    std::uint8_t ceiling = 0xFF;
};

/// Records the Origin of each byte of the units in `loops`. Returns false if the move's conversion
/// needs arithmetic.
bool trace(const Move& move, std::span<const Loop> loops, std::span<Origin> origins,
           std::int64_t host) {
    if (loops.empty()) {
        const auto selection = move.conversion.as_byte_selection();
        for (std::size_t i = 0; i < move.unit; ++i) {
            if (move.conversion.identity()) {
                origins[i].host = host + static_cast<std::int64_t>(i);
            } else if (!selection) {
                return false;
            } else if (selection->bytes.at(i) >= 0) {
                origins[i] = {host + selection->bytes.at(i), selection->ceiling};
            }
        }
        return true;
    }
    const Loop& loop = loops.front();
    for (std::uint64_t i = 0; i < loop.count; ++i, host += loop.host_stride) {
        if (!trace(move, loops.subspan(1), origins.subspan(i * loop.packed_stride), host))
            return false;
    }
    return true;
}

/// Fills in `lane` with the fewest loads that cover its origins. Returns the number of loads, or
/// `most_loads + 1` if a lane cannot cover them.
std::size_t plan_lane(std::span<Origin> origins, Lane& lane) {
    for (auto& selection : lane.selection) selection.fill(-1);
    for (std::size_t i = 0; i < width; ++i) lane.ceiling.at(i) = origins[i].ceiling;
    for (std::size_t loads = 0;; ++loads) {
        std::optional<std::int64_t> start;
        for (const Origin& origin : origins) {
            if (origin.host && (!start || origin.host < start)) start = origin.host;
        }
        if (!start) return loads;
        if (loads == Shuffle::most_loads || !std::in_range<std::int32_t>(*start))
            return Shuffle::most_loads + 1;
        lane.offsets.at(loads) = static_cast<std::int32_t>(*start);
        for (std::size_t i = 0; i < width; ++i) {
            if (!origins[i].host || std::cmp_greater_equal(*origins[i].host - *start, width))
                continue;
            lane.selection.at(loads).at(i) = static_cast<std::int8_t>(*origins[i].host - *start);
            origins[i].host.reset();
        }
    }
}

simd::Bytes load(const void* from) {
    simd::Bytes bytes;
    std::memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

template <std::size_t Loads>
PUMICE_SHUFFLES void gather_lane(const Lane& lane, const std::byte* element, std::byte* out) {
    simd::Bytes bytes{};
    PUMICE_UNROLL(4)
    for (std::size_t k = 0; k < Loads; ++k) {
        const simd::Bytes loaded = load(element + lane.offsets[k]);
        bytes = simd::bit_or(bytes, simd::shuffle(loaded, load(&lane.selection[k])));
    }
    const simd::Bytes result = simd::minimum(bytes, load(&lane.ceiling));
    std::memcpy(out, &result, sizeof result);
}

/// Prefetches both sides, since the processor's own prefetching stops at the end of each page.
void fetch_ahead(const std::byte* in, const std::byte* out) {
    constexpr std::ptrdiff_t ahead = 2048;
    simd::prefetch<simd::Prefetch::for_reading>(in + ahead);
    simd::prefetch<simd::Prefetch::for_writing>(out + ahead);
}

template <std::size_t Loads>
PUMICE_SHUFFLES void gather(std::span<const Lane> lanes, Source host, std::uint64_t count,
                            std::byte* out) {
    if (lanes.size() == lanes_in_line) {
        // This is the commonest period. No store can alias a local copy of the lanes, so the
        // compiler can keep that in registers.
        const std::array<Lane, lanes_in_line> line{lanes[0], lanes[1], lanes[2], lanes[3]};
        for (std::uint64_t i = 0; i < count; ++i, out += cache_line) {
            fetch_ahead(host[i], out);
            PUMICE_UNROLL(4)
            for (std::size_t k = 0; k < lanes_in_line; ++k)
                gather_lane<Loads>(line[k], host[i], out + (k * width));
        }
        return;
    }
    for (std::uint64_t i = 0; i < count; ++i) {
        for (const Lane& lane : lanes) {
            fetch_ahead(host[i] + lane.offsets[0], out);
            gather_lane<Loads>(lane, host[i], out);
            out += width;
        }
    }
}

}  // namespace

std::optional<Shuffle> Shuffle::of(std::span<const Move> moves) {
    if (moves.empty() || moves[0].loops.empty()) return std::nullopt;
    const Loop outer = moves[0].loops[0];
    if (outer.count * outer.packed_stride < least_size || outer.packed_stride > largest_element ||
        outer.host_stride <= 0 || outer.host_stride > largest_element || !simd::has_shuffle()) {
        return std::nullopt;
    }
    Shuffle shuffle;
    shuffle.offset_ = std::ranges::min_element(moves, {}, &Move::offset)->offset;
    shuffle.host_ = moves[0].host;

    const std::uint64_t period =
        std::lcm(outer.packed_stride, outer.packed_stride < cache_line ? cache_line : width);
    const std::uint64_t group = period / outer.packed_stride;
    std::vector<Origin> origins(period);
    for (const Move& move : moves) {
        if (move.loops.empty() || move.loops[0] != outer ||
            move.end() > shuffle.offset_ + (outer.count * outer.packed_stride)) {
            return std::nullopt;
        }
        std::vector<Loop> loops = move.loops;
        loops[0].count = group;
        if (!trace(move, loops, std::span(origins).subspan(move.offset - shuffle.offset_),
                   move.host - shuffle.host_)) {
            return std::nullopt;
        }
    }
    shuffle.lanes_.resize(period / width);
    for (std::size_t i = 0; i < shuffle.lanes_.size(); ++i) {
        shuffle.loads_ =
            std::max(shuffle.loads_,
                     plan_lane(std::span(origins).subspan(i * width, width), shuffle.lanes_[i]));
    }
    if (shuffle.loads_ > most_loads) return std::nullopt;
    // A load reaches up to 15 bytes past what it needs, so the last few elements are left out.
    shuffle.repeats_ = (outer.count - width) / group;
    shuffle.host_stride_ = outer.host_stride * static_cast<std::int64_t>(group);
    return shuffle;
}

Shuffle::Range Shuffle::within(std::uint64_t begin, std::uint64_t end) const {
    const std::uint64_t period = lanes_.size() * width;
    const std::uint64_t first = divide_up(std::max(begin, offset_) - offset_, period);
    const std::uint64_t last = std::min(repeats_, (std::max(end, offset_) - offset_) / period);
    if (first >= last) return {begin, begin};
    return {offset_ + (first * period), offset_ + (last * period)};
}

void Shuffle::run(Range range, std::byte* out) const {
    constexpr std::array kernels{gather<1>, gather<2>, gather<3>, gather<most_loads>};
    const std::uint64_t period = lanes_.size() * width;
    const Source host{host_, host_stride_};
    kernels.at(loads_ - 1)(lanes_, {host[(range.begin - offset_) / period], host.stride},
                           (range.end - range.begin) / period, out);
}

}  // namespace pumice::layout
