#include "layout/types/padding.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace pumice::layout {
namespace {

/// Lines describes a matrix as it is stored: `count` columns or rows, of `size` bytes each.
struct Lines {
    explicit Lines(const Type& matrix)
        : count(matrix.row_major ? matrix.count : matrix.columns),
          size(matrix.element->size * (matrix.row_major ? matrix.columns : matrix.count)) {}

    std::uint64_t count, size;
};

/// Returns how many of the first `end` bytes of `type` belong to scalars.
std::uint64_t data_before(const Type& type, std::uint64_t end) {
    if (type.kind == Type::Kind::scalar) return std::min(end, type.size);
    if (type.kind == Type::Kind::structure) {
        std::uint64_t sum = 0;
        for (const Member& member : type.members) {
            if (member.offset < end) sum += data_before(*member.type, end - member.offset);
        }
        return sum;
    }
    if (type.stride == 0) return 0;
    const bool matrix = type.kind == Type::Kind::matrix;
    const auto in_one = [&](std::uint64_t bytes) {
        return matrix ? std::min(bytes, Lines(type).size) : data_before(*type.element, bytes);
    };
    const std::uint64_t count = matrix ? Lines(type).count : type.count;
    const std::uint64_t whole = std::min(end / type.stride, count);
    const std::uint64_t rest = whole < count ? end % type.stride : 0;
    return (whole > 0 ? whole * in_one(type.stride) : 0) + (rest > 0 ? in_one(rest) : 0);
}

bool is_dense(const Type& type) { return data_before(type, type.size) >= type.size; }

/// Returns a distance in bytes after which the pattern of data and padding in `type` repeats.
std::uint64_t period_of(const Type& type) {
    if (type.members.size() == 1 && type.members[0].type->size == type.size)
        return period_of(*type.members[0].type);
    if (type.kind != Type::Kind::array) return std::max<std::uint64_t>(type.size, 1);
    const Type& element = *type.element;
    const bool tiles =
        element.kind == Type::Kind::array && element.count * element.stride == type.stride;
    return tiles ? period_of(element) : std::max<std::uint64_t>(type.stride, 1);
}

/// Returns whether a `seen` at `offset` has data on padding. Parts from `limit` on are not checked.
bool exposes(const Type& stored, const Type& seen, std::uint64_t offset, std::uint64_t limit) {
    const auto has_padding = [&](std::uint64_t start, std::uint64_t size) {
        return data_before(stored, start + size) < data_before(stored, start) + size;
    };
    if (is_dense(seen)) return has_padding(offset, seen.size);
    if (seen.kind == Type::Kind::structure) {
        return std::ranges::any_of(seen.members, [&](const Member& member) {
            return exposes(stored, *member.type, offset + member.offset, limit);
        });
    }
    const bool matrix = seen.kind == Type::Kind::matrix;
    const std::uint64_t count = matrix ? Lines(seen).count : seen.count;
    for (std::uint64_t i = 0; i < count && offset < limit; ++i, offset += seen.stride) {
        if (matrix ? has_padding(offset, Lines(seen).size)
                   : exposes(stored, *seen.element, offset, limit)) {
            return true;
        }
    }
    return false;
}

}  // namespace

bool exposes_padding(const Type& stored, const Type& seen) {
    if (is_dense(stored)) return false;
    // The two patterns line up again at the least common multiple of their periods.
    const std::uint64_t period = period_of(seen), stored_period = period_of(stored);
    const std::uint64_t repeats = stored_period / std::gcd(period, stored_period);
    return exposes(stored, seen, 0, repeats <= seen.size / period ? repeats * period : seen.size);
}

}  // namespace pumice::layout
