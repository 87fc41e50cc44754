#include "image/tiling/footprint.hpp"

#include <algorithm>

namespace pumice::image {
namespace {

using layout::corner_of;
using layout::end_of;
using layout::extent_of;
using layout::per_axis;

constexpr std::int64_t first_halo = 16;
/// A load from further away than this may have wrapped around the image's edge, so periodic windows
/// are tried before the halo grows.
constexpr std::int64_t short_reach = 128;
/// If a halo of `short_reach` misses loads from this far away, the shader is taken to move pixels,
/// as a flip does.
constexpr std::int64_t long_reach = 1024;

std::int64_t longest(Int3 sides) { return std::max({sides.x, sides.y, sides.z}); }

/// Returns the next halo to try after loads went `reach` pixels away. It at most doubles, since a
/// load beyond the halo gives a wrong pixel, which may send the shader much further than the right
/// one would.
std::int64_t grown_halo(std::int64_t halo, std::int64_t reach) {
    return std::clamp(reach, halo, std::max(2 * halo, first_halo));
}

/// Returns how far `loaded` goes beyond `base` on each axis.
Int3 reach_of(const Rect& loaded, const Rect& base) {
    const auto reach = [](auto low, auto high, auto first, auto end) {
        return std::max<std::int64_t>({first - low, high - end, 0});
    };
    return per_axis(reach, corner_of(loaded), end_of(loaded), corner_of(base), end_of(base));
}

Int3 doubled_centre(const Rect& rect) {
    return per_axis([](auto first, auto end) { return first + end - 1; }, corner_of(rect),
                    end_of(rect));
}

}  // namespace

Rect scaled(const Rect& part, Int3 from, Int3 to) {
    const auto down = [](auto at, auto old, auto length) { return at * length / old; };
    const auto up = [](auto at, auto old, auto length) { return ((at * length) + old - 1) / old; };
    return layout::rect_between(per_axis(down, corner_of(part), from, to),
                                per_axis(up, end_of(part), from, to));
}

Footprint::Footprint(bool is_aligned, std::optional<std::int64_t> halo, std::uint32_t axes)
    : is_aligned_(is_aligned),
      fixed_(is_aligned && halo),
      survey_(is_aligned ? Survey::none : Survey::corners) {
    for (std::size_t axis = 0; fixed_ && axis < axes; ++axis) halo_[axis] = halo.value_or(0);
}

spirv::Addressing Footprint::addressing() const {
    if (periodic_) return spirv::Addressing::periodic;
    return survey_ == Survey::none ? spirv::Addressing::direct : spirv::Addressing::exact;
}

Reads Footprint::reads(const Dispatch& dispatch, const Rect& surveyed) const {
    const Int3 size = dispatch.input_size;
    const Rect in_step = scaled(dispatch.part, dispatch.target_size, size);
    // If a survey finds no loads, those that depend on pixels are looked for in the likeliest
    // place.
    const bool uses_survey =
        survey_ != Survey::none && (!layout::is_empty(surveyed) || halo_ == Int3{});
    Rect base = uses_survey ? surveyed : in_step;
    if (layout::is_empty(base)) return {.centre = doubled_centre(in_step)};
    if (!periodic_) {
        return {base,
                layout::intersection(layout::expanded(base, halo_), layout::rect_between({}, size)),
                {}};
    }
    if (survey_ != Survey::none)
        return {base, layout::expanded(base, halo_), doubled_centre(in_step)};
    // The loads of threads beyond the image's edge wrap around too. No load is more than half the
    // image away from the centre, since each takes the nearest copy of its pixel.
    Int3 end = end_of(layout::aligned(base, dispatch.workgroup));
    Int3 halo;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const bool spans_image = extent_of(base)[axis] >= size[axis];
        if (spans_image) end[axis] = size[axis];
        halo[axis] = spans_image ? 0 : std::min(halo_[axis], (size[axis] / 2) + 1);
    }
    base = layout::rect_between(corner_of(base), end);
    return {base, layout::expanded(base, halo), doubled_centre(base)};
}

Rect Footprint::grown(const Rect& area, std::int64_t passes, const Dispatch& dispatch) const {
    // Each pass but the first computes whole workgroups around what the next one reads.
    const auto margin = [&](std::int64_t halo, std::int64_t group) {
        return halo + (std::min(passes - 1, layout::max_image_side) * ((halo + group - 1) / group) *
                       group);
    };
    const Rect wide = layout::expanded(layout::aligned(area, dispatch.workgroup),
                                       per_axis(margin, halo_, dispatch.workgroup));
    Int3 first = corner_of(wide), end = end_of(wide);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::int64_t length = dispatch.input_size[axis];
        const bool wraps = periodic_ && (first[axis] < 0 || end[axis] > length);
        first[axis] = wraps ? 0 : std::max<std::int64_t>(first[axis], 0);
        end[axis] = wraps ? length : std::min(end[axis], length);
    }
    return layout::rect_between(first, end);
}

std::optional<std::int64_t> Footprint::widen(const Dispatch& dispatch, const Reads& expected,
                                             const Rect& loaded) {
    if (survey_ == Survey::corners) {
        survey_ = Survey::all;
        return {};
    }
    if (layout::is_empty(expected.base)) {
        halo_ = per_axis([](auto length) { return std::min(length - 1, first_halo); },
                         dispatch.input_size);
        halo_.x = first_halo;
        return {};
    }
    const Int3 reach = reach_of(loaded, expected.base);
    bool may_wrap = fixed_;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::int64_t rest = dispatch.input_size[axis] - extent_of(expected.base)[axis];
        may_wrap |= reach[axis] > short_reach && 2 * reach[axis] > rest;
    }
    if (survey_ == Survey::none && !periodic_ && may_wrap) {
        periodic_ = true;
    } else if (fixed_) {
        return longest(reach);
    } else if (survey_ == Survey::none && !distrusts_surveys_ && longest(halo_) >= short_reach &&
               longest(reach) > long_reach) {
        start_over(Survey::corners, false);
    } else {
        halo_ = per_axis(grown_halo, halo_, reach);
    }
    return {};
}

bool Footprint::try_another_kind() {
    if (fixed_ || distrusts_surveys_) return false;
    if (survey_ == Survey::none) {
        if (halo_ == Int3{}) return false;
        start_over(Survey::corners, false);
    } else if (!periodic_) {
        start_over(Survey::corners, true);
    } else if (is_aligned_) {
        distrusts_surveys_ = true;
        start_over(Survey::none, true);
    } else {
        return false;
    }
    return true;
}

void Footprint::start_over(Survey survey, bool periodic) {
    survey_ = survey;
    periodic_ = periodic;
    halo_ = {};
}

}  // namespace pumice::image
