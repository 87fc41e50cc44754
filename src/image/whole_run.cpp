#include "image/whole_run.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "image/pass_textures.hpp"
#include "image/stores.hpp"
#include "image/textures.hpp"
#include "image/tiling/tile_size.hpp"
#include "runtime/resources/texture_state.hpp"
#include "runtime/resources/tile_streaming.hpp"
#include "support/interrupt.hpp"
#include "vulkan/device/context.hpp"

namespace pumice::image {
namespace {

/// Keeps the host at most two submissions ahead of the device, so that the progress bar shows work
/// that is done, and Ctrl-C does not leave a long queue behind.
class Throttle {
public:
    explicit Throttle(const Device& device) : stream_(&device.context()->stream()) {}

    /// Submits the work recorded so far, and waits for what the previous call submitted.
    void step() {
        const vulkan::Ticket batch = stream_->record([](vulkan::Encoder&) {});
        stream_->flush();
        stream_->wait(std::exchange(previous_batch_, batch));
    }

private:
    vulkan::Stream* stream_;
    vulkan::Ticket previous_batch_ = 0;
};

/// Lists the textures of a run. Passes and rounds after the second add none.
TextureNeeds whole_needs(const Job& job) {
    TextureNeeds needs;
    const layout::Format* format = nullptr;
    for (std::int64_t round = 0; round < std::min<std::int64_t>(job.rounds, 2); ++round) {
        for (std::size_t index = 0; index < job.steps.size(); ++index) {
            const Step& step = job.steps[index];
            if (format == nullptr && step.source)
                needs.add({step.source_size}, step.input, step.source_size);
            for (std::int64_t pass = 0; pass < std::min<std::int64_t>(step.passes, 2); ++pass) {
                const Stage stage{&step, index, pass};
                needs.add_stage(stage, {stage.source_size()},
                                format != nullptr ? *format : step.input, step.size);
                if (step.target) format = &step.target->format;
            }
        }
    }
    return needs;
}

/// Cuts an area into parts that are large enough to move quickly between a store and the device.
std::vector<Rect> transfers_of(const Rect& area, const PixelStore& store, const Device& device) {
    return layout::tiles_of(area,
                            default_tile(area, {1, 1, 1}, chunk_size_of(store), device.info()));
}

void upload_whole(PixelStore& image, const Texture& texture) {
    const Rect bounds = layout::bounds_of(image, "The image");
    if (image.memory() || image.buffer()) return upload_window(image, bounds, texture, {});
    for (const Rect& part : transfers_of(bounds, image, texture.device()))
        upload_window(image, part, texture, {});
}

/// The state of one call of `run_whole`.
class WholeRun {
public:
    WholeRun(const Job& job, std::int64_t page, PixelStore* image)
        : job_(&job), page_(page), image_(image), textures_(job, whole_needs(job)) {}

    void run_stage(std::int64_t number) {
        const Stage stage = job_->stage(number);
        const Step& step = *stage.step;
        if (stage.pass == 0 && job_->format_before(number) == nullptr) load_image(step);
        if (stage.pass == 0) bind_images(step, number < job_->stages_per_round);
        windows_ = textures_.bind(stage, step.kernel,
                                  windows_.empty() ? std::nullopt : std::optional(windows_[0]),
                                  layout::rect_between({}, step.size));
        step.kernel.run({static_cast<std::uint64_t>(step.size.x),
                         static_cast<std::uint64_t>(step.size.y),
                         static_cast<std::uint64_t>(step.size.z)});
        if (stage.pass + 1 < step.passes) return;
        for (const auto& [store, pixels] : std::exchange(written_copies_, {}))
            store->write(layout::rect_between({}, step.size), pixels);
    }

    std::vector<Texture> results() const {
        std::vector<Texture> textures;
        textures.reserve(job_->results.size());
        for (std::size_t i = 0; i < job_->results.size(); ++i)
            textures.push_back(windows_[i].texture);
        return textures;
    }

private:
    /// Makes the user's image the next source, in a format that the step reads.
    void load_image(const Step& step) {
        if (!job_->image.store) return;
        if (!windows_.empty() && windows_[0].texture.format() == step.input.name) return;
        const Slot slot{step.source_size};
        const Rect bounds = layout::rect_between({}, step.source_size);
        const std::optional<Texture>& texture = job_->image.texture;
        if (image_ == nullptr && texture && runtime::state_of(*texture).whole()) {
            windows_ = {{*texture, slot, {}, bounds}};
            return;
        }
        windows_ = {textures_.window(slot, step.input, bounds)};
        if (image_ == nullptr) {
            convert_texels(texture.value(), windows_[0].texture, false);
        } else if (step.parameter(step.source.value_or(0)).used || !step.target) {
            upload_whole(*image_, windows_[0].texture);
        }
    }

