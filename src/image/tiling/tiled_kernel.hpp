#pragma once

// An image kernel that runs on one tile at a time, while its shader sees the whole image.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "pumice/error.hpp"
#include "pumice/kernel.hpp"
#include "pumice/pixel_store.hpp"
#include "runtime/resources/pictures.hpp"

namespace pumice::runtime {

/// The shader cannot work in tiles. The message is the reason alone: "it writes to 'sums'".
class Untileable : public LimitError {
public:
    using LimitError::LimitError;
};

/// Textures are given by their position among the kernel's parameters.
struct TiledTextures {
    /// Those that are only read, and that hold a window of the image.
    std::vector<std::size_t> inputs{};
    /// A workgroup may touch only its own pixels of this one.
    std::size_t target = 0;
    /// How inputs that are combined textures are sampled.
    std::map<std::size_t, SamplerOptions> samplers{};
    /// The window goes on past the image's edges with the pixels of the opposite side.
    bool periodic = false;
};

/// One dispatch. Positions are in pixels of the whole image.
struct TilePass {
    Pair image_size;
    /// What the textures' first texel holds.
    Pair origin;
    /// The pixels to compute, from the corner of a workgroup on.
    Rect part;
    /// Loads may go `halo` beyond this.
    Rect base;
    Pair halo;
    /// From 1.
    std::int64_t number = 1;
    /// The pixels whose workgroups may print, and report accesses out of bounds.
    Rect reporting{};
};

/// What went wrong in the first pass that had a fault. Later passes work on wrong pixels.
struct TileFault {
    /// How far loads went beyond the base, if they passed the halo.
    Pair reach;
    /// A workgroup touched another's pixels of the target.
    bool strayed = false;
};

class TiledKernel {
public:
    /// Starts with the bindings of `original`. Throws Untileable.
    TiledKernel(const Kernel& original, const TiledTextures& textures);

    /// For binding the textures.
    const Kernel& kernel() const { return kernel_; }

    /// Whether it prints, or is checked.
    bool reports() const;

    /// Forgets the faults of earlier passes.
    void begin_tile() const;
    void dispatch(const TilePass& pass) const;
    /// The result, when it is called, waits for the passes so far and gives their fault, if any.
    std::function<std::optional<TileFault>()> end_tile() const;

private:
    Kernel kernel_;
    Buffer report_;
};

}  // namespace pumice::runtime
