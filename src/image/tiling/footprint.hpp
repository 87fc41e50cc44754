#pragma once

// Which pixels of an input a dispatch reads. pumice does not know that in advance, so it starts
// with a cheap guess, has the shader check every load against it, and widens the guess after each
// miss.
//
// The guess is a *window*: a *base* with a *halo* around it. For most shaders the base is the part
// that the dispatch computes. For one that resizes, crops, rotates or warps, the base comes from a
// *survey*: a run with an empty window, whose report is the bounding box of all its loads. Since a
// survey sees no pixels, the halo still covers loads that depend on them.

#include <cstdint>
#include <optional>

#include "layout/pixels/rects.hpp"
#include "spirv/passes/tiling/tiling.hpp"

namespace pumice::image {

using layout::Int3;

/// The pixels of one input that one dispatch is expected to read. In a periodic image they may lie
/// beyond the edges.
struct Reads {
    Rect base, window;
    /// Twice the point to which each load of a periodic image takes the nearest copy of its pixel.
    Int3 centre;
};

/// A Dispatch describes the pixels that a shader computes, for one of its inputs.
struct Dispatch {
    /// The pixels to compute, which start at the corner of a workgroup.
    Rect part;
    Int3 workgroup;
    Int3 target_size, input_size;
};

/// Returns the pixels that show `part` in a copy of an image that is scaled from one size to
/// another.
Rect scaled(const Rect& part, Int3 from, Int3 to);

/// A Footprint is the current guess for one input of one step.
class Footprint {
public:
    /// Which workgroups a survey runs. Those at the corners are enough for any affine map.
    enum class Survey : std::uint8_t { none, corners, all };

    /// `is_aligned` says that the input has the target's size, and is expected to be read near the
    /// pixels that are written. Only then does a `halo` apply, which is never exceeded.
    Footprint(bool is_aligned, std::optional<std::int64_t> halo, std::uint32_t axes);

    Survey survey() const { return survey_; }
    bool is_periodic() const { return periodic_; }
    bool is_fixed() const { return fixed_; }
    Int3 halo() const { return halo_; }
    spirv::Addressing addressing() const;

    /// `surveyed` is the result of a survey, if this Footprint calls for one.
    Reads reads(const Dispatch& dispatch, const Rect& surveyed) const;
    /// Returns a rectangle that holds the windows of any tiles of `area`, through so many passes.
    /// It is for a Footprint with no survey.
    Rect grown(const Rect& area, std::int64_t passes, const Dispatch& dispatch) const;

    /// Widens the guess after loads went to `loaded`, which is not in the window of `expected`. If
    /// the user's halo forbids that, returns the halo that would be needed.
    std::optional<std::int64_t> widen(const Dispatch& dispatch, const Reads& expected,
                                      const Rect& loaded);
    /// Changes to another kind of guess, since the window of one workgroup is too large. Returns
    /// false if all have been tried.
    bool try_another_kind();

private:
    void start_over(Survey survey, bool periodic);

    bool is_aligned_, fixed_;
    Survey survey_;
    /// Whether windows continue past the image's edges, for a shader that wraps around.
    bool periodic_ = false;
    /// Whether surveys have been tried, and have given windows that were too large.
    bool distrusts_surveys_ = false;
    Int3 halo_;
};

}  // namespace pumice::image