    void bind_images(const Step& step, bool is_first_round) {
        if (job_->passes_values_on()) step.refresh_containers(step.kernel);
        for (const BoundImage& image : step.images) {
            if (!image.is_written) {
                // Another step may have written to it since the last round.
                if (is_first_round || job_->passes_values_on())
                    bind_whole(step, step.kernel, image, page_);
                continue;
            }
            const std::shared_ptr<PixelStore> store = page_of(*image.store, step.axes, page_);
            std::optional<Array> pixels = store->memory();
            if (!pixels) {
                pixels = store->read(layout::rect_between({}, step.size)).copy();
                written_copies_.emplace_back(store, *pixels);
            }
            step.kernel.set(step.parameter(image.parameter).name, *pixels);
        }
    }

    const Job* job_;
    std::int64_t page_;
    PixelStore* image_;
    PassTextures textures_;
    /// The image after the last stage, and that stage's other targets.
    std::vector<Window> windows_;
    /// The stores outside memory that the current step writes, and the arrays that stand for them.
    std::vector<std::pair<std::shared_ptr<PixelStore>, Array>> written_copies_;
};

}  // namespace

std::int64_t max_texture_side(const Job& job) {
    const auto& limits = job.device().info().limits;
    return job.axes == 3 ? limits.max_texture_3d : limits.max_texture_2d;
}

bool fits_whole(const Job& job, std::uint64_t budget) {
    TextureNeeds needs = whole_needs(job);
    double other_bytes = 0;
    for (std::size_t index = 0; index < job.steps.size(); ++index) {
        const Step& step = job.steps[index];
        for (const BoundImage& image : step.images) {
            needs.add({image.size, index, image.parameter}, image.format, image.size);
            if (!step.is_image_sized(image))
                other_bytes += layout::pixel_count(image.size) * image.format.texel_size();
        }
    }
    return needs.fits(max_texture_side(job), static_cast<double>(budget) + other_bytes);
}

void bind_whole(const Step& step, const Kernel& kernel, const BoundImage& image,
                std::int64_t page) {
    const Texture texture =
        empty_texture(image.size, step.axes, image.format, true, kernel.device());
    upload_whole(*page_of(*image.store, step.axes, page), texture);
    kernel.set(step.parameter(image.parameter).name, texture);
}

std::vector<Texture> run_whole(const Job& job, std::int64_t page, PixelStore* image,
                               const Progress& progress) {
    WholeRun run(job, page, image);
    Throttle throttle(job.device());
    // A small image takes many passes between waits, about as much work as one tile.
    const auto passes_per_wait = static_cast<std::int64_t>(std::max(
        default_tile_pixels(job.device().info()) / layout::pixel_count(job.steps.back().size),
        1.0));
    const std::int64_t count = job.stage_count();
    for (std::int64_t number = 0; number < count; ++number) {
        run.run_stage(number);
        if (!progress || (count - 1 - number) % passes_per_wait != 0) continue;
        throttle.step();
        check_interrupt();
        progress(static_cast<double>(std::max<std::int64_t>(number + 1 - passes_per_wait, 0)) /
                 static_cast<double>(count));
    }
    return run.results();
}

void download(const Job& job, const std::vector<Texture>& results,
              const std::vector<PixelStore*>& outs) {
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (outs[i] == nullptr) continue;
        const std::vector<Rect> parts = transfers_of(job.area, *outs[i], job.device());
        auto next = parts.begin();
        runtime::stream_tiles([&]() -> std::optional<runtime::TileResult> {
            if (next == parts.end()) return {};
            const Rect& part = *next++;
            return runtime::TileResult{
                {{runtime::region_holding(results[i], {}, part), outs[i], part}}};
        });
    }
}

}  // namespace pumice::image
