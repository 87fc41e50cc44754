#include "layout/types/strided.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "support/checked.hpp"

namespace pumice::layout {
namespace {

/// A Term stands for `stride * x` in an equation, where x is an integer from 0 to `most`.
struct Term {
    std::int64_t stride = 0, most = 0;
};

/// Returns whether the terms, whose strides descend, can add up to a number from `low` to `high`.
/// `reach` is their largest sum. The answer is also true once `budget` tries have been used up.
bool can_sum_to(std::span<const Term> terms, std::int64_t reach, std::int64_t low,
                std::int64_t high, int& budget) {
    if (high < 0 || low > reach) return false;
    if (terms.empty()) return true;
    const auto [stride, most] = terms.front();
    const std::int64_t rest = reach - (stride * most);
    const std::int64_t first = low > rest ? (low - rest + stride - 1) / stride : 0;
    for (std::int64_t x = first; x <= std::min(most, high / stride); ++x) {
        --budget;
        if (budget < 0 ||
            can_sum_to(terms.subspan(1), rest, low - (x * stride), high - (x * stride), budget)) {
            return true;
        }
    }
    return false;
}

}  // namespace

Strided packed_view(Shape shape, std::uint64_t item_size) {
    Strides strides(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        strides[axis] = static_cast<std::int64_t>(item_size);
        item_size = checked_multiply(item_size, std::max<std::uint64_t>(shape[axis], 1));
    }
    return {std::move(shape), std::move(strides), 0};
}

bool is_packed(const Strided& view, std::uint64_t item_size) {
    if (std::ranges::find(view.shape, 0U) != view.shape.end()) return true;
    for (std::size_t axis = view.shape.size(); axis-- > 0;) {
        if (view.shape[axis] > 1 && std::cmp_not_equal(view.strides[axis], item_size)) return false;
        item_size *= view.shape[axis];
    }
    return true;
}

bool repeats_elements(const Strided& view) {
    if (std::ranges::find(view.shape, 0U) != view.shape.end()) return false;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
        if (view.shape[axis] > 1 && view.strides[axis] == 0) return true;
    }
    return false;
}

ByteSpan span_of(const Strided& view, std::uint64_t item_size) {
    ByteSpan span{view.offset, view.offset + static_cast<std::int64_t>(item_size)};
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
        if (view.shape[axis] == 0) return {};
        const auto reach = static_cast<std::int64_t>(view.shape[axis] - 1) * view.strides[axis];
        (reach < 0 ? span.begin : span.end) += reach;
    }
    return span;
}

bool may_overlap(const Strided& a, std::uint64_t a_item_size, const Strided& b,
                 std::uint64_t b_item_size) {
    const ByteSpan first = span_of(a, a_item_size), second = span_of(b, b_item_size);
    if (std::max(first.begin, second.begin) >= std::min(first.end, second.end)) return false;

    // Count a's bytes up from its lowest, and b's down from its highest. The two meet if the steps
    // of both can add up to the distance between those ends.
    std::vector<Term> terms;
    std::int64_t reach = 0;
    for (const Strided* view : {&a, &b}) {
        for (std::size_t axis = 0; axis < view->shape.size(); ++axis) {
            const Term term{std::abs(view->strides[axis]),
                            static_cast<std::int64_t>(view->shape[axis] - 1)};
            if (term.stride == 0 || term.most == 0) continue;
            reach += term.stride * term.most;
            const auto same = std::ranges::find(terms, term.stride, &Term::stride);
            if (same == terms.end()) {
                terms.push_back(term);
            } else {
                same->most += term.most;
            }
        }
    }
    std::ranges::sort(terms, std::greater(), &Term::stride);
    const std::int64_t distance = second.end - 1 - first.begin;
    const auto within_items = static_cast<std::int64_t>(a_item_size + b_item_size - 2);
    int budget = 256;
    return can_sum_to(terms, reach, distance - within_items, distance, budget);
}

}  // namespace pumice::layout
