#include "image/job/job.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "image/stores.hpp"
#include "pumice/error.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

constexpr std::uint64_t max_passes = std::uint64_t{1} << 31;

void check_passes(std::uint64_t passes) {
    if (passes != 0 && passes <= max_passes) return;
    throw BindingError(
        text::cat("apply: passes is ", passes, ", but must be 1 to ", max_passes, "."));
}

/// Adds each of the pipeline's named values to a member of the steps that declare its name.
template <class Pairs>
void share_out(const Pairs& shared, std::vector<ApplyStep>& steps, Pairs ApplyStep::* member) {
    for (auto named = shared.rbegin(); named != shared.rend(); ++named) {
        const auto declares = [&](const ApplyStep& step) {
            return step.kernel.state()->executable->signature->names.declares(named->first);
        };
        if (steps.size() > 1 && std::ranges::none_of(steps, declares)) {
            throw BindingError(
                text::cat("apply: no shader of the pipeline declares '", named->first, "'."));
        }
        for (ApplyStep& step : steps) {
            const auto is_named = [&](const auto& own) { return own.first == named->first; };
            const bool has_own = std::ranges::any_of(step.bind, is_named) ||
                                 std::ranges::any_of(step.images, is_named);
            if (!has_own && (steps.size() == 1 || declares(step)))
                (step.*member).insert((step.*member).begin(), *named);
        }
    }
}

bool writes_texture(const ApplyStep& step) {
    return std::ranges::any_of(step.kernel.parameters(), [](const Parameter& it) {
        return !it.writes.empty() && (is_plain(it, 2) || is_plain(it, 3));
    });
}

/// Throws if one step writes to a plain value that another uses, since each kernel has its own
/// copy.
void check_shared_values(const Record& values, const std::vector<ApplyStep>& steps) {
    for (const auto& [name, value] : values) {
        if (value.receiver() || value.get_if<Array>() != nullptr ||
            value.get_if<Bytes>() != nullptr || value.get_if<Resource>() != nullptr ||
            value.get_if<Record>() != nullptr) {
            continue;
        }
        std::size_t users = 0;
        bool is_written = false;
        for (const ApplyStep& step : steps) {
            const runtime::NameTable& names = step.kernel.state()->executable->signature->names;
            if (!names.declares(name) || names.is_resource_group(name, value)) continue;
            const Parameter& it = step.kernel.parameters()[names.find(name).parameter];
            users += it.used ? 1 : 0;
            is_written |= !it.writes.empty();
        }
        if (!is_written || users < 2) continue;
        throw BindingError(
            text::cat("apply: several steps use '", name, "' and one writes to it, but a ",
                      "plain value cannot pass between them. Bind an array or a Buffer."));
    }
}

/// Whether a shader sees an alpha channel in the image.
bool has_alpha(const OpenImage& image) {
    if (!image.store) return false;
    const bool grey =
        image.texture ? image.texture->grey() : is_unorm_channel(image.store->dtype()->scalar);
    return channels_of(*image.store) == 4 || (channels_of(*image.store) == 2 && grey);
}

/// Throws a BindingError if colours in this format cannot be premultiplied.
void check_premultiplied(const Parameter& texture, const layout::Format& format, bool needs_alpha) {
    if (!format.integer() && (format.channels == 4 || !needs_alpha)) return;
    throw BindingError(text::cat("apply: premultiply needs a normalized or float format with an ",
                                 "alpha channel, but '", texture.name, "' is ", format.name,
                                 ". Use such an RGBA format, or leave premultiply out."));
}

}  // namespace

