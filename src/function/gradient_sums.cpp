#include "function/gradient_sums.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "function/mapping.hpp"
#include "pumice/numpy/dtypes.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/operators.hpp"
#include "pumice/numpy/statistics.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/shapes.hpp"

namespace pumice::function {
namespace {

/// Returns the most bytes that gradients may take before they are summed. A GPU needs more elements
/// at once to be busy.
std::uint64_t scratch_bytes(const DeviceInfo& device) {
    return std::uint64_t{device.kind == DeviceKind::discrete ? 256U : 32U} << 20U;
}

/// A Piece is a box of a call's elements.
struct Piece {
    Shape first, lengths;
};

/// Returns the lengths of the largest piece of `shape` that has at most `count` elements, or one.
Shape piece_lengths(Shape shape, std::uint64_t count) {
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        shape[axis] = std::clamp<std::uint64_t>(count, 1, shape[axis]);
        count /= shape[axis];
    }
    return shape;
}

/// Returns the view of a leaf's values for one piece, with a leading axis for each of the call's.
Buffer part_for(const Piece& piece, const Part& leaf, const Buffer& values) {
    layout::Strided view = runtime::description_of(values).view;
    const std::size_t missing = piece.first.size() + leaf.shape.size() - view.shape.size();
    view.shape.insert(view.shape.begin(), missing, 1);
    view.strides.insert(view.strides.begin(), missing, 0);
    for (std::size_t axis = 0; axis < piece.first.size(); ++axis) {
        if (view.shape[axis] == 1) continue;
        view.offset += static_cast<std::int64_t>(piece.first[axis]) * view.strides[axis];
        view.shape[axis] = piece.lengths[axis];
    }
    return runtime::strided_view_of(values, std::move(view));
}

/// A Sum adds up the gradient of one leaf that was broadcast.
class Sum {
public:
    Sum(const Operand& gradient, const Shape& shape, const Shape& largest_piece)
        : leaf_(gradient.leaf),
          target_(gradient.view.value()),
          scratch_(new_buffer_for(*leaf_, largest_piece, target_.device())),
          total_(target_),
          is_whole_(shape == largest_piece) {
        const Shape lengths = part_for({Shape(shape.size()), shape}, *leaf_, target_).shape();
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (lengths[axis] != shape[axis]) axes_.push_back(static_cast<std::int64_t>(axis));
        }
        if (is_whole_) return;
        // A sum of many pieces in float16 would soon stop growing.
        if (leaf_->element->size < 4) total_ = numpy::astype(target_, Scalar::f32);
        numpy::assign(total_, 0);
    }

    /// Returns the operand to which the backward pass writes a piece's gradients.
    Operand operand_for(const Piece& piece) const {
        return {leaf_, part_for({Shape(piece.first.size()), piece.lengths}, *leaf_, scratch_)};
    }

    void add(const Piece& piece) const {
        const Buffer total = part_for(piece, *leaf_, total_);
        const Scalar scalar = leaf_->element->size < 4 ? Scalar::f32 : leaf_->element->scalar;
        const Buffer sum = numpy::sum(operand_for(piece).view.value(),
                                      {.axis = axes_, .keepdims = true, .dtype = scalar});
        numpy::assign(total, is_whole_ ? sum : total + sum);
    }

    void finish() const {
        if (!is_whole_ && leaf_->element->size < 4) numpy::assign(target_, total_);
    }

private:
    const Part* leaf_;
    Buffer target_, scratch_, total_;
    /// Whether the call has only one piece.
    bool is_whole_;
    std::vector<std::int64_t> axes_;
};

/// Steps to the next piece in row-major order, and returns whether there is one.
bool advance(Piece& piece, const Shape& shape, const Shape& largest) {
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        std::uint64_t& first = piece.first[axis];
        first = first + largest[axis] < shape[axis] ? first + largest[axis] : 0;
        piece.lengths[axis] = std::min(largest[axis], shape[axis] - first);
        if (first != 0) return true;
    }
    return false;
}

}  // namespace

void map_and_sum(FunctionState& function, const Invocation& call, const Operands& inputs,
                 std::span<const Operand> gradients, const Shape& shape, const Record& bind) {
    const std::uint64_t count = product(shape);
    if (count == 0) {
        for (const Operand& gradient : gradients) numpy::assign(gradient.view.value(), 0);
        return;
    }
    const auto is_broadcast = [&](const Operand& gradient) {
        return gradient.view.value().count() / product(gradient.leaf->shape) != count;
    };
    std::uint64_t bytes = 0;
    for (const Operand& gradient : gradients) {
        if (is_broadcast(gradient)) bytes += gradient.leaf->type->size;
    }
    const Shape largest = piece_lengths(
        shape, bytes == 0 ? count : scratch_bytes(function.options.device.info()) / bytes);
    Operands whole = inputs;
    std::vector<Sum> sums;
    for (const Operand& gradient : gradients) {
        if (is_broadcast(gradient)) {
            sums.emplace_back(gradient, shape, largest);
        } else {
            whole.items.push_back(gradient);
        }
    }

    Piece piece{Shape(shape.size()), largest};
    for (bool has_piece = true; has_piece; has_piece = advance(piece, shape, largest)) {
        Operands operands = whole;
        for (Operand& operand : operands.items) {
            if (operand.view) operand.view = part_for(piece, *operand.leaf, *operand.view);
        }
        for (const Sum& sum : sums) operands.items.push_back(sum.operand_for(piece));
        map_over(function, call, operands, piece.lengths, bind);
        for (const Sum& sum : sums) sum.add(piece);
    }
    for (const Sum& sum : sums) sum.finish();
}

}  // namespace pumice::function
