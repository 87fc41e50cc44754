#pragma once

// Runs image kernels on an image of any size.
//
// A kernel has one thread for each pixel of its result. It reads a source, which is a sampled,
// combined or storage texture, and writes a target, which starts each pass as transparent black.
// Each pass, and each kernel of a pipeline, reads what the one before it wrote. A kernel that reads
// and writes its only texture works in place, and one with no target leaves the image as it is.
// Kernels on 2D textures run on each page of a stack, and those on 3D textures take it as a volume.
//
// An image that is too large for the device is processed in tiles, with the shaders rewritten so
// that they still see the whole image. The result equals that of an untiled run; otherwise a
// LimitError says why a shader cannot be tiled.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/export.hpp"
#include "pumice/kernel.hpp"
#include "pumice/pixel_store.hpp"
#include "pumice/texture.hpp"

namespace pumice {

/// An ImageRef names an image that `apply` reads or writes, or none.
struct ImageRef {
    // NOLINTBEGIN(google-explicit-constructor): images are written inline at the call.
    ImageRef(std::nullopt_t /*none*/ = std::nullopt) {}
    ImageRef(Array array) : image(std::move(array)) {}
    ImageRef(Texture texture) : image(std::move(texture)) {}
    /// The store must outlive the call that gets it.
    ImageRef(PixelStore& store)
        : image(std::shared_ptr<PixelStore>(std::shared_ptr<void>(), &store)) {}
    template <std::derived_from<PixelStore> Store>
    ImageRef(std::shared_ptr<Store> store) : image(std::shared_ptr<PixelStore>(std::move(store))) {}
    /// Names a file, for `open_image` or `write_image`.
    template <std::convertible_to<std::filesystem::path> Path>
    ImageRef(const Path& path) : image(std::filesystem::path(path)) {}
    // NOLINTEND(google-explicit-constructor)

    std::variant<std::monostate, Array, Texture, std::shared_ptr<PixelStore>, std::filesystem::path>
        image;
};
/// NamedImages pairs the names of a shader's textures with images.
using NamedImages = std::vector<std::pair<std::string, ImageRef>>;

/// An ApplyStep is one kernel of a pipeline. Its members mean what those of ApplyOptions do.
struct ApplyStep {
    Kernel kernel;
    std::uint64_t passes = 1;
    Record bind{};
    Size size{};
    std::optional<std::uint64_t> halo{};
    std::string source{}, target{}, format{};
    NamedImages images{};
};

/// An ApplyPipeline is one kernel, or several steps that run one after another.
struct ApplyPipeline {
    // NOLINTBEGIN(google-explicit-constructor): pipelines are written inline at the call.
    ApplyPipeline(const Kernel& kernel) : steps{ApplyStep{kernel}} {}
    ApplyPipeline(std::initializer_list<ApplyStep> list) : steps(list) {}
    ApplyPipeline(std::vector<ApplyStep> list) : steps(std::move(list)) {}
    // NOLINTEND(google-explicit-constructor)

