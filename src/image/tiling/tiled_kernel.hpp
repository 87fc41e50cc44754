#pragma once

// The host's side of the tiling pass. spirv/passes/tiling/tiling.hpp explains the rewritten shader,
// and the hidden parameters that this class fills in and reads back.

#include <cstdint>

#include "layout/pixels/rects.hpp"
#include "pumice/future.hpp"
#include "pumice/kernel.hpp"
#include "spirv/passes/tiling/tiling.hpp"

namespace pumice::image {

/// The arguments of one pass over one tile. Positions are in pixels of the whole image.
struct TilePass {
    layout::Int2 image_size;
    /// The pixel that the first texel of each texture holds.
    layout::Int2 origin;
    /// The pixels to compute. They start at the corner of a workgroup.
    Rect part;
    /// Loads are valid in this rectangle and up to `halo` beyond it.
    Rect halo_base;
    layout::Int2 halo;
    /// The number of this pass, from 1.
    std::int64_t number = 1;
    /// Only the workgroups of these pixels report printf output and bounds faults.
    Rect reporting{};
};

/// InputAlpha says how many of the textures that hold a window have an alpha channel.
enum class InputAlpha : std::uint8_t { none, some, all };

/// A kernel that has been rewritten to run on one tile at a time.
class TiledKernel {
public:
    /// Rewrites `original`, and starts with its bindings. The samplers bound to it are added to
    /// `tiling`. Throws spirv::Untileable.
    TiledKernel(const Kernel& original, spirv::Tiling tiling, InputAlpha alpha);

    /// Returns the rewritten kernel, for binding its textures.
    const Kernel& kernel() const { return kernel_; }

    /// Whether the shader calls printf, or runs in checked mode.
    bool reports() const;

    /// Records a command that clears the TileReport.
    void begin_tile() const;
    void dispatch(const TilePass& pass) const;
    /// Starts to read the TileReport of the passes since `begin_tile`, without waiting for them.
    Future end_tile() const;
    /// Waits for a report that `end_tile` started to read.
    static spirv::TileReport wait_for_report(const Future& pending);

private:
    Kernel kernel_;
    Buffer report_;
};

/// Returns the settings of a sampler that the tiling pass needs.
inline spirv::Sampling sampling_of(const SamplerOptions& sampler) {
    return {sampler.filter == Filter::linear, sampler.wrap};
}

}  // namespace pumice::image
