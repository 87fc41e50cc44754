#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "layout/packing/array_moves.hpp"
#include "layout/packing/packing.hpp"
#include "layout/types/shapes.hpp"

namespace pumice::layout {

struct Unpacking::Plan {
    TypePtr source;
    std::string path;
    std::vector<Move> moves;
    /// One entry for each move, or none if every element is stored.
    std::vector<std::optional<Baseline>> baselines;
    std::shared_ptr<void> owner;

    /// A Fragment collects the bytes of a scalar that is split between two calls of `read`. That
    /// can happen to an unaligned scalar, as in a Buffer of a packed NumPy struct.
    struct Fragment {
        std::array<std::byte, 8> bytes{};
        unsigned present = 0;  ///< A mask with a bit for each byte that has arrived.
    };
    mutable std::mutex mutex;
    mutable std::map<std::pair<const Move*, std::uint64_t>, Fragment> fragments;

    /// Implements JoinScalar for this plan.
    std::optional<std::array<std::byte, 8>> join(const Move& move, std::uint64_t start,
                                                 std::uint64_t skipped,
                                                 std::span<const std::byte> part) const {
        const std::scoped_lock lock(mutex);
        const auto entry = fragments.try_emplace({&move, start}).first;
        Fragment& fragment = entry->second;
        std::ranges::copy(part, &fragment.bytes.at(skipped));
        fragment.present |= ((1U << part.size()) - 1) << skipped;
        if (fragment.present != (1U << move.unit) - 1) return std::nullopt;
        return fragments.extract(entry).mapped().bytes;
    }

    void run(const Move& move, std::uint64_t offset, std::span<const std::byte> in) const {
        static const std::optional<Baseline> none;
        const auto rejected = unpack(
            move, offset, in, [this](const auto&... parts) { return join(parts...); },
            baselines.empty() ? none : baselines[static_cast<std::size_t>(&move - moves.data())]);
        if (!rejected) return;
        throw_binding_error(
            path + path_at(*source, rejected->offset),
            "cannot be read back: the array " + rejected->problem + ". Use a wider array.");
    }
};

Unpacking::Unpacking(const TypePtr& source, const Array& destination, std::string_view path,
                     Overwrite overwrite)
    : Unpacking(source, {source.get(), 0, {}}, destination, path, overwrite) {}

Unpacking::Unpacking(const TypePtr& source, Elements place, const Array& destination,
                     std::string_view path, Overwrite overwrite) {
    if (!destination.writable) {
        throw_binding_error(path,
                            "cannot be read back into a read-only array. Give a writable one.");
    }
    auto plan = std::make_shared<Plan>();
    std::optional<std::uint64_t> length;
    at_root(path, [&] {
        plan->moves = array_moves(std::move(place), destination, Direction::unpack, length);
    });
    if (overlaps_itself(destination)) throw_binding_error(path, overlapping_elements_message);
    for (std::size_t i = 0; overwrite != Overwrite::all && i < plan->moves.size(); ++i) {
        const Move& move = plan->moves[i];
        const std::optional<Conversion> packing = move.conversion.inverse_if_lossy();
        if (!packing) continue;
        // An 8-bit float has no NaN to spare for a mark, and a float64 loses no value.
        const bool marked = overwrite == Overwrite::written && (move.unit == 2 || move.unit == 4);
        plan->baselines.resize(plan->moves.size());
        plan->baselines[i] = Baseline{*packing, marked};
    }
    plan->source = source;
    plan->path = path;
    plan->owner = destination.owner;
    plan_ = std::move(plan);
}

void Unpacking::mark(std::uint64_t offset, std::span<std::byte> out) const {
    for (std::size_t i = 0; i < plan_->baselines.size(); ++i) {
        const std::optional<Baseline>& baseline = plan_->baselines[i];
        if (baseline && baseline->marked) mark_unwritten(plan_->moves[i], offset, out);
    }
}

void Unpacking::read(std::uint64_t offset, std::span<const std::byte> in) const {
    if (in.empty()) return;
    const std::vector<Move>& moves = plan_->moves;
    if (moves.size() == 1 && moves[0].dense() && !moves[0].conversion.narrows()) {
        plan_->run(moves[0], offset, in);
        return;
    }
    for_each_block(moves, offset, offset + in.size(),
                   [&](std::uint64_t begin, std::uint64_t end, std::span<const Move* const> near) {
                       for (const Move* move : near) {
                           plan_->run(*move, begin, in.subspan(begin - offset, end - begin));
                       }
                   });
}

}  // namespace pumice::layout