    std::vector<ApplyStep> steps;
};

/// The options of a whole pipeline. What a step says for itself comes first.
struct ApplyOptions {
    /// How many times the pipeline runs.
    std::uint64_t passes = 1;
    /// How many pixels one pass reads beyond those that it writes. If not given, it is measured by
    /// running the kernel, as it always is for a step with a `size`.
    std::optional<std::uint64_t> halo{};
    /// Requests tiles of {side}, {width, height} or {width, height, depth} pixels, rounded up to
    /// whole workgroups.
    Size tile{};
    /// Values to bind for this call only, each to all steps that declare its name. A sampler that
    /// is left out filters linearly and clamps. To choose the sampler of a combined source, bind a
    /// Sampler to the source's name.
    Record bind{};
    /// The names of the first step's source and of the last step's target. They are needed only if
    /// the shader has several unbound textures to read, or writes several and is run again.
    std::string source{}, target{};
    /// The format of the last step's target, if the shader declares none. By default it follows
    /// from the image.
    std::string format{};
    /// The bytes of device memory to use for the image: by default 1 GiB, or half of a smaller
    /// device's memory.
    std::optional<std::uint64_t> memory{};
    /// Multiplies colours by alpha before the first pass, and divides them after the last.
    bool premultiply = false;
    /// Returns only this part of the result, from each page of a stack. If `writes_locally` holds,
    /// only the pixels that it needs are read and computed; otherwise any workgroup might write
    /// there, so all of them run.
    std::optional<Rect> region{};
    /// Whether long work shows a progress bar, if standard error is a terminal.
    bool progress = true;
    /// Promises that `out` shares no storage with the image or a binding. Without this, tiles wait
    /// in temporary storage until all are done, if `may_share_storage` says so.
    bool separate_out = false;
    /// Promises that `region` is one chunk of a job that computes all the others too, and fails if
    /// any does. Only the workgroups near the region then run, whatever the shader.
    bool as_chunk = false;
    /// The size of the result, if it is not that of the image. It belongs to the last step that
    /// writes a texture, or to the first if that has no image to read and no size of its own.
    Size size{};
    /// Binds images to textures as `bind` does, but reads and writes them a tile at a time.
    NamedImages images{};
    /// Where the results go, if the last step writes several unbound textures. The one that this
    /// leaves out is returned, or goes to `out`.
    NamedImages outputs{};
    /// Leaves the metadata of an input file out of the output files, but for the timing of frames.
    bool strip = false;
    /// The limit of ReadImageOptions, for files that are given by their paths.
    std::optional<std::uint64_t> max_bytes{};
    /// If set, this is called now and then with the fraction of the work that is done.
    std::function<void(double done)> on_progress{};
};

/// Statistics of one call of `apply_into`.
struct ApplyStats {
    /// How many tiles were run, counting trial runs and repeats; 0 if the image was not tiled.
    std::uint64_t tiles = 0;
    /// How many times the image went through the device.
    std::uint64_t sweeps = 1;
    /// The largest halo that the tiles used, whether it was given or measured.
    std::uint64_t halo = 0;
    /// A sentence for each output file that lacks something of the result or of the input's
    /// metadata.
    std::vector<std::string> losses{};
};

/// Runs the pipeline on an array of ([depth,] height, width[, channels]), and returns the result of
/// the last pass in the target's format. A stack of pages needs its axis of channels. If no step
/// has a target, the result is empty.
PUMICE_API Array apply(const ApplyPipeline& pipeline, const Array& image,
                       const ApplyOptions& options = {});
/// Makes a picture of `options.size` from no image.
PUMICE_API Array apply(const ApplyPipeline& pipeline, std::nullopt_t no_image,
                       const ApplyOptions& options);
/// Runs the pipeline on a Texture, which stays unchanged, and returns the result. Does not wait for
/// the device, unless `tile`, `memory`, `region` or `premultiply` is given.
PUMICE_API Texture apply(const ApplyPipeline& pipeline, const Texture& image,
                         const ApplyOptions& options = {});

/// Runs the pipeline and stores the result in `out`, converted to the type and channels of `out`,
/// which may be the image itself. Such an `out` is not written until the whole result is known, and
/// the first interruption after that takes effect only when it has been written. A file gets the
/// pages and the metadata of an image that is a file, and is replaced only on success.
PUMICE_API ApplyStats apply_into(const ApplyPipeline& pipeline, const ImageRef& image,
                                 const ImageRef& out, const ApplyOptions& options = {});

/// A ResultForm describes an array that `apply` would return.
struct ResultForm {
    Shape shape;
    TypePtr element;
    /// The element type to request if the result goes to a file or into another format. It is a
    /// float type for an `snorm` target.
    TypePtr picture_element;
    /// Whether a kernel also writes to something that is bound to it.
    bool side_effects = false;
    /// The name of the texture that gives this result, and its format.
    std::string name{}, format{};
};
/// Describes each result of a pipeline without computing it: that of the last target, and then
/// those of the other unbound textures that the last step writes.
PUMICE_API std::vector<ResultForm> result_forms(const ApplyPipeline& pipeline,
                                                const ImageRef& image,
                                                const ApplyOptions& options = {});
/// Returns the first of `result_forms`. Throws a BindingError if there is none.
PUMICE_API ResultForm result_form(const ApplyPipeline& pipeline, const PixelStore& image,
                                  const ApplyOptions& options = {});

/// Returns whether the pipeline runs on 3D textures, so that an array of three axes is a volume.
PUMICE_API bool works_on_volumes(const ApplyPipeline& pipeline, const ApplyOptions& options = {});

/// Estimates, for each of these regions of the result, the part of the image that it is computed
/// from. It reads no pixel of the image, and takes a step with no `halo` to have this one.
PUMICE_API std::vector<Rect> likely_sources(const ApplyPipeline& pipeline, const ImageRef& image,
                                            const std::vector<Rect>& regions, std::uint64_t halo,
                                            const ApplyOptions& options = {});

/// Returns whether the kernel's code proves that each workgroup writes only the pixels at its own
/// threads' global ids.
PUMICE_API bool writes_locally(const Kernel& kernel);

/// Returns whether writing to one store might change the other. That is so unless their `memory`,
/// `buffer` and `identity` show otherwise.
PUMICE_API bool may_share_storage(const PixelStore& a, const PixelStore& b);

}  // namespace pumice
