#include "runtime/buffers/buffer_state.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

TypePtr host_type_of(const TypePtr& element) {
    const bool plain = element->kind == Type::Kind::scalar && element->scalar != Scalar::pointer;
    return plain ? scalar_type(element->scalar) : layout::host_array_type(element).element;
}

}  // namespace

BufferState::BufferState(vulkan::MemoryPtr memory, Layout place, Buffer::Origin origin)
    : memory(std::move(memory)), origin(origin), has_own_layout_(true), place_(std::move(place)) {
    layout::Dimensions dimensions = layout::dimensions_of(place_->type());
    element = std::move(dimensions.element);
    dtype = host_type_of(element);
    view = {std::move(dimensions.shape), std::move(dimensions.strides),
            static_cast<std::int64_t>(place_->offset())};
}

BufferState::BufferState(vulkan::MemoryPtr memory, TypePtr element, layout::Strided view,
                         Buffer::Origin origin, bool is_scalar)
    : memory(std::move(memory)),
      element(std::move(element)),
      dtype(host_type_of(this->element)),
      view(std::move(view)),
      origin(origin),
      is_scalar(is_scalar),
      has_own_layout_(false) {}

const Layout& BufferState::place() const {
    if (has_own_layout_) return *place_;
    std::call_once(building_place_, [this] {
        TypePtr type = layout::packed_type(view.shape, element);
        if (!is_packed()) {
            auto marked = std::make_shared<Type>(*type);
            marked->interleaved = true;
            type = std::move(marked);
        }
        place_.emplace(std::move(type), unnamed_buffer, static_cast<std::uint64_t>(view.offset));
    });
    return *place_;
}

bool BufferState::is_dense() const {
    return has_own_layout_ ? !place_->type()->interleaved : is_packed();
}

std::uint64_t BufferState::size() const {
    if (has_own_layout_ && is_dense()) return place_->size();
    return product(view.shape) * element->size;
}

void BufferState::require_writable() const {
    refuse_element_copy("write to");
    // Without a stride of zero it takes two axes to reach an element twice, as sliding windows do.
    const auto is_long = [](std::uint64_t length) { return length > 1; };
    const bool repeats = std::ranges::count_if(view.shape, is_long) < 2 || is_packed()
                             ? layout::repeats_elements(view)
                             : layout::overlaps_itself({.element = stored_type(Scalar::u8),
                                                        .shape = view.shape,
                                                        .strides = view.strides});
    if (!repeats) return;
    throw ValueError(text::cat("Cannot write to a windowed or broadcast view of shape ",
                               shape_text(view.shape),
                               ": its elements share memory. Write to a copy of it."));
}

void BufferState::refuse_element_copy(std::string_view action) const {
    if (!is_element_copy) return;
    throw TypeError(text::cat("Cannot ", action,
                              " x[i], which is a copy of one element. Assign x[i] = value, or use "
                              "a view such as x[i:i + 1]."));
}

void BufferState::require_contiguous(std::string_view action) const {
    if (is_dense()) return;
    throw BindingError(
        text::cat("Cannot ", action, " '", place().path(),
                  "': its elements lie out of order, or with other data between them. Use a "
                  "copy of it, or a part with no step."));
}

void BufferState::throw_exposed_padding(std::string_view subject) const {
    throw BindingError(text::cat(
        subject, " would show the padding of '", place().path(), "' (", place().type()->name,
        ") as data.\n  For the values alone, read the Buffer and make a new one from the array. "
        "For the memory as it is, padding included, call as_bytes() first."));
}

const TypePtr& stored_type(Scalar scalar) {
    // Never destroyed, so that the destructors of other static objects can still use Buffers.
    static const auto* const stored = [] {
        auto* types = new std::array<TypePtr, scalar_count>;
        for (std::size_t i = 0; i < scalar_count; ++i)
            (*types)[i] = layout::buffer_type({}, scalar_type(static_cast<Scalar>(i)));
        return types;
    }();
    return stored->at(static_cast<std::size_t>(scalar));
}

}  // namespace pumice::runtime
