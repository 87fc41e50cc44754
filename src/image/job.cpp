#include "image/job.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "image/roles.hpp"
#include "image/stores.hpp"
#include "image/textures.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/names.hpp"
#include "runtime/binding/texture_checks.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/sampler_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

constexpr std::uint64_t default_budget = std::uint64_t{1} << 30;
constexpr std::uint64_t max_passes = std::uint64_t{1} << 31;

/// Returns the format of the target: the one that the user asked for, or else the one that the
/// shader declares, or else RGBA with the precision of the image.
const layout::Format& target_format(const Parameter& target, Scalar scalar,
                                    const std::string& asked) {
    if (asked.empty() && target.image.format.empty())
        return layout::format_for(scalar, 4, target.image.sampled);
    return layout::format_named(asked.empty() ? target.image.format : asked);
}

/// Whether a shader sees an alpha channel in the image.
bool has_alpha(const PixelStore& image, const Texture* texture) {
    const Scalar scalar = image.dtype()->scalar;
    const bool grey = texture != nullptr ? texture->grey() : is_unorm_channel(scalar);
    return channels_of(image) == 4 || (channels_of(image) == 2 && grey);
}

/// Throws a BindingError if colours in this format cannot be premultiplied.
void check_premultiplied(const Parameter& texture, const layout::Format& format, bool needs_alpha) {
    if (!format.integer() && (format.channels == 4 || !needs_alpha)) return;
    throw BindingError(text::cat("apply: premultiply needs a normalized or float format with an ",
                                 "alpha channel, but '", texture.name, "' is ", format.name,
                                 ". Use such an RGBA format, or leave premultiply out."));
}

}  // namespace

Texture ExtraInput::make_texture(layout::Int2 size, const Device& device) const {
    return empty_texture(size, format, true, device);
}

Job::Job(const Kernel& original, const PixelStore& image, const ApplyOptions& options,
         const Texture* texture)
    : kernel(original.clone()), passes(static_cast<std::int64_t>(options.passes)) {
    if (options.passes == 0 || options.passes > max_passes) {
        throw BindingError(
            text::cat("apply: passes is ", options.passes, ", but must be 1 to ", max_passes, "."));
    }
    layout::bounds_of(image, "The image");
    const Roles roles = find_roles(original, options);
    source = roles.source;
    target = roles.target;
    choose_formats(image, options, texture);
    if (texture != nullptr) sampler = texture->sampler();
    bind_others(options);
}

void Job::choose_formats(const PixelStore& image, const ApplyOptions& options,
                         const Texture* texture) {
    const Parameter& read = parameter(source);
    const layout::Format* own = texture != nullptr ? runtime::state_of(*texture).format : nullptr;
    output = target_format(parameter(target), image.dtype()->scalar, options.format);
    multiplies_alpha = options.premultiply && has_alpha(image, texture);
    divides_alpha = options.premultiply && output.channels == 4;
    input = runtime::upload_format_for(
        read, {.element = image.dtype(), .shape = {multiplies_alpha ? 4 : channels_of(image)}});
    const bool any_format =
        read.kind != ParameterKind::storage_texture || read.image.format.empty() || read.untyped;
    if (own != nullptr && any_format && own->is_compatible_with(read.image.sampled) &&
        !multiplies_alpha) {
        input = *own;
        grey = texture->grey();
    }
    // Premultiplied colours are uploaded as floats, unless the target would round them just as the
    // input format does.
    if (multiplies_alpha && any_format && !input.integer() &&
        (input.name != output.name || (own != nullptr && own->srgb()))) {
        input = layout::format_named("rgba32float");
        grey = false;
    }
    if (in_place()) input = output;
    if (options.premultiply) {
        check_premultiplied(read, input, multiplies_alpha);
        check_premultiplied(parameter(target), output, multiplies_alpha);
    }
    const bool can_read_output = any_format ? output.is_compatible_with(read.image.sampled)
                                            : output.name == read.image.format;
    if (passes > 1 && read.used && !can_read_output) {
        throw BindingError(
            text::cat("apply: a second pass would read ", output.name, " through '", read.name,
                      "', which is declared as ", read.type_name,
                      ". Give the source and the target one format, or run one pass."));
    }
}

void Job::bind_others(const ApplyOptions& options) {
    const Parameter& read = parameter(source);
    Record bindings = options.bind;
    const Value* for_source = bound_value(bindings, read);
    const auto given = for_source != nullptr ? runtime::sampler_in(*for_source) : std::nullopt;
    if (given && read.kind == ParameterKind::combined_texture) {
        sampler = given;
        std::erase_if(bindings, [&](const auto& binding) { return binding.first == read.name; });
    }
    kernel.set(bindings);
    bindings = kernel.bindings();

    const SamplerOptions fallback = runtime::default_sampler(input, kernel.device());
    if (read.kind == ParameterKind::combined_texture && !sampler) sampler = Sampler(fallback);
    for (std::size_t index = 0; index < kernel.parameters().size(); ++index) {
        const Parameter& it = parameter(index);
        const Value* value = bound_value(bindings, it);
        if (!it.used || index == source || index == target) continue;
        if (it.kind == ParameterKind::sampler && value == nullptr)
            kernel.set(it.name, Sampler(fallback));
        if (is_plain_2d(it) && it.writes.empty() && value != nullptr &&
            value->get_if<Array>() != nullptr) {
            const Array pixels = layout::with_channels(*value->get_if<Array>(), 2, it.name);
            extras.push_back({index, pixels, runtime::upload_format_for(it, pixels)});
        }
    }
}

Texture Job::make_texture(layout::Int2 size, const layout::Format& format) const {
    return empty_texture(size, format, grey, kernel.device());
}

std::optional<std::string> Job::side_effect() const {
    const spirv::Program& program = kernel.state()->executable->program;
    for (std::size_t index = 0; index < program.parameters.size(); ++index) {
        const Parameter& it = program.parameters[index];
        if (index != target && !it.writes.empty())
            return text::cat("it also writes to '", runtime::display_name(it), "'");
    }
    if (program.writes_pointers) return "it writes through pointers";
    return {};
}

std::uint64_t Job::bytes_per_pixel() const {
    if (in_place()) return input.texel_size();
    const bool needs_third_texture = passes > 1 && input.name != output.name;
    return input.texel_size() + ((needs_third_texture ? 2ULL : 1ULL) * output.texel_size());
}

void Job::bind_whole(const ExtraInput& extra) const {
    const Rect bounds =
        layout::bounds_of(ArrayStore(extra.pixels), parameter(extra.parameter).name);
    const Texture texture = extra.make_texture({bounds.width, bounds.height}, kernel.device());
    texture.write(extra.pixels);
    kernel.set(parameter(extra.parameter).name, texture);
}

std::uint64_t memory_budget(const ApplyOptions& options, const DeviceInfo& device) {
    return options.memory.value_or(std::min(default_budget, device.memory / 2));
}

bool is_image_sized(const ExtraInput& extra, const Rect& image) {
    return std::cmp_equal(extra.pixels.shape[0], image.height) &&
           std::cmp_equal(extra.pixels.shape[1], image.width);
}

bool fits_whole(const Job& job, const Rect& image, std::uint64_t budget) {
    std::uint64_t bytes = job.bytes_per_pixel();
    for (const ExtraInput& extra : job.extras)
        bytes += is_image_sized(extra, image) ? extra.format.texel_size() : 0;
    return std::max(image.width, image.height) <=
               job.kernel.device().info().limits.max_texture_2d &&
           std::cmp_less_equal(image.width * image.height, budget / bytes);
}

}  // namespace pumice::image
