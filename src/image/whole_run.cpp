#include "image/whole_run.hpp"

#include <algorithm>
#include <utility>

#include "image/ping_pong.hpp"
#include "image/progress.hpp"
#include "image/stores.hpp"
#include "image/textures.hpp"
#include "image/tiling/tile_plan.hpp"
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

}  // namespace

Texture run_passes(const Job& job, const Texture& input, bool may_overwrite_input,
                   const std::function<void(std::int64_t passes_after)>& after_pass) {
    for (const ExtraInput& extra : job.extras) job.bind_whole(extra);
    const Size size = input.size();
    return PingPong(job, input, may_overwrite_input)
        .run(job.kernel, job.passes, [&](std::int64_t passes_after) {
            job.kernel.run({size[0], size[1]});
            if (after_pass) after_pass(passes_after);
        });
}

void run_whole(const Job& job, PixelStore& image, const Destination& destination,
               bool shows_progress) {
    const Device& device = job.kernel.device();
    const Rect bounds = layout::bounds_of(image, "The image");
    ProgressBar progress(shows_progress);
    Throttle throttle(device);
    // A small image takes many passes between waits, about as much work as one tile.
    const std::int64_t passes_per_step = std::max<std::int64_t>(
        default_tile_area(device.info()) / (bounds.width * bounds.height), 1);
    const auto after_pass = [&](std::int64_t passes_after) {
        if (passes_after % passes_per_step != 0) return;
        throttle.step();
        check_interrupt();
        progress.update(1 - (static_cast<double>(passes_after + passes_per_step) /
                             static_cast<double>(job.passes)));
    };
    const Texture input = job.make_texture({bounds.width, bounds.height}, job.input);
    if (job.parameter(job.source).used) upload_window(image, bounds, input, {});
    const Texture result = run_passes(job, input, true, after_pass);
    PixelStore& out = *destination.out;
    const Int2 tile = default_tile(destination.area, {1, 1}, chunk_size_of(out), device.info());
    const auto download = [&](const Rect& part) {
        return runtime::TileResult{runtime::region_holding(result, {}, part), part};
    };
    destination.finish(
        [&] { runtime::stream_tiles(layout::tiles_of(destination.area, tile), download, out); });
}

}  // namespace pumice::image