std::vector<ApplyStep> steps_with_options(const ApplyPipeline& pipeline, bool has_image,
                                          const ApplyOptions& options) {
    std::vector<ApplyStep> steps = pipeline.steps;
    if (steps.empty()) throw BindingError("apply: the pipeline has no kernel.");
    check_shared_values(options.bind, steps);
    share_out(options.bind, steps, &ApplyStep::bind);
    share_out(options.images, steps, &ApplyStep::images);
    const auto by_default = [](auto& own, const auto& shared) {
        if (own.empty()) own = shared;
    };
    by_default(steps.front().source, options.source);
    by_default(steps.back().target, options.target);
    by_default(steps.back().format, options.format);
    const auto sized = std::ranges::find_if(steps.rbegin(), steps.rend() - 1, writes_texture);
    by_default((!has_image && steps.front().size.empty() ? steps.front() : *sized).size,
               options.size);
    for (ApplyStep& step : steps) {
        if (!step.halo) step.halo = options.halo;
    }
    return steps;
}

Job::Job(const ApplyPipeline& pipeline, const ImageRef& given, const ApplyOptions& options) {
    const bool has_image = !std::holds_alternative<std::monostate>(given.image);
    std::vector<ApplyStep> listed = steps_with_options(pipeline, has_image, options);
    check_passes(options.passes);
    rounds = static_cast<std::int64_t>(options.passes);
    for (const ApplyStep& step : listed) check_passes(step.passes);
    if (listed.size() == 1) listed[0].passes *= std::exchange(rounds, 1);
    for (const ApplyStep& step : listed) stages_per_round += static_cast<std::int64_t>(step.passes);
    check_passes(stages_per_round);
    check_passes(stage_count());

    axes = axes_of(listed.front());
    image = open(given, axes, options, "The image");
    if (image.texture) {
        runtime::require_same_device(*image.texture->state(), listed[0].kernel.device(), "image");
    }
    add_steps(listed, options);
    if (rounds > 1 && steps.back().size != steps.front().source_size) {
        throw BindingError(
            "apply: a pipeline that changes the image's size cannot be run again on its result. "
            "Give passes to its steps instead.");
    }
    if (const layout::Format* format = format_before(stage_count())) {
        const Step& last = *std::ranges::find_if(
            steps.rbegin(), steps.rend(), [](const Step& it) { return it.target.has_value(); });
        results.push_back({last.parameter(last.target.value().parameter).name, *format});
    }
    for (const Target& other : steps.back().other_targets)
        results.push_back({steps.back().parameter(other.parameter).name, other.format});
    check_area(options);
}

void Job::add_steps(const std::vector<ApplyStep>& given, const ApplyOptions& options) {
    Arrival arrival;
    multiplies_alpha = options.premultiply && has_alpha(image);
    if (image.file() != nullptr && !image.file()->metadata().last_is_alpha) {
        if (multiplies_alpha) {
            throw BindingError(
                "apply: premultiply needs alpha, but the file's last channel is a band of data. "
                "Leave premultiply out.");
        }
        grey = channels_of(*image.store) != 2;
    }
    bool reads_image = true;
    if (image.store) {
        arrival = {layout::extent_of(layout::bounds_of(*image.store, "The image")),
                   image.store->dtype()->scalar, multiplies_alpha ? 4 : channels_of(*image.store)};
        if (axes == 2 && layout::is_stack(image.store->shape()))
            pages = std::exchange(arrival.size.z, 1);
        if (image.texture && !multiplies_alpha)
            arrival.format = runtime::state_of(*image.texture).format;
    }
    steps.reserve(given.size());
    for (const ApplyStep& next : given) {
        const bool is_first = steps.empty();
        Step& step = steps.emplace_back(next,
                                        StepPlace{.has_image = !is_first || image.store,
                                                  .is_last = &next == &given.back(),
                                                  .repeats = next.passes > 1 || rounds > 1},
                                        arrival);
        if (step.axes != axes || step.kernel.device() != device()) {
            throw BindingError(text::cat(
                "apply: ", step.kernel.shader().name(), " runs on ",
                step.axes != axes ? text::cat(step.axes, "D textures") : "another device",
                ", unlike the first kernel of the pipeline. Apply it in a call of its own."));
        }
        if (is_first && image.texture) {
            step.sampler = image.texture->sampler();
            if (step.reads_any_format() && step.input.name == image.texture->format())
                grey = image.texture->grey();
        }
        if (reads_image && multiplies_alpha) {
            prepare_premultiplying(step);
            premultiplied = step.input;
        }
        if (options.premultiply && step.source)
            check_premultiplied(step.parameter(*step.source), step.input, multiplies_alpha);
        step.bind(next, pages, options);
        if (!step.target) continue;
        reads_image = false;
        const layout::Format& format = step.target->format;
        if (options.premultiply)
            check_premultiplied(step.parameter(step.target->parameter), format, multiplies_alpha);
        arrival = {step.size, format.scalar, format.channels, &format};
    }
}

