#include "image/execution.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "image/aliasing.hpp"
#include "image/stores.hpp"
#include "image/textures.hpp"
#include "image/tiling/tiled_run.hpp"
#include "image/whole_run.hpp"
#include "layout/pixels/pixels.hpp"
#include "support/interrupt.hpp"
#include "support/terminal/progress.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

constexpr std::uint64_t default_budget = std::uint64_t{1} << 30;
/// A CPU's textures take the same memory that streaming from a file is meant to spare.
constexpr std::uint64_t cpu_budget_for_files = std::uint64_t{128} << 20;

std::uint64_t memory_budget(const Job& job, const ApplyOptions& options) {
    const DeviceInfo& device = job.device().info();
    const bool streams = device.kind == DeviceKind::cpu && job.image.file() != nullptr;
    return options.memory.value_or(
        std::min(streams ? cpu_budget_for_files : default_budget, device.memory / 2));
}

/// Returns the advice that ends the error for a shader that cannot be tiled.
std::string whole_image_advice(const Job& job) {
    const DeviceInfo& device = job.device().info();
    if (fits_whole(job, device.memory)) {
        return "It can run on the whole image, so ask for no tile, region or memory budget, and "
               "give a Dask array as one chunk.";
    }
    return text::cat("It can only run on a whole image, of at most ", max_texture_side(job),
                     " pixels a side and ", text::byte_count(device.memory), " on ", device.name,
                     "; this one is ", size_text(job.steps.front().source_size, job.axes), ".");
}

/// Returns whether writing to `out` might change what a step reads.
bool may_overwrite_input(const Job& job, const PixelStore& out) {
    if (job.image.store && !job.image.texture && may_share_storage(*job.image.store, out))
        return true;
    return std::ranges::any_of(job.steps, [&](const Step& step) {
        return may_be_bound(step.kernel, out) ||
               std::ranges::any_of(step.images, [&](const BoundImage& image) {
                   return may_share_storage(*image.store, out);
               });
    });
}

/// Calls `store`, which writes a finished result. If that is interrupted while it may be replacing
/// an input, it is called once more before the exception goes on, since neither the input nor the
/// result would be left otherwise.
void finish(const std::function<void()>& store, const std::function<bool()>& replaces_input) {
    try {
        store();
    } catch (const Error&) {
        throw;
    } catch (...) {
        if (replaces_input()) store();
        throw;
    }
}

/// The state of one attempt at a Job, whole or in tiles.
class Execution {
public:
    /// `tiled` is null for a run on the whole image.
    Execution(const Job& job, PixelStore* image, TiledRun* tiled, const ApplyOptions& options)
        : job_(&job), image_(image), tiled_(tiled), options_(&options), bar_(options.progress) {}

    void run(const std::vector<Output>& outputs) {
        // The check is a function because it is slow, and seldom needed.
        const auto may_be_input = [&](const Output& out) {
            return out.store != nullptr && !out.is_new && !options_->separate_out &&
                   may_overwrite_input(*job_, *out.store);
        };
        const std::int64_t pages = std::max<std::int64_t>(job_->pages, 1);
        std::vector<PixelStore*> outs;
        std::vector<std::pair<std::unique_ptr<ScratchStore>, PixelStore*>> held;
        for (const Output& out : outputs) {
            outs.push_back(out.store);
            if ((tiled_ == nullptr && pages == 1) || !may_be_input(out)) continue;
            const Rect all = layout::bounds_of(*out.store, "out");
            held.emplace_back(
                std::make_unique<ScratchStore>(all, all, out.store->dtype(), out.store->shape()),
                out.store);
            outs.back() = held.back().first.get();
        }
        for (std::int64_t page = 0; page < pages; ++page) {
            run_page(page, pages, outs,
                     [&] { return held.empty() && std::ranges::any_of(outputs, may_be_input); });
        }
        store_held(held);
    }

private:
    void run_page(std::int64_t page, std::int64_t pages, const std::vector<PixelStore*>& stacks,
                  const std::function<bool()>& replaces_input) {
        std::vector<std::shared_ptr<PixelStore>> adapters;
        const auto keep = [&](std::shared_ptr<PixelStore> adapter) {
            return adapters.emplace_back(std::move(adapter)).get();
        };
        PixelStore* image = image_ != nullptr ? keep(page_of(*image_, job_->axes, page)) : nullptr;
        if (job_->multiplies_alpha)
            image = keep(std::make_shared<PremultipliedStore>(*image, job_->premultiplied));
        std::vector<PixelStore*> outs = stacks;
        for (std::size_t i = 0; i < outs.size(); ++i) {
            PixelStore*& out = outs[i];
            if (out == nullptr) continue;
            out = keep(page_of(*out, job_->axes, page));
            if (const Int3 corner = layout::corner_of(job_->area); corner != Int3{})
                out = keep(std::make_shared<OffsetStore>(*out, corner));
            const layout::Format& format = job_->results[i].format;
            if (options_->premultiply && format.channels == 4 && !format.integer())
                out = keep(std::make_shared<PremultipliedStore>(*out, format));
        }
        const Progress progress = [&](double done) {
            const double share = (static_cast<double>(page) + done) / static_cast<double>(pages);
            bar_.update(share);
            if (options_->on_progress) options_->on_progress(share);
        };
        if (tiled_ != nullptr) return tiled_->run(page, image, outs, progress);
        const std::vector<Texture> results = run_whole(*job_, page, image, progress);
        finish([&] { download(*job_, results, outs); }, replaces_input);
    }

