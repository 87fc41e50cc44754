#pragma once

// The textures through which the passes of a Job go, over a whole image or over one tile.
//
// Each pass reads the texture that the one before it wrote, so two textures of each format and size
// are enough for any number of passes. Whatever else a step reads or writes has one of its own.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "image/clearing.hpp"
#include "image/job/job.hpp"

namespace pumice::image {

/// A Slot names textures that have one extent, since they hold windows of images of one size.
struct Slot {
    static constexpr std::size_t shared = SIZE_MAX;

    Int3 image;
    /// The step and the parameter that have the Slot to themselves, unless passes share it.
    std::size_t step = shared, parameter = 0;

    auto operator<=>(const Slot&) const = default;
};

/// A TextureNeeds lists the textures that some passes use.
class TextureNeeds {
public:
    /// Notes one use of a texture that must have at least this extent.
    void add(const Slot& slot, const layout::Format& format, Int3 extent);
    /// Notes what a stage uses beside its source, which is of the format `given` and lies in
    /// `from`. The window of its targets has the extent `written`.
    void add_stage(const Stage& stage, const Slot& from, const layout::Format& given, Int3 written);
    /// Enlarges the extents to cover those of `other`, which lists the same passes.
    void cover(const TextureNeeds& other);

    Int3 extent(const Slot& slot) const { return extents_.at(slot); }
    /// Returns whether no texture has a longer side than this, and all together no more bytes.
    bool fits(std::int64_t max_side, double max_bytes) const;
    /// Returns the most texels on each axis, and the most texels in one texture.
    Int3 longest_sides() const;
    double most_texels() const;
    bool operator==(const TextureNeeds&) const = default;

private:
    std::map<Slot, Int3> extents_;
    /// The bytes of a texel, times the number of textures, for each Slot and format.
    std::map<std::pair<Slot, std::string_view>, std::uint32_t> texel_bytes_;
};

/// A Window is a texture that holds a part of an image.
struct Window {
    Texture texture;
    Slot slot;
    /// The pixel that the first texel holds, and the pixels that are valid.
    Int3 origin;
    Rect pixels;
};

/// A PassTextures makes the textures of a TextureNeeds as they are first used, and binds them.
class PassTextures {
public:
    PassTextures(const Job& job, TextureNeeds needs) : job_(&job), needs_(std::move(needs)) {}

    const TextureNeeds& needs() const { return needs_; }
    /// Returns a Window for these pixels, with undefined contents, whose texture is not `in_use`.
    /// Unless the pixels wrap around the image's edges, the texture lies inside the image, so that
    /// a load outside the image is outside the texture too.
    Window window(const Slot& slot, const layout::Format& format, const Rect& pixels,
                  const Texture* in_use = nullptr, bool wraps = false);

    /// Binds a stage's source and its cleared targets to `kernel`, for computing `part`. Returns
    /// the Windows of the image after the stage and of the other targets. `source` is converted if
    /// the shader cannot read its format, and stays unchanged if it is not one of these textures.
    std::vector<Window> bind(const Stage& stage, const Kernel& kernel,
                             const std::optional<Window>& source, const Rect& part);

private:
    Window converted(const Window& source, const Step& step, const layout::Format& format);
    Window cleared(Window window);
    bool owns(const Window& window) const;

    const Job* job_;
    TextureNeeds needs_;
    std::map<std::pair<Slot, std::string_view>, std::vector<Texture>> textures_;
    std::map<std::string_view, TextureClearer> clearers_;
};

/// Returns the Slot of a texture that a stage writes beside its target.
inline Slot slot_beside_target(const Stage& stage, std::size_t parameter) {
    return {stage.step->size, stage.index, parameter};
}

}  // namespace pumice::image
