#include "runtime/binding/buffers/placement.hpp"

#include <cstddef>
#include <utility>

#include "layout/types/shapes.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/scalars.hpp"

namespace pumice::runtime {
namespace {

using Part = ViewPlacement::Part;

/// Adds the parts for the elements of `view`, which are repeated along the axes of `part`. Returns
/// false, or throws a Mismatch, if they do not fit `place`.
bool add_parts(const Type& element, const layout::Strided& view, layout::Elements place, Part part,
               ViewPlacement& placement) {
    layout::HostNames names;
    if (element.kind == Type::Kind::structure) {
        names.emplace();
        for (const Member& member : element.members) names->emplace_back(member.name);
    }
    place = layout::open(std::move(place), names);
    if (!names && is_complex(element.scalar) && !is_complex(place.type->scalar)) {
        // A shader declares a complex number as a pair of floats.
        const TypePtr real = scalar_type(real_type_of(element.scalar));
        layout::Strided pairs = view;
        pairs.shape.push_back(2);
        pairs.strides.push_back(static_cast<std::int64_t>(real->size));
        return !place.axes.empty() && place.axes.back().kind == Type::Kind::vector &&
               add_parts(*real, pairs, std::move(place), std::move(part), placement);
    }
    const std::optional<layout::Axes> axes = layout::fit(place.axes, view.shape, placement.length);
    if (!axes || place.type->kind != element.kind) return false;
    for (std::size_t i = 0; i < axes->size(); ++i) {
        part.in_view.shape.push_back(view.shape[i]);
        part.in_view.strides.push_back(view.strides[i]);
        part.in_block.strides.push_back(static_cast<std::int64_t>((*axes)[i].stride));
    }
    if (!names || same_type(*place.type, element)) {
        part.in_view.offset = view.offset;
        part.in_block.offset = static_cast<std::int64_t>(place.offset);
        part.in_block.shape = part.in_view.shape;
        part.item_size = element.extent;
        placement.parts.push_back(std::move(part));
        return names || layout::same_scalar(*place.type, element);
    }
    const std::vector<std::size_t> positions = layout::match_names(*place.type, *names);
    for (std::size_t i = 0; i < positions.size(); ++i) {
        const Member &declared = place.type->members[i], &held = element.members[positions[i]];
        const layout::Dimensions inner = layout::dimensions_of(held.type);
        const std::int64_t offset = view.offset + static_cast<std::int64_t>(held.offset);
        if (!add_parts(*inner.element, {inner.shape, inner.strides, offset},
                       {declared.type.get(), place.offset + declared.offset, {}}, part, placement))
            return false;
    }
    return true;
}

}  // namespace

std::optional<std::uint64_t> ViewPlacement::offset_in_place() const {
    if (parts.empty()) return 0;
    const std::int64_t start = parts[0].in_view.offset - parts[0].in_block.offset;
    if (start < 0) return {};
    for (const auto& [in_view, in_block, item_size] : parts) {
        if (in_view.offset - in_block.offset != start) return {};
        for (std::size_t axis = 0; axis < in_view.shape.size(); ++axis) {
            if (in_view.shape[axis] > 1 && in_view.strides[axis] != in_block.strides[axis])
                return {};
        }
    }
    return start;
}

void ViewPlacement::gather(vulkan::Memory& view, vulkan::Memory& block) const {
    const Device device(view.context());
    for (const Part& part : parts)
        StridedCopy(part.in_view, part.in_block, part.item_size, device).record(view, block);
}

void ViewPlacement::scatter(vulkan::Memory& block, vulkan::Memory& view) const {
    const Device device(view.context());
    for (const Part& part : parts)
        StridedCopy(part.in_block, part.in_view, part.item_size, device).record(block, view);
}

std::optional<ViewPlacement> place_view(const BufferState& state, const layout::Elements& place) {
    // Leading axes of length 1 may be left out, so that a stack of one matrix is that matrix.
    for (layout::Strided view = state.view;;) {
        ViewPlacement placement;
        try {
            if (add_parts(*state.element, view, place, {}, placement)) return placement;
        } catch (const layout::Mismatch&) {
            return {};
        }
        if (view.shape.empty() || view.shape[0] != 1) return {};
        view.shape.erase(view.shape.begin());
        view.strides.erase(view.strides.begin());
    }
}

bool is_strided(const BufferState& state) {
    if (!state.is_dense()) return true;
    return !state.has_own_layout() && !state.view.shape.empty() && state.view.shape[0] <= 1;
}

}  // namespace pumice::runtime
