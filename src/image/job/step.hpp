#pragma once

// One kernel of a pipeline, with everything settled that does not depend on tiles: which textures
// are its source and its target, their formats and sizes, and its other bindings.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "image/job/roles.hpp"
#include "layout/pixels/formats.hpp"
#include "layout/pixels/rects.hpp"
#include "pumice/apply.hpp"

namespace pumice::image {

using layout::Int3;

/// A description of the pixels that a step is given.
struct Arrival {
    Int3 size;
    Scalar scalar = Scalar::u8;
    std::uint64_t channels = 4;
    /// The format in which they are on the device already, if they are.
    const layout::Format* format = nullptr;
};

/// An image outside the device that is bound to another texture of the shader, such as a mask. If
/// the shader writes to it, it has the size of the target.
struct BoundImage {
    std::size_t parameter = 0;
    std::shared_ptr<PixelStore> store;
    layout::Format format;
    /// The size of one page.
    Int3 size;
    bool is_written = false;
};

/// A texture that starts each pass as transparent black, and whose last contents are a result.
struct Target {
    std::size_t parameter = 0;
    layout::Format format;
};

struct Step {
    /// Clones the kernel, and settles all but the bindings. With no image, `arrival` has no size.
    Step(const ApplyStep& given, const StepPlace& place, const Arrival& arrival);

    /// Makes the step's bindings, with default samplers, and collects `images` and `accumulators`.
    /// `pages` is the depth of the stack whose pages a 2D step runs on, or 0.
    void bind(const ApplyStep& given, std::int64_t pages, const ApplyOptions& options);

    /// Binds the lists and dicts of a language binding again, to `current`, which is this step's
    /// kernel or a rewritten one. A kernel copies those that it only reads, and another step may
    /// have written to them since.
    void refresh_containers(const Kernel& current) const;

    const Parameter& parameter(std::size_t index) const { return kernel.parameters()[index]; }
    Int3 workgroup() const;
    bool in_place() const { return source && target && *source == target->parameter; }
    /// Whether the source is a texture of its own, which the code uses.
    bool reads_source() const { return source && !in_place() && parameter(*source).used; }
    /// Whether the source takes a texture of any format that suits its type of numbers.
    bool reads_any_format() const;
    /// Returns the format in which the source must be given pixels that arrive like this.
    const layout::Format& format_to_read(const Arrival& arrival) const;
    /// Returns the format in which the source must be given a texture of this format.
    const layout::Format& format_to_read(const layout::Format& format) const;
    /// Whether a bound image has the size of the source or the target, and so is tiled with them.
    bool is_image_sized(const BoundImage& image) const {
        return image.size == size || image.size == source_size;
    }
    /// If the shader writes to something that is bound, says so: "it also writes to 'sums'".
    std::optional<std::string> side_effect() const;

    /// A clone of the user's kernel, whose own bindings therefore stay as they are.
    Kernel kernel;
    /// 2, or 3 for a shader on volumes.
    std::uint32_t axes;
    std::int64_t passes;
    std::optional<std::int64_t> halo;
    /// The position of the source among the kernel's parameters.
    std::optional<std::size_t> source;
    std::optional<Target> target;
    std::vector<Target> other_targets;
    /// The size of the image that the first pass reads, and that of each pass's result.
    Int3 source_size, size;
    /// Whether the user gave the size, so that pixels may come from anywhere in the source.
    bool has_own_size;
    /// The format in which the first pass reads the source.
    layout::Format input;
    /// The sampler to use if the source is a combined image sampler.
    std::optional<Sampler> sampler;
    std::vector<BoundImage> images;
    /// The other parameters that the shader writes, which every tile has whole.
    std::vector<std::size_t> accumulators;

private:
    void bind_image(std::size_t index, std::shared_ptr<PixelStore> store, std::int64_t pages);

    Record containers_;
};

/// Checks a `size` or `tile` option for a step of so many axes, and returns it with 1 for a depth
/// that it lacks.
Int3 checked_size(const Size& size, std::uint32_t axes);
/// Formats a size for a message: "640x480", or "64x64x16" for a volume.
std::string size_text(Int3 size, std::uint32_t axes);

}  // namespace pumice::image
