#include "array/expression.hpp"

#include <algorithm>
#include <span>

#include "pumice/error.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

/// A routine adds to a kernel's weight once for this many statements.
constexpr std::uint32_t statements_per_weight = 16;

/// Returns whether one step along axis `outer` is a whole run along axis `inner`, for all operands.
bool can_merge(const Node& node, std::size_t outer, std::size_t inner) {
    const auto length = static_cast<std::int64_t>(node.lengths[inner]);
    return std::ranges::all_of(node.operands, [&](const Operand& operand) {
        if (operand.kind == Operand::Kind::constant) return true;
        // A merged axis could not be traced back to the separate axes of a pending operand.
        const Node* source = operand.pending();
        if (source != nullptr && source->kept > 1 && operand.strides[inner] != 0) return false;
        return operand.strides[outer] == operand.strides[inner] * length;
    });
}

}  // namespace

std::uint64_t Node::count() const { return product(std::span(lengths).first(kept)); }

void simplify_axes(Node& node) {
    std::size_t count = 0, kept = 0;
    for (std::size_t axis = 0; axis < node.lengths.size(); ++axis) {
        if (node.lengths[axis] == 1) continue;
        const bool is_kept = axis < node.kept;
        if (count > (is_kept ? 0 : kept) && can_merge(node, count - 1, axis)) {
            node.lengths[count - 1] = checked_multiply(node.lengths[count - 1], node.lengths[axis]);
        } else {
            node.lengths[count++] = node.lengths[axis];
            if (is_kept) kept = count;
        }
        for (Operand& operand : node.operands) {
            if (!operand.strides.empty()) operand.strides[count - 1] = operand.strides[axis];
        }
    }
    if (count >= max_axes) {
        throw LimitError(text::cat("An array operation has ", count,
                                   " axes that are longer than 1, but the limit is ", max_axes - 1,
                                   ". Reshape its operands."));
    }
    node.lengths.resize(count);
    node.kept = kept;
    for (Operand& operand : node.operands) {
        if (!operand.strides.empty()) operand.strides.resize(count);
    }
}

layout::Strided footprint(const Node& node, const Operand& operand) {
    layout::Strided view{node.lengths, operand.strides, operand.offset};
    if (&operand != node.operands.data()) return view;
    for (const IndexedAxis& axis : node.indexed) {
        view.shape.push_back(axis.length);
        view.strides.push_back(axis.stride);
    }
    return view;
}

bool reads(const Node& node, const Region& region) {
    return std::ranges::any_of(node.operands, [&](const Operand& operand) {
        if (const Node* source = operand.pending()) return reads(*source, region);
        return operand.stored() == region.memory &&
               (!region.view || layout::may_overlap(footprint(node, operand), operand.size,
                                                    *region.view, region.item_size));
    });
}

std::uint32_t weigh(Node& node, bool deep) {
    node.weight =
        1 + (node.routine != nullptr ? cost_of(*node.routine) / statements_per_weight : 0);
    for (const Operand& operand : node.operands) {
        Node* source = operand.pending();
        node.weight += source == nullptr ? 1 : deep ? weigh(*source, true) : source->weight;
    }
    return node.weight;
}

}  // namespace pumice::array
