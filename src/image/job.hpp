#pragma once

// What a call of `apply` runs, and the textures that its passes go between.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "image/clearing.hpp"
#include "image/stores.hpp"
#include "pumice/apply.hpp"

namespace pumice::image {

/// A host array that the shader reads beside its source.
struct ExtraInput {
    std::size_t parameter = 0;
    Array pixels;
    PixelForm form;
};

/// A kernel with its bindings, and its source and target found.
struct Job {
    /// `texture` is the image, if it came as one.
    Job(const Kernel& original, const PixelStore& image, const ApplyOptions& options,
        const Texture* texture = nullptr);

    const Parameter& parameter(std::size_t index) const { return kernel.parameters()[index]; }
    bool in_place() const { return source == target; }
    /// Device memory for each pixel of the image, without the extra inputs.
    std::uint64_t bytes_per_pixel() const;
    /// Uploads an extra input once, instead of at each dispatch.
    void bind_whole(const ExtraInput& extra) const;

    /// A copy, so that the caller's bindings stay as they are.
    Kernel kernel;
    std::size_t source = 0, target = 0;
    std::int64_t passes;
    /// Of the image, and of each pass's result.
    PixelForm input, output;
    /// Whether colours are multiplied by alpha on the way in, and divided by it on the way out.
    bool multiplies = false, divides = false;
    /// For a source that is a combined texture.
    std::optional<Sampler> sampler;
    std::vector<ExtraInput> extras;
};

/// Runs passes from an input texture, back and forth between two targets.
class PingPong {
public:
    /// If the input is `expendable` it may become one of the targets.
    PingPong(const Job& job, Texture input, bool expendable);

    const Texture& input() const { return input_; }
    /// Before each pass, binds its textures to `kernel`; then calls `dispatch` with the number of
    /// passes that follow. Returns the last target.
    Texture run(const Kernel& kernel, std::int64_t passes,
                const std::function<void(std::int64_t later)>& dispatch);

private:
    const Texture& target(std::int64_t pass);

    const Job* job_;
    Texture input_;
    bool reuses_input_;
    Clearer clearer_;
    std::vector<Texture> targets_;
};

/// Does `area` of the result in tiles. Throws runtime::Untileable, perhaps after writing some.
ApplyStats run_tiled(const Job& job, PixelStore& image, PixelStore& out, const Rect& area,
                     const ApplyOptions& options, bool overwrites_input);

/// The device memory that `options` allow.
std::uint64_t memory_budget(const ApplyOptions& options, const DeviceInfo& device);
/// Whether the image and all extra inputs of its size can be on the device at once.
bool fits_whole(const Job& job, const Rect& image, std::uint64_t budget);
bool has_size(const ExtraInput& extra, const Rect& image);

}  // namespace pumice::image