    /// Copies finished results to their stores, a tile at a time.
    void store_held(
        const std::vector<std::pair<std::unique_ptr<ScratchStore>, PixelStore*>>& held) const {
        std::vector<std::pair<std::size_t, Rect>> parts;
        for (std::size_t i = 0; i < held.size(); ++i) {
            const Rect all = held[i].first->area();
            const Int3 tile =
                tiled_ != nullptr ? tiled_->last_tile() : layout::extent_of(job_->area);
            for (const Rect& part : layout::tiles_of(all, tile)) parts.emplace_back(i, part);
        }
        auto next = parts.begin();
        const auto store = [&] {
            for (; next != parts.end(); ++next) {
                check_interrupt();
                const auto& [result, out] = held[next->first];
                // A store of the user's gets a contiguous array, which it may keep.
                const Array pixels = result->read(next->second);
                out->write(next->second, out->memory() ? pixels : pixels.copy());
            }
        };
        finish(store, [] { return true; });
    }

    const Job* job_;
    PixelStore* image_;
    TiledRun* tiled_;
    const ApplyOptions* options_;
    ProgressBar bar_;
};

/// Returns the pixels of the Job's Texture, in a store from which they can be tiled.
ArrayStore read_texture(const Job& job, const Texture& texture) {
    const Step& first = job.steps.front();
    const bool sampled =
        first.parameter(first.source.value_or(0)).kind != ParameterKind::storage_texture;
    return ArrayStore(layout::with_channels(read_for_format(texture, first.input, sampled),
                                            job.axes, "The image"));
}

/// Runs the Job in tiles, unless it is better run whole or cannot be tiled. Returns nothing then.
std::optional<ApplyStats> try_tiles(const Job& job, PixelStore* image, const Outputs& outputs,
                                    const ApplyOptions& options) {
    const std::uint64_t budget = memory_budget(job, options);
    const Step* effect = job.first_with_side_effect();
    const bool is_all = job.area == job.bounds();
    if (!is_all && effect != nullptr) {
        throw LimitError(text::cat(
            "apply: ", effect->kernel.shader().name(), " cannot be run for a region: ",
            effect->side_effect().value_or(""), ". Give that part of the image instead."));
    }
    const auto is_local = [](const Step& step) { return writes_locally(step.kernel); };
    const bool must_run_all =
        is_all || (!options.as_chunk && !std::ranges::all_of(job.steps, is_local));
    const bool may_be_whole = options.tile.empty() && (is_all || !options.as_chunk);
    // The default budget is only a preference, so a shader that cannot be tiled may exceed it.
    const bool can_fall_back =
        may_be_whole && fits_whole(job, options.memory.value_or(job.device().info().memory));
    // What tiles write to bound images could not be taken back for such a second attempt.
    const bool writes_images = std::ranges::any_of(job.steps, [](const Step& step) {
        return std::ranges::any_of(step.images, &BoundImage::is_written);
    });
    if (can_fall_back && ((must_run_all && fits_whole(job, budget)) || writes_images)) return {};

    Checkpoint before;
    std::optional<std::string> refusal;
    try {
        TiledRun tiled(job, must_run_all ? job.bounds() : job.area, options.tile, budget,
                       can_fall_back || options.memory ? budget : std::max(budget, default_budget));
        if (can_fall_back) before = tiled.checkpoint();
        outputs.write([&](const std::vector<Output>& outs) {
            try {
                Execution(job, image, &tiled, options).run(outs);
            } catch (const CannotTile& reason) {
                refusal = reason.what();  // Writing a file may give the error another type.
                throw;
            }
        });
        return tiled.stats();
    } catch (const CannotTile& reason) {
        refusal = reason.what();
    } catch (const Error&) {
        if (!refusal) throw;
    }
    if (!can_fall_back) throw LimitError(text::cat(*refusal, " ", whole_image_advice(job)));
    before.restore();
    return {};
}

}  // namespace

bool stays_on_device(const Job& job, const ApplyOptions& options) {
    const std::optional<Texture>& texture = job.image.texture;
    if (!texture) return false;
    const bool stays = options.tile.empty() && !options.memory && !options.region &&
                       !options.premultiply && fits_whole(job, UINT64_MAX);
    if (texture->mips() > 1 && (!stays || job.steps[0].input.name != texture->format())) {
        throw LimitError(
            "apply: an image with mip levels cannot be tiled or converted, as that would lose "
            "them. Give it whole, in the source's format, or give its mip(0).");
    }
    return stays;
}

ApplyStats execute(const Job& job, const Outputs& outputs, const ApplyOptions& options) {
    const bool has_no_pages = job.axes == 2 && job.pages == 0 && job.image.store &&
                              layout::is_stack(job.image.store->shape());
    if (layout::is_empty(job.area) || has_no_pages) {
        outputs.write([](const std::vector<Output>&) {});
        return {};
    }
    if (layout::pixel_count(job.steps.front().source_size) == 0)
        throw BindingError(
            "apply: the image is empty, so no result of another size can be made of it.");
    if (stays_on_device(job, options)) {
        outputs.write_textures(run_whole(job, 0, nullptr, {}));
        return {};
    }
    std::optional<ArrayStore> from_texture;
    PixelStore* image = job.image.texture
                            ? &from_texture.emplace(read_texture(job, *job.image.texture))
                            : job.image.store.get();
    if (std::optional<ApplyStats> stats = try_tiles(job, image, outputs, options)) return *stats;
    outputs.write([&](const std::vector<Output>& outs) {
        Execution(job, image, nullptr, options).run(outs);
    });
    return {};
}

}  // namespace pumice::image
