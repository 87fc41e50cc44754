// A shader that changes a picture's size may scale it, crop it, turn it or warp it, and the size
// alone does not tell which. So pumice surveys what a grid of its workgroups read, and looks for a
// simple map that explains them all.

#include "image/metadata.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "image/stores.hpp"
#include "image/tiling/tiled_step.hpp"
#include "io/images/metadata.hpp"
#include "pumice/image_files.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

using layout::corner_of;
using layout::end_of;

constexpr std::int64_t samples_per_axis = 7;
constexpr std::uint16_t no_data_tag = 42113;

/// A Sample is what one workgroup computes, and what it reads for that.
struct Sample {
    Rect computed, read;
};

/// A Span is the pixels from `first` up to `end` along one axis.
struct Span {
    Span(const Rect& rect, std::size_t axis)
        : first(corner_of(rect)[axis]), end(end_of(rect)[axis]) {}

    /// Whether it touches neither edge of the image, where reads may have been clamped.
    bool is_inside(std::int64_t length) const { return first > 0 && end < length; }

    std::int64_t first, end;
};

std::array<std::uint64_t, 2> width_and_height(Int3 size) {
    return {static_cast<std::uint64_t>(size.x), static_cast<std::uint64_t>(size.y)};
}

/// Returns no samples if the shader cannot be surveyed.
std::vector<Sample> survey(const Job& job, std::size_t index) {
    const Step& step = job.steps[index];
    std::vector<Sample> samples;
    if (!step.reads_source()) return samples;
    try {
        TiledStep tiled(job, index, false);
        tiled.begin_page(0);
        for (std::int64_t i = 0; i < samples_per_axis * samples_per_axis; ++i) {
            const Rect pixel{(step.size.x - 1) * (i % samples_per_axis) / (samples_per_axis - 1),
                             (step.size.y - 1) * (i / samples_per_axis) / (samples_per_axis - 1), 1,
                             1};
            const Leg leg = tiled.plan({&step, index}, pixel, true);
            samples.push_back({leg.part, leg.reads[0].window});
        }
    } catch (const spirv::Untileable&) {
        samples.clear();
    }
    return samples;
}

/// Returns by how much the result is shifted along an axis, if every workgroup reads its own pixels
/// at one offset and with one margin. A crop does that, and so does padding.
std::optional<std::int64_t> shift_along(std::size_t axis, const std::vector<Sample>& samples,
                                        std::int64_t length) {
    const auto model = std::ranges::find_if(
        samples, [&](const Sample& it) { return Span(it.read, axis).is_inside(length); });
    const Sample& chosen = model != samples.end() ? *model : samples.front();
    const std::int64_t before = Span(chosen.read, axis).first - Span(chosen.computed, axis).first;
    const std::int64_t after = model != samples.end()
                                   ? Span(chosen.read, axis).end - Span(chosen.computed, axis).end
                                   : before;
    const auto agrees = [&](const Sample& it) {
        const Span computed(it.computed, axis), read(it.read, axis);
        return layout::is_empty(it.read) ||
               (read.first == std::clamp<std::int64_t>(computed.first + before, 0, length - 1) &&
                read.end == std::clamp<std::int64_t>(computed.end + after, 1, length));
    };
    if (layout::is_empty(chosen.read) || !std::ranges::all_of(samples, agrees)) return {};
    return (before + after) / 2;
}

/// Returns whether each workgroup reads its own part of the source, once that has been turned and
/// scaled. It may be off by a pixel of the result, and may read a margin around that part.
bool shows_whole_source(const Step& step, const std::vector<Sample>& samples, io::Turn turn) {
    Int3 from = step.size;
    const Int3 to = step.source_size;
    if (turn.swaps) std::swap(from.x, from.y);
    return std::ranges::all_of(samples, [&](const Sample& sample) {
        Rect part = sample.computed;
        if (turn.flips_x) part.x = step.size.x - part.x - part.width;
        if (turn.flips_y) part.y = step.size.y - part.y - part.height;
        if (turn.swaps) part = {part.y, part.x, part.height, part.width};
        const auto agrees = [&](std::size_t axis) {
            const Span expected(scaled(part, from, to), axis), read(sample.read, axis);
            const std::int64_t slack = ((to[axis] + from[axis] - 1) / from[axis]) + 1;
            const std::int64_t before = expected.first - read.first,
                               after = read.end - expected.end;
            return std::min(before, after) >= -slack &&
                   (!read.is_inside(to[axis]) || std::abs(before - after) <= 2 * slack);
        };
        return !layout::is_empty(sample.read) && agrees(0) && agrees(1);
    });
}

/// Returns the metadata of a step's result, or nothing if its pixels cannot be traced to the
/// source.
std::optional<ImageMetadata> after_step(const Job& job, std::size_t index,
                                        const ImageMetadata& metadata) {
    const Step& step = job.steps[index];
    const std::vector<Sample> samples = survey(job, index);
    if (samples.empty()) return {};
    std::array<std::uint64_t, 2> from = width_and_height(step.source_size);
    const std::array<std::uint64_t, 2> to = width_and_height(step.size);
    const std::optional<std::int64_t> x = shift_along(0, samples, step.source_size.x);
    const std::optional<std::int64_t> y = shift_along(1, samples, step.source_size.y);
    if (x && y) return io::cropped(metadata, {*x, *y}, to);
    constexpr std::uint32_t orientations = 8;
    for (std::uint32_t orientation = 1; orientation <= orientations; ++orientation) {
        const io::Turn turn(orientation);
        if (!shows_whole_source(step, samples, turn)) continue;
        const ImageMetadata turned = io::turned(metadata, turn, from);
        if (turn.swaps) std::swap(from[0], from[1]);
        return resized(turned, from, to);
    }
    return {};
}

/// Adjusts what describes the channels and the frames of `file` to a result of this format.
void follow_pixels(ImageMetadata& metadata, const Job& job, const ImageFile& file,
                   const layout::Format& format, std::vector<std::string>& lost) {
    if (format.channels != channels_of(file)) {
        metadata.channel_names.clear();
        // Two bands that are read as RGBA keep the second in the fourth channel.
        metadata.last_is_alpha |= format.channels != 4 || job.steps[0].input.channels != 4;
    }
    std::vector<double>& durations = metadata.durations;
    if (job.axes == 3 && durations.size() > 1 &&
        std::cmp_not_equal(durations.size(), job.area.depth)) {
        const double all = std::reduce(durations.begin(), durations.end());
        durations.assign(1, all / static_cast<double>(job.steps.back().size.z));
    }
    const auto is_no_data = [](const TiffTag& tag) { return tag.code == no_data_tag; };
    if (format.scalar != file.dtype()->scalar && std::erase_if(metadata.tiff_tags, is_no_data) != 0)
        lost.emplace_back("the no-data value, since the pixels are of another type");
}

}  // namespace

ImageMetadata metadata_of_result(const Job& job, const layout::Format& format, bool strip,
                                 std::vector<std::string>& lost) {
    const ImageFile* file = job.image.file();
    if (file == nullptr) return {};
    ImageMetadata metadata = file->metadata();
    if (strip) {
        metadata = {.durations = metadata.durations,
                    .plays = metadata.plays,
                    .last_is_alpha = metadata.last_is_alpha,
                    .unread_channels = metadata.unread_channels};
    }
    follow_pixels(metadata, job, *file, format, lost);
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
    return io::cropped(metadata, {job.area.x, job.area.y},
                       width_and_height(layout::extent_of(job.area)));
}

}  // namespace pumice::image
