// A shader that changes a picture's size may scale it, crop it, turn it or warp it, and the size
// alone does not tell which. So pumice surveys where the four corners of the result are read from.

#include "image/metadata.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "image/stores.hpp"
#include "image/tiling/tiled_step.hpp"
#include "io/images/metadata.hpp"
#include "pumice/image_files.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

using layout::per_axis;

/// A Corner is a corner pixel of a step's result, with what its workgroup computes and reads.
struct Corner {
    Rect pixel, computed, read;
};

std::array<std::uint64_t, 2> width_and_height(Int3 size) {
    return {static_cast<std::uint64_t>(size.x), static_cast<std::uint64_t>(size.y)};
}

/// Returns no corners if the shader cannot be surveyed.
std::vector<Corner> survey_corners(const Job& job, std::size_t index) {
    const Step& step = job.steps[index];
    std::vector<Corner> corners;
    if (!step.reads_source()) return corners;
    try {
        TiledStep tiled(job, index, false);
        tiled.begin_page(0);
        for (const std::int64_t y : {std::int64_t{0}, step.size.y - 1}) {
            for (const std::int64_t x : {std::int64_t{0}, step.size.x - 1}) {
                const Leg leg = tiled.plan({&step, index}, {x, y, 1, 1}, true);
                Rect read = leg.reads[0].window;
                read.z = 0;
                read.depth = 1;
                corners.push_back({{x, y, 1, 1}, leg.part, read});
            }
        }
    } catch (const spirv::Untileable&) {
        corners.clear();
    }
    return corners;
}

/// Returns whether each corner shows the same corner of the source, once that has been turned.
bool shows_whole_source(const Step& step, const std::vector<Corner>& corners, io::Turn turn) {
    Int3 from = step.size, to = step.source_size;
    from.z = to.z = 1;
    if (turn.swaps) std::swap(from.x, from.y);
    const Int3 slack = per_axis([](auto old, auto length) { return length / old; }, from, to);
    return std::ranges::all_of(corners, [&](const Corner& corner) {
        Rect pixel = corner.pixel;
        if (turn.flips_x) pixel.x = step.size.x - 1 - pixel.x;
        if (turn.flips_y) pixel.y = step.size.y - 1 - pixel.y;
        if (turn.swaps) std::swap(pixel.x, pixel.y);
        const Rect expected = layout::expanded(scaled(pixel, from, to), slack);
        return !layout::is_empty(layout::intersection(expected, corner.read));
    });
}

/// Returns the metadata of a step's result, or nothing if its pixels cannot be traced to the
/// source.
std::optional<ImageMetadata> after_step(const Job& job, std::size_t index,
                                        const ImageMetadata& metadata) {
    const Step& step = job.steps[index];
    const std::vector<Corner> corners = survey_corners(job, index);
    // Corners in one workgroup cannot be told apart.
    if (corners.empty() || corners.front().computed == corners.back().computed) return {};
    const Int3 shift = layout::corner_of(corners[0].read);
    const auto is_shifted = [&](const Corner& it) {
        const Rect back = layout::relative_to(it.read, shift);
        return back == Rect{it.computed.x, it.computed.y, it.computed.width, it.computed.height};
    };
    std::array<std::uint64_t, 2> from = width_and_height(step.source_size);
    const std::array<std::uint64_t, 2> to = width_and_height(step.size);
    if (std::ranges::all_of(corners, is_shifted))
        return io::cropped(metadata, width_and_height(shift), to);
    constexpr std::uint32_t orientations = 8;
    for (std::uint32_t orientation = 1; orientation <= orientations; ++orientation) {
        const io::Turn turn(orientation);
        if (!shows_whole_source(step, corners, turn)) continue;
        const ImageMetadata turned = io::turned(metadata, turn, from);
        if (turn.swaps) std::swap(from[0], from[1]);
        return resized(turned, from, to);
    }
    return {};
}

}  // namespace

ImageMetadata metadata_of_result(const Job& job, std::uint64_t channels, bool strip,
                                 std::vector<std::string>& lost) {
    const auto* file = dynamic_cast<const ImageFile*>(job.image.store.get());
    if (file == nullptr) return {};
    ImageMetadata metadata = file->metadata();
    if (channels != channels_of(*file)) {
        metadata.channel_names.clear();
        metadata.last_is_alpha = true;
    }
    if (strip) {
        return {.durations = metadata.durations,
                .plays = metadata.plays,
                .last_is_alpha = metadata.last_is_alpha,
                .unread_channels = metadata.unread_channels};
    }
    const bool has_geometry = metadata.resolution || !metadata.exif.empty() ||
                              !metadata.xmp.empty() || !metadata.tiff_tags.empty();
    for (std::size_t index = 0; has_geometry && index < job.steps.size(); ++index) {
        const Step& step = job.steps[index];
        if (!step.has_own_size) continue;
        if (const std::optional<ImageMetadata> traced = after_step(job, index, metadata)) {
            metadata = *traced;
            continue;
        }
        metadata = io::cropped(metadata, {}, width_and_height(step.size));
        if (io::drop_georeferencing(metadata)) {
            lost.push_back(text::cat("its place on the map, since ", step.kernel.shader().name(),
                                     " does more than scale, crop, flip or turn by right angles"));
        }
    }
    if (job.area == job.bounds()) return metadata;
    return io::cropped(metadata, width_and_height(layout::corner_of(job.area)),
                       width_and_height(layout::extent_of(job.area)));
}

}  // namespace pumice::image