/// Premultiplied colours are uploaded as floats, unless the target would round them just as the
/// input format does.
void Job::prepare_premultiplying(Step& first) {
    const bool is_srgb = image.texture && runtime::state_of(*image.texture).format->srgb();
    const bool rounds_alike = first.target && first.input.name == first.target->format.name;
    if (first.reads_any_format() && !first.input.integer() && (!rounds_alike || is_srgb))
        first.input = layout::format_named("rgba32float");
}

void Job::check_area(const ApplyOptions& options) {
    area = options.region.value_or(bounds());
    if (axes == 2) area = {area.x, area.y, area.width, area.height};
    const Int3 corner = layout::corner_of(area), extent = layout::extent_of(area);
    const Int3 size = steps.back().size;
    for (std::size_t axis = 0; axis < axes; ++axis) {
        if (std::min(corner[axis], extent[axis]) >= 0 && extent[axis] <= size[axis] - corner[axis])
            continue;
        throw BindingError(text::cat("apply: a region of ", size_text(extent, axes), " at (",
                                     area.x, ", ", area.y, axes == 3 ? text::cat(", ", area.z) : "",
                                     ") does not lie in an image of ", size_text(size, axes), "."));
    }
    const Size& tile = options.tile;
    if ((tile.size() > 1 && tile.size() != axes) || std::ranges::count(tile, 0) != 0) {
        throw BindingError(text::cat("apply: tile is a side, or a width",
                                     axes == 3 ? ", a height and a depth" : " and a height",
                                     ", of at least 1."));
    }
}

Stage Job::stage(std::int64_t number) const {
    Stage found{.step = steps.data(), .pass = number % stages_per_round};
    for (; found.pass >= found.step->passes; found.step = &steps[++found.index])
        found.pass -= found.step->passes;
    return found;
}

const layout::Format* Job::format_before(std::int64_t number) const {
    for (std::size_t tried = 0; number > 0 && tried < steps.size(); ++tried) {
        const Stage earlier = stage(number - 1);
        if (earlier.step->target) return &earlier.step->target->format;
        number -= earlier.pass + 1;
    }
    return nullptr;
}

const Step* Job::first_with_side_effect() const {
    const auto found =
        std::ranges::find_if(steps, [](const Step& it) { return it.side_effect().has_value(); });
    return found == steps.end() ? nullptr : &*found;
}

std::size_t Job::unnamed_result(const ApplyOptions& options) const {
    const auto is_named = [&](const Result& it) {
        return std::ranges::count(options.outputs, it.name, &NamedImages::value_type::first) != 0;
    };
    return std::ranges::find_if_not(results, is_named) - results.begin();
}

ResultForm Job::form_of(std::size_t result) const {
    const auto& [name, format] = results[result];
    const bool is_stack = image.store ? layout::is_stack(image.store->shape()) : axes == 3;
    Rect part = area;
    if (axes == 2) part.depth = pages;
    Shape shape = layout::shape_of_part(Shape(is_stack ? 4 : 3, format.channels), part);
    if (format.channels == 1 && !image.channel_axis) shape.pop_back();
    const bool snorm = format.encoding == layout::Encoding::snorm;
    return {shape,
            scalar_type(format.scalar),
            scalar_type(snorm ? Scalar::f32 : format.scalar),
            first_with_side_effect() != nullptr,
            name,
            std::string(format.name)};
}

}  // namespace pumice::image
