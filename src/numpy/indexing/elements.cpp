#include "numpy/indexing/elements.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

using runtime::BufferState;
using runtime::description_of;

/// Returns a view of the memory of `base` with another element type.
Buffer retyped(const Buffer& base, TypePtr element, layout::Strided view, bool is_scalar = false) {
    return Buffer(std::make_shared<BufferState>(description_of(base).memory, std::move(element),
                                                std::move(view), Buffer::Origin::array, is_scalar));
}

/// Returns the view of one member of every struct in `x`.
Buffer field_of(const Buffer& x, const Member& member) {
    const layout::Dimensions inner = layout::dimensions_of(member.type);
    layout::Strided view = description_of(x).view;
    view.shape.insert(view.shape.end(), inner.shape.begin(), inner.shape.end());
    view.strides.insert(view.strides.end(), inner.strides.begin(), inner.strides.end());
    view.offset += static_cast<std::int64_t>(member.offset);
    return retyped(x, inner.element, std::move(view));
}

/// Returns a number whose lowest set bit is the alignment that every element of `x` has.
std::uint64_t alignment_bits(const Buffer& x) {
    const BufferState& state = description_of(x);
    auto bits = state.element->size | static_cast<std::uint64_t>(state.view.offset);
    for (const std::int64_t stride : state.view.strides) bits |= static_cast<std::uint64_t>(stride);
    return bits;
}

/// A WordMover presents elements of any type to array expressions, as a last axis of the widest
/// unsigned integers to which they are aligned.
class WordMover {
public:
    /// `other` is the array that the elements come from or go to.
    WordMover(const Buffer& frame, std::span<const array::Subscript> subscripts,
              const Buffer& other) {
        std::uint64_t bits = alignment_bits(frame) | alignment_bits(other);
        for (const array::Subscript& subscript : subscripts) {
            bits |= static_cast<std::uint64_t>(subscript.stride);
            subscripts_.push_back(
                {with_trailing_axes(subscript.indices, 1), subscript.length, subscript.stride});
        }
        word_ = bits % 4 == 0 ? Scalar::u32 : bits % 2 == 0 ? Scalar::u16 : Scalar::u8;
        array::require_support(word_, frame.device().info());
        // Trailing padding is left out, since it may lie beyond the end of the memory.
        count_ = (description_of(frame).element->extent + size_of(word_) - 1) / size_of(word_);
    }

    std::span<const array::Subscript> subscripts() const { return subscripts_; }
    Buffer words_of(const Buffer& x) const {
        layout::Strided view = description_of(x).view;
        view.shape.push_back(count_);
        view.strides.push_back(size_of(word_));
        return retyped(x, runtime::stored_type(word_), std::move(view));
    }

private:
    std::vector<array::Subscript> subscripts_;
    Scalar word_ = Scalar::u32;
    std::uint64_t count_ = 0;
};

[[noreturn]] void throw_unlike_elements(const Type& from, const Type& to) {
    throw TypeError(text::cat("Cannot convert elements of ", from.name, " to ", to.name,
                              ". Structs need the same members, with the same shapes."));
}

}  // namespace

bool is_computable(const Buffer& x) {
    const Type& element = *description_of(x).element;
    return element.kind == Type::Kind::scalar && element.scalar != Scalar::pointer &&
           array::supports(element.scalar, x.device().info());
}

Buffer empty_with_elements_of(const Buffer& like, const Shape& shape) {
    return Buffer::empty(shape, description_of(like).element, like.device());
}

Buffer copy_of(const Buffer& x, bool is_scalar) {
    if (is_computable(x))
        return array::convert(x, x.dtype()->scalar, x.shape(), x.device(), is_scalar);
    const Buffer copy = empty_with_elements_of(x, x.shape());
    store(copy, x);
    return retyped(copy, description_of(x).element, description_of(copy).view, is_scalar);
}

Buffer converted_for(const Buffer& target, const Buffer& values) {
    const Type& to = *description_of(target).element;
    const Type& from = *description_of(values).element;
    if (to.kind != from.kind) throw_unlike_elements(from, to);
    if (to.kind == Type::Kind::scalar) {
        const Scalar wanted = target.dtype()->scalar, given = values.dtype()->scalar;
        if (wanted == given) return values;
        if (is_complex(given) && !is_complex(wanted) && wanted != Scalar::boolean) {
            throw TypeError(text::cat("Storing ", name_of(given), " as ", name_of(wanted),
                                      " would drop the imaginary parts. Give the real parts."));
        }
        const Device device = values.device();
        array::require_support(given, device.info());
        array::require_support(wanted, device.info());
        return array::convert(values, wanted, values.shape(), device);
    }
    if (same_type(to, from)) return values;
    if (to.members.size() != from.members.size()) throw_unlike_elements(from, to);
    Buffer result = empty_with_elements_of(target, values.shape());
    for (const Member& member : to.members) {
        const Member* own = layout::find_member(from, member.name);
        if (own == nullptr) throw_unlike_elements(from, to);
        const Buffer field = field_of(result, member), source = field_of(values, *own);
        if (field.shape() != source.shape()) throw_unlike_elements(from, to);
        store(field, converted_for(field, source));
    }
    return result;
}

void store(const Buffer& target, const Buffer& values) {
    if (target.count() == 0) return;
    if (is_computable(target)) return array::assign(target, values);
    runtime::copy_elements(broadcast_to(values, target.shape()), target);
}

Buffer gather_elements(const Buffer& frame, std::span<const array::Subscript> subscripts) {
    if (frame.count() == 0) return empty_with_elements_of(frame, frame.shape());
    if (subscripts.empty()) return copy_of(frame, frame.shape().empty());
    if (is_computable(frame)) return array::gather(frame, subscripts);
    Buffer result = empty_with_elements_of(frame, frame.shape());
    const WordMover mover(frame, subscripts, result);
    store(mover.words_of(result), array::gather(mover.words_of(frame), mover.subscripts()));
    return result;
}

void scatter_elements(const Buffer& frame, std::span<const array::Subscript> subscripts,
                      const array::Term& values, const std::optional<Buffer>& where) {
    if (frame.count() == 0) return;
    if (is_computable(frame))
        return array::scatter(frame, subscripts, values, array::Combine::replace, where);
    const auto& source = std::get<Buffer>(values);
    const WordMover mover(frame, subscripts, source);
    array::scatter(mover.words_of(frame), mover.subscripts(), mover.words_of(source),
                   array::Combine::replace,
                   where ? std::optional(with_trailing_axes(*where, 1)) : std::nullopt);
}

Buffer with_trailing_axes(const Buffer& x, std::size_t count) {
    if (count == 0 || x.shape().empty()) return x;
    layout::Strided view = description_of(x).view;
    view.shape.insert(view.shape.end(), count, 1);
    view.strides.insert(view.strides.end(), count, 0);
    return runtime::strided_view_of(x, std::move(view));
}

Scalar index_type(std::uint64_t reach) {
    return reach <= std::numeric_limits<std::int32_t>::max() ? Scalar::i32 : Scalar::i64;
}

Buffer counting(std::uint64_t length, const Device& device, std::uint64_t reach) {
    const Scalar type = index_type(std::max(length, reach));
    array::require_support(type, device.info());
    return array::convert(array::Coordinate{0, type}, type, {length}, device);
}

Buffer zeros_of(Scalar type, const Shape& shape, const Device& device) {
    array::require_support(type, device.info());
    return array::convert(array::Constant::of(type, std::int64_t{0}), type, shape, device);
}

}  // namespace pumice::numpy
