#pragma once

// `apply` runs an image shader over an image of any size, for one or more passes. Each call first
// builds a Job, which settles everything that does not depend on the image's size: which textures
// are the source and the target, their formats, and the other bindings. apply.cpp then hands the
// Job to `run_whole` if the image fits on the device, and else to `run_tiled`. Both run the passes
// with a PingPong.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "layout/pixels/formats.hpp"
#include "layout/pixels/rects.hpp"
#include "pumice/apply.hpp"

namespace pumice::image {

/// A host array that is bound to another 2D texture which the shader reads, such as a mask.
struct ExtraInput {
    /// Makes a texture for these pixels, or for a window of them, with undefined contents.
    Texture make_texture(layout::Int2 size, const Device& device) const;

    std::size_t parameter = 0;
    Array pixels;
    layout::Format format;
};

/// The checked description of one call of `apply`.
struct Job {
    /// If the user passed the image as a Texture, `texture` points to it, and `image` only supplies
    /// its shape and type.
    Job(const Kernel& original, const PixelStore& image, const ApplyOptions& options,
        const Texture* texture = nullptr);

    const Parameter& parameter(std::size_t index) const { return kernel.parameters()[index]; }
    bool in_place() const { return source == target; }
    /// Makes a texture for the source or the target, with undefined contents.
    Texture make_texture(layout::Int2 size, const layout::Format& format) const;
    /// If the shader writes to anything but the target, says so: "it also writes to 'sums'".
    std::optional<std::string> side_effect() const;
    /// Returns the device memory needed for each pixel of the image, without the extra inputs.
    std::uint64_t bytes_per_pixel() const;
    /// Uploads all of an extra input and binds it, so that it is not uploaded at each dispatch.
    void bind_whole(const ExtraInput& extra) const;

    /// A clone of the user's kernel, whose own bindings therefore stay as they are.
    Kernel kernel;
    /// The positions of the source and the target among the kernel's parameters.
    std::size_t source = 0, target = 0;
    std::int64_t passes;
    /// The format in which the image is uploaded, and the format of each pass's result.
    layout::Format input, output;
    /// Whether one or two channels are sampled as grey and alpha. It holds for both formats, so
    /// that later passes see the channels as the first one does.
    bool grey = true;
    /// Whether colours are multiplied by alpha on the way in, and divided by it on the way out.
    bool multiplies_alpha = false, divides_alpha = false;
    /// The sampler to use if the source is a combined image sampler.
    std::optional<Sampler> sampler;
    std::vector<ExtraInput> extras;

private:
    void choose_formats(const PixelStore& image, const ApplyOptions& options,
                        const Texture* texture);
    /// Binds `options.bind` and default samplers, and collects the extra inputs.
    void bind_others(const ApplyOptions& options);
};

/// Returns how many bytes of device memory the image's textures may take.
std::uint64_t memory_budget(const ApplyOptions& options, const DeviceInfo& device);
/// Whether the image, and all extra inputs of its size, fit in the budget and in the device's
/// largest 2D textures.
bool fits_whole(const Job& job, const Rect& image, std::uint64_t budget);
/// Whether an extra input has the size of the image, and so can be tiled along with it.
bool is_image_sized(const ExtraInput& extra, const Rect& image);

}  // namespace pumice::image
